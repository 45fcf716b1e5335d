package allow

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
)

// Rule allows some hosts, on some ports.
type Rule struct {
	// Exactly one of name and addresses is set. A name may be "*" or start with "*.".
	name      string
	addresses netip.Prefix
	// port is zero for 80 and 443.
	port    uint16
	anyPort bool
	text    string
}

// List allows what any of its rules does. The empty List allows nothing.
type List []Rule

func presets() map[string]string {
	return map[string]string{
		"@npm":    "registry.npmjs.org registry.yarnpkg.com",
		"@pypi":   "pypi.org files.pythonhosted.org",
		"@go":     "proxy.golang.org sum.golang.org storage.googleapis.com", // the proxy redirects large modules there
		"@crates": "crates.io index.crates.io static.crates.io",
		"@github": "github.com github.com:22 ssh.github.com api.github.com codeload.github.com *.githubusercontent.com",
		"@apt":    "deb.debian.org security.debian.org archive.ubuntu.com *.archive.ubuntu.com security.ubuntu.com ports.ubuntu.com",
	}
}

// Presets returns the names of the presets.
func Presets() []string { return slices.Sorted(maps.Keys(presets())) }

// Parse reads rules and presets, with commas or spaces between them.
func Parse(text string) (List, error) {
	const remedy = "write NAME, *.NAME, ADDRESS or ADDRESS/BITS, each with an optional :PORT, or a preset such as @npm"
	words := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(words) == 0 {
		return nil, hint.New("no host is named", remedy)
	}
	var list List
	for _, word := range words {
		if _, rest, isURL := strings.Cut(word, "://"); isURL { // not quoted, since it may hold a password
			host, _, _ := strings.Cut(rest, "/")
			return nil, hint.New("a URL is not a host, and paths cannot be checked", "name only its host: "+host[strings.LastIndex(host, "@")+1:])
		}
		if word[0] != '@' {
			rule, err := parseRule(word)
			if err != nil {
				return nil, hint.With(err, remedy)
			}
			list = append(list, rule)
			continue
		}
		rules, err := Parse(presets()[strings.ToLower(word)])
		if err != nil {
			return nil, hint.New(fmt.Sprintf("%q is not a preset", word), "use one of: "+strings.Join(Presets(), ", "))
		}
		list = append(list, rules...)
	}
	return list, nil
}

func parseRule(text string) (rule Rule, err error) {
	rule.text = text
	host := text
	if colon := strings.LastIndex(text, ":"); colon >= 0 && (strings.Count(text, ":") == 1 || text[max(colon-1, 0)] == ']') {
		if host = text[:colon]; text[colon+1:] == "*" {
			rule.anyPort = true
		} else if rule.port, err = parsePort(text[colon+1:]); err != nil {
			return rule, err
		}
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		rule.addresses = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen())
	} else if prefix, err := netip.ParsePrefix(host); err == nil && !prefix.Addr().Is4In6() {
		rule.addresses = prefix.Masked()
	} else if rule.name = host; host != "*" {
		domain, wild := strings.CutPrefix(host, "*.")
		if domain, err = parseName(domain); err != nil {
			return rule, err
		}
		if rule.name = domain; wild {
			rule.name = "*." + domain
		}
	}
	switch {
	case rule.addresses.IsSingleIP() && rule.addresses.Addr().IsUnspecified():
		return rule, errors.New(host + " is not a host; this machine is localhost")
	case rule.anyPort && rule.loopback() != nil:
		return rule, errors.New("each port on this machine's loopback must be named, so that the sandbox can have it at the same address")
	}
	return rule, nil
}

func (r Rule) String() string { return r.text }

// loopback returns the addresses of a rule for one host that is this machine.
func (r Rule) loopback() []netip.Addr {
	if r.addresses.IsSingleIP() && r.addresses.Addr().IsLoopback() {
		return []netip.Addr{r.addresses.Addr()}
	}
	if r.name == localhost {
		return Target{Name: localhost}.Known()
	}
	return nil
}

func (r Rule) hasPort(port uint16) bool {
	return r.anyPort || r.port == port || (r.port == 0 && isWebPort(port))
}

// Allows reports whether target may be looked up, or if it is an address, dialled.
func (l List) Allows(target Target) bool {
	if known := target.Known(); known != nil {
		return slices.ContainsFunc(known, func(addr netip.Addr) bool { return l.lists(addr, target.Port) }) ||
			(IsPublic(known[0]) && slices.ContainsFunc(l, func(r Rule) bool { return r.name == "*" && r.hasPort(target.Port) }))
	}
	return slices.ContainsFunc(l, func(r Rule) bool {
		suffix, wild := strings.CutPrefix(r.name, "*")
		return r.hasPort(target.Port) && (r.name == target.Name || (wild && strings.HasSuffix(target.Name, suffix)))
	})
}

// AllowsAnswer reports whether an address that an allowed name led to may be dialled.
func (l List) AllowsAnswer(addr netip.Addr, port uint16) bool {
	return IsPublic(addr) || l.lists(addr.Unmap(), port)
}

func (l List) lists(addr netip.Addr, port uint16) bool {
	return slices.ContainsFunc(l, func(r Rule) bool {
		return r.hasPort(port) && (r.addresses.Contains(addr) || slices.Contains(r.loopback(), addr))
	})
}

// Mirror is a port of this machine's loopback that the sandbox has at the same address.
type Mirror struct {
	At     netip.AddrPort
	Target Target
	// Optional is set for localhost's IPv6 address, which a sandbox may lack.
	Optional bool
}

// Mirrors returns one Mirror for each address and port that is listed.
func (l List) Mirrors() []Mirror {
	var mirrors []Mirror
	for _, r := range l {
		ports := []uint16{r.port}
		if r.port == 0 {
			ports = []uint16{80, 443}
		}
		for i, addr := range r.loopback() {
			for _, port := range ports {
				m := Mirror{At: netip.AddrPortFrom(addr, port), Target: Target{Name: r.name, Addr: r.addresses.Addr(), Port: port}, Optional: i > 0}
				if !slices.ContainsFunc(mirrors, func(other Mirror) bool { return other.At == m.At }) {
					mirrors = append(mirrors, m)
				}
			}
		}
	}
	return mirrors
}
