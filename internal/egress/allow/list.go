package allow

import (
	"net/netip"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
)

const syntaxRemedy = "use a host such as example.com, *.example.com, localhost:5432 or 10.1.0.0/16, " +
	"or a preset such as @npm"

// List allows what any of its rules allows. The empty List allows nothing.
type List []Rule

// Parse parses rules and presets that are separated by commas or spaces.
func Parse(text string) (List, error) {
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(words) == 0 {
		return nil, hint.New("no host was given", syntaxRemedy)
	}
	var list List
	for _, word := range words {
		rules, err := parseWord(word)
		if err != nil {
			return nil, err
		}
		list = append(list, rules...)
	}
	return list, nil
}

// parseWord parses one rule or one preset.
func parseWord(word string) (List, error) {
	if _, afterScheme, isURL := strings.Cut(word, "://"); isURL {
		// The error quotes only the host, because the URL may hold a password.
		authority, _, _ := strings.Cut(afterScheme, "/")
		host := authority[strings.LastIndex(authority, "@")+1:]
		return nil, hint.New("the allowlist takes hosts, not URLs", "give only the host: "+host)
	}
	if strings.HasPrefix(word, "@") {
		return parsePreset(word)
	}
	rule, err := parseRule(word)
	if err != nil {
		return nil, hint.With(err, syntaxRemedy)
	}
	return List{rule}, nil
}

// Allows reports whether a name may be looked up, or an address may be dialled.
// The addresses that a lookup returns must also pass AllowsResolved.
func (l List) Allows(target Target) bool {
	addrs := target.StaticAddrs()
	if addrs == nil {
		return l.hasRule(target.Port, func(r Rule) bool { return r.matchesName(target.Name) })
	}
	for _, addr := range addrs {
		if l.listsAddr(addr, target.Port) {
			return true
		}
	}
	return IsPublic(addrs[0]) && l.hasRule(target.Port, func(r Rule) bool { return r.name == wildcard })
}

// AllowsResolved reports whether an address that an allowed name resolved to may be dialled.
// An address that is not public needs a rule of its own.
func (l List) AllowsResolved(addr netip.Addr, port uint16) bool {
	return IsPublic(addr) || l.listsAddr(addr.Unmap(), port)
}

func (l List) listsAddr(addr netip.Addr, port uint16) bool {
	return l.hasRule(port, func(r Rule) bool { return r.matchesAddr(addr) })
}

// hasRule reports whether some rule for the port satisfies matchesHost.
func (l List) hasRule(port uint16, matchesHost func(Rule) bool) bool {
	return slices.ContainsFunc(l, func(r Rule) bool { return r.matchesPort(port) && matchesHost(r) })
}
