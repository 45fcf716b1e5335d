package agent

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"parallel-cc/internal/terminal"
	. "parallel-cc/internal/test/testrig"
)

// render writes events to a Transcript in pieces of random sizes.
func render(events string, random *rand.Rand) (string, *Conclusion) {
	var shown strings.Builder
	transcript := NewTranscript(&shown, terminal.Palette{})
	for events != "" {
		n := 1 + random.IntN(len(events))
		_, _ = transcript.Write([]byte(events[:n]))
		events = events[n:]
	}
	transcript.Flush()
	return shown.String(), transcript.Conclusion()
}

func TestEventsAreShownAsText(t *testing.T) {
	t.Parallel()
	shown, conclusion := render(`{"type":"system","subtype":"init"}
{"type":"assistant","message":{"content":[{"type":"thinking"},{"type":"text","text":"Looking.\r\nNow."},{"type":"tool_use","name":"Bash","input":{"command":"a\nb"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","content":"1\n2\n3\n4\n5\n6\n7\n8\n"}]}}
{"type":"assistant","parent_tool_use_id":"1","message":{"content":[{"type":"tool_use","name":"Other","input":{"n":1}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","is_error":true,"content":[{"type":"text","text":"no"},{"type":"image"}]}]}}
{"type":"system","subtype":"api_retry","attempt":1,"max_retries":10,"error_status":529}
not an event
`+strings.Repeat("x", maxEventSize+1)+`
{"type":"result","is_error":false,"result":"Done.","num_turns":2,"errors":7}`, rand.New(rand.NewPCG(5, 5)))
	Equal(t, "the text", shown, `Looking.
Now.
> Bash: a
> b
  1
  2
  3
  4
  5
  6
  (2 more lines)
    > Other: {"n":1}
  error: no
  [image]
(the model request failed with status 529; retry 1 of 10)
not an event
(a message from the agent is not shown because it is larger than 16 MiB)
Done.
`)
	Equal(t, "the conclusion", *conclusion, Conclusion{Text: "Done.", Turns: 2})
}

func TestAFailureIsReturnedAndNotShown(t *testing.T) {
	t.Parallel()
	for event, want := range map[string]string{
		`{"type":"result","is_error":true,"errors":["a","b"]}`:          "a; b",
		`{"type":"result","is_error":true,"subtype":"error_max_turns"}`: "error_max_turns",
	} {
		shown, conclusion := render(event, rand.New(rand.NewPCG(5, 5)))
		Equal(t, "the text", shown, "")
		Equal(t, "the conclusion", *conclusion, Conclusion{Failed: true, Text: want})
	}
}

func TestNoControlSequencePasses(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(5, 5))
	pieces := []string{
		"\x1b[2J", "\x1b]52;c;eA==\a", "\r", "\n", "\b", "\x00", "\x7f", "\u009b", "\x9b", "\u202e", "é", "a",
		strings.Repeat("日", 199),
	}
	forms := []string{
		`{"type":"assistant","message":{"content":%s}}`,
		`{"type":"assistant","message":{"content":[{"type":"tool_use","name":%s,"input":{"x":%[1]s}}]}}`,
		`{"type":"user","message":{"content":[{"type":"tool_result","content":%s}]}}`,
		`{"type":"result","result":%s}`,
	}
	isControl := func(r rune) bool { return r != '\n' && (unicode.IsControl(r) || r == '\u202e') }
	for i := range 2000 {
		text := "a"
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		shown, _ := render(fmt.Sprintf(forms[i%len(forms)], JSON(text))+"\n"+text, random)
		if strings.Count(shown, "a") < 2 || !utf8.ValidString(shown) || strings.ContainsFunc(shown, isControl) {
			t.Fatalf("%q is shown as %q", text, shown)
		}
	}
}
