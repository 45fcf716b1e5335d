package forward

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"3000", "8080:80/tcp", "127.0.0.1::80", "LOCALHOST:0:80", "0.0.0.0:80:80", "65536", "53/udp",
	} {
		f.Add(seed)
	}
	syntax := regexp.MustCompile(`^((127\.0\.0\.1|localhost)::?)*(\d+:)?0*(\d+)(/tcp)?$`)
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := Parse(text)
		if err != nil {
			return
		}
		parts := syntax.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
		if parts == nil || rule.Port == 0 {
			t.Fatalf("accepted as %+v", rule)
		}
		testrig.Equal(t, "the sandbox port", fmt.Sprint(rule.Port), parts[4])
		testrig.Equal(t, "the host port is only a preference", rule.Preferred, parts[3] == "")
	})
}
