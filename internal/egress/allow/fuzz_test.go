package allow

import (
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{
		"Example.test.:443", "bücher.test:80", "[::ffff:10.0.0.1]:22", "[2001:db8::1]:443", "localhost:80",
		"127.1:80", "a。test:1", "caf\xe9.test:80", "00\x80:1",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := ParseTarget(text)
		if err != nil {
			return
		}
		reparsed, err := ParseTarget(target.String())
		Must(t, err)
		Equal(t, "the target after printing and parsing", reparsed, target)
		Equal(t, "the empty list allows the target", List{}.Allows(target), false)
		if target.Addr.IsUnspecified() {
			return // No rule may name the unspecified address.
		}
		list, err := Parse(target.Rule())
		Must(t, err)
		Equal(t, "the suggested rule allows the target", list.Allows(target), true)
		other := Target{Name: "x" + target.Name, Port: target.Port}
		Equal(t, "the suggested rule allows another host", list.Allows(other), false)
	})
}

func FuzzList(f *testing.F) {
	f.Add("*.example.test, @npm", "a.example.test:443")
	f.Add("10.0.0.0/8:* [::1]:80", "10.1.2.3:22")
	f.Add("* localhost:5432", "127.0.0.1:5432")
	f.Add("https://user:secret@example.test/a", "example.test:80")
	f.Fuzz(func(t *testing.T, rules, address string) {
		list, err := Parse(rules)
		if err != nil {
			return
		}
		target, err := ParseTarget(address)
		if err != nil {
			return
		}
		var texts []string
		for _, rule := range list {
			texts = append(texts, rule.String())
		}
		reparsed, err := Parse(strings.Join(texts, ","))
		Must(t, err)
		Equal(t, "the decision after printing and parsing", reparsed.Allows(target), list.Allows(target))

		namesAddress := slices.ContainsFunc(list, func(r Rule) bool {
			return r.addresses.IsValid() || r.name == localhost
		})
		addrs := target.StaticAddrs()
		if addrs == nil || IsPublic(addrs[0]) || namesAddress {
			return
		}
		allowed := list.Allows(target) || list.AllowsResolved(addrs[0], target.Port)
		Equal(t, "a list of names allows a private address", allowed, false)
	})
}
