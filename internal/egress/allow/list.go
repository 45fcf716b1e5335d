package allow

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
)

const syntaxRemedy = "use a host such as example.com, *.example.com, localhost:5432 or 10.1.0.0/16, " +
	"or a preset such as @npm"

const mappingRemedy = "write localhost:5432=18432 to connect the sandbox's port 5432 to the host's port 18432"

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
		return nil, hint.With(err, cmp.Or(hint.Of(err), remedyFor(word)))
	}
	return List{rule}, nil
}

// remedyFor recognises a port mapping in the notation of Docker or ssh, as in localhost:5432:18432.
func remedyFor(word string) string {
	fields := strings.Split(word, ":")
	if len(fields) == 3 && (fields[0] == localhost || fields[0] == "127.0.0.1") {
		return mappingRemedy
	}
	return syntaxRemedy
}

// Strings returns each rule as the user wrote it.
func (l List) Strings() []string {
	var texts []string
	for _, rule := range l {
		texts = append(texts, rule.String())
	}
	return texts
}

// Ports returns the sorted ports on which a name is allowed. anyPort means that every other port is allowed too,
// and ports then includes 80 and 443. A name that has no ports may not be looked up.
func (l List) Ports(name string) (ports []uint16, anyPort bool) {
	for _, rule := range l {
		if rule.matchesName(name) {
			ports = append(ports, rule.ports()...)
			anyPort = anyPort || rule.anyPort
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), anyPort
}

// Destination returns what to dial for an address and a port that the list allows. The port differs only if a rule
// maps it. Of several such rules, the last one counts.
func (l List) Destination(addr netip.Addr, port uint16) netip.AddrPort {
	addr = addr.Unmap()
	for _, rule := range slices.Backward(l) {
		if rule.hostPort != 0 && rule.port == port && rule.matchesAddr(addr) {
			return netip.AddrPortFrom(addr, rule.hostPort)
		}
	}
	return netip.AddrPortFrom(addr, port)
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
