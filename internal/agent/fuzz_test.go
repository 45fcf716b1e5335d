package agent

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	. "parallel-cc/internal/test/testrig"
)

func FuzzTranscript(f *testing.F) {
	f.Add(`{"type":"assistant","message":{"content":[{"type":"text","text":"\u001b[2J\r"},` +
		`{"type":"tool_use","name":"\u009b","input":{"command":"a\u202e"}}]}}`)
	f.Add(`{"type":"user","message":{"content":[{"type":"tool_result","content":"1\n2\n3\n4\n5\n6\n7\n\b"}]}}` +
		"\n\x1b]0;\xff\a\n")
	f.Add(`{"type":"result","is_error":true,"errors":["a"],"num_turns":2}`)
	f.Fuzz(func(t *testing.T, events string) {
		shown, conclusion := render(events, rand.New(rand.NewPCG(1, 1)))
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool {
			return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
		}) {
			t.Errorf("%q could drive a terminal", shown)
		}
		other, otherConclusion := render(events, rand.New(rand.NewPCG(2, 2)))
		Equal(t, "in other pieces", other+JSON(otherConclusion), shown+JSON(conclusion))
	})
}
