package forward

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestParse(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]Rule{
		"3000":             {3000, 3000, true},
		"80:3000/TCP":      {80, 3000, false},
		"0:1":              {0, 1, false},
		"127.0.0.1:8:9":    {8, 9, false},
		"localhost::65535": {65535, 65535, true},
		"127.0.0.1:80":     {80, 80, true},
	} {
		got, err := Parse(text)
		Must(t, err)
		Equal(t, text, got, want)
	}
}

func TestParseRejectsInvalidRules(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"", "0", "65536", "-1", "80:", ":80", "1:2:3", "0.0.0.0:80:80", "53/udp", "80-90", "http", "+80",
	} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestParseReturnsTheNumbersInTheText(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	parts := []string{"0", "1", "80", "655", "36", ":", ":", "-", " ", "x"}
	for range 20_000 {
		text := ""
		for range 1 + random.IntN(5) {
			text += parts[random.IntN(len(parts))]
		}
		rule, err := Parse(text)
		if err != nil {
			continue
		}
		var numbers []string
		for number := range strings.SplitSeq(strings.TrimSpace(text), ":") {
			numbers = append(numbers, strings.TrimLeft(number, "0"))
		}
		Equal(t, text+": host port", strings.TrimLeft(fmt.Sprint(rule.Host), "0"), numbers[0])
		Equal(t, text+": sandbox port", fmt.Sprint(rule.Port), numbers[len(numbers)-1])
	}
}

func TestRememberedRulesKeepTheirHostPorts(t *testing.T) {
	t.Parallel()
	rules := []Rule{{Host: 0, Port: 80}, {Host: 8080, Port: 81}, {Host: 82, Port: 82, Preferred: true}}
	pinned := Pin(rules, []Port{{Port: 80, HostPort: 4000}, {Port: 81, HostPort: 8080}, {Port: 82, HostPort: 4001}})
	Equal(t, "pinned", fmt.Sprint(pinned), "[{4000 80 true} {8080 81 false} {4001 82 true}]")
	merged := Merge(pinned, []Rule{{Host: 9000, Port: 80}, {Host: 8080, Port: 83}})
	Equal(t, "merged", fmt.Sprint(merged), "[{4001 82 true} {9000 80 false} {8080 83 false}]")
}
