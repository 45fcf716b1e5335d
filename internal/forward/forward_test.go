package forward

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Rule{
		"3000": {3000, 3000, true}, "80:3000/TCP": {80, 3000, false}, "0:1": {0, 1, false},
		"127.0.0.1:8:9": {8, 9, false}, "localhost::65535": {65535, 65535, true}, "127.0.0.1:80": {80, 80, true},
	} {
		got, err := Parse(text)
		Must(t, err)
		Equal(t, text, got, want)
	}
	for _, text := range []string{"", "0", "65536", "-1", "80:", ":80", "1:2:3", "0.0.0.0:80:80", "53/udp", "80-90", "http", "+80"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestWhatParseAcceptsIsWhatWasWritten(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(1, 2)), []string{"0", "1", "80", "655", "36", ":", ":", "-", " ", "x"}
	for range 20_000 {
		text := ""
		for range 1 + random.IntN(5) {
			text += parts[random.IntN(len(parts))]
		}
		if rule, err := Parse(text); err == nil {
			var numbers []string
			for number := range strings.SplitSeq(strings.TrimSpace(text), ":") {
				numbers = append(numbers, strings.TrimLeft(number, "0"))
			}
			Equal(t, text, strings.TrimLeft(fmt.Sprint(rule.Host), "0")+" "+fmt.Sprint(rule.Port), numbers[0]+" "+numbers[len(numbers)-1])
		}
	}
}

func TestANamedPortComesBeforeAWishAndAFailureHoldsNone(t *testing.T) {
	probe, err := Bind([]Rule{{Port: 1}})
	Must(t, err)
	free := uint16(probe.Ports(DefaultURL, "", "")[0].HostPort)
	probe.Close()

	_, err = Bind([]Rule{{Host: free, Port: 1}, {Host: free, Port: 2}})
	Contains(t, fmt.Sprint(err), "is busy")
	set, err := Bind([]Rule{{free, free, true}, {Host: free, Port: 2}})
	Must(t, err)
	defer set.Close()
	ports := set.Ports("https://{name}-{sandboxPort}.test:{hostPort}", "id", "")
	Equal(t, "the named one", ports[1].URL, fmt.Sprint("https://id-2.test:", free))
	Equal(t, "the wish gave way", ports[0].HostPort != int(free), true)
}
