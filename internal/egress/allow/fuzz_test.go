package allow

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"Example.test.:443", "bücher.test:80", "[::ffff:10.0.0.1]:22", "[2001:db8::1]:443", "localhost:80", "127.1:80", "a。test:1", "caf\xe9.test:80", "00\x80:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := ParseTarget(text)
		if err != nil {
			return
		}
		again, err := ParseTarget(target.String())
		Must(t, err)
		Equal(t, "what is dialled is what was checked", again, target)
		Equal(t, "the empty list allows it", List{}.Allows(target), false)
		if target.Addr.IsUnspecified() { // no rule may name it
			return
		}
		list, err := Parse(target.Rule())
		Must(t, err)
		Equal(t, "the rule that we suggest allows it", list.Allows(target), true)
		Equal(t, "and another host", list.Allows(Target{Name: "x" + target.Name, Port: target.Port}), false)
	})
}

func FuzzList(f *testing.F) {
	f.Add("*.example.test, @npm", "a.example.test:443")
	f.Add("10.0.0.0/8:* [::1]:80", "10.1.2.3:22")
	f.Add("* localhost:5432", "127.0.0.1:5432")
	f.Add("https://user:secret@example.test/a", "example.test:80")
	f.Fuzz(func(t *testing.T, rules, address string) {
		list, err := Parse(rules)
		target, targetErr := ParseTarget(address)
		if err != nil || targetErr != nil {
			return
		}
		var texts []string
		namesAddress := false
		for _, rule := range list {
			texts, namesAddress = append(texts, rule.String()), namesAddress || rule.addresses.IsValid() || rule.name == localhost
		}
		again, err := Parse(strings.Join(texts, ","))
		Must(t, err)
		Equal(t, "as it is printed", again.Allows(target), list.Allows(target))
		if known := target.Known(); known != nil && !IsPublic(known[0]) && !namesAddress {
			Equal(t, "names alone open a private address", list.Allows(target) || list.AllowsAnswer(known[0], target.Port), false)
		}
	})
}
