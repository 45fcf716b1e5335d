package allow

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
)

// wildcard stands for any host, or for any port.
const wildcard = "*"

// Rule allows some hosts on some ports.
type Rule struct {
	// Exactly one of name and addresses is set. A name may be "*" or start with "*.".
	name      string
	addresses netip.Prefix
	// port is zero if the rule names no port, in which case the rule allows 80 and 443.
	port    uint16
	anyPort bool
	// hostPort, unless it is zero, is the port of the host that a loopback rule's port leads to.
	hostPort uint16
	// text is the rule as the user wrote it.
	text string
}

// String returns the rule as the user wrote it.
func (r Rule) String() string { return r.text }

func parseRule(text string) (Rule, error) {
	rule := Rule{text: text}
	target, hostPort, isMapping := strings.Cut(text, "=")
	host, port, hasPort := cutPort(target)
	if hasPort {
		if err := rule.setPort(port); err != nil {
			return Rule{}, err
		}
	}
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		host = host[1 : len(host)-1]
	}
	if err := rule.setHost(host); err != nil {
		return Rule{}, err
	}
	if rule.addresses.IsSingleIP() && rule.addresses.Addr().IsUnspecified() {
		return Rule{}, errors.New(host + " cannot be connected to; to allow a port on the host, use localhost:PORT")
	}
	if rule.anyPort && rule.loopbackAddrs() != nil {
		return Rule{}, errors.New("the port * cannot be used with a loopback address; " +
			"list each port, as in localhost:5432")
	}
	if isMapping {
		if err := rule.setHostPort(hostPort); err != nil {
			return Rule{}, err
		}
	}
	return rule, nil
}

// setHostPort must be called after the rule's host and port are set.
func (r *Rule) setHostPort(text string) error {
	if r.loopbackAddrs() == nil || r.port == 0 {
		return hint.New("only a port of localhost or of a loopback address can be mapped", mappingRemedy)
	}
	port, err := parsePort(text)
	if err != nil {
		return hint.With(err, mappingRemedy)
	}
	r.hostPort = port
	return nil
}

// cutPort splits a rule at the colon before its port. An IPv6 address has a port only after a closing bracket.
func cutPort(text string) (host, port string, found bool) {
	colon := strings.LastIndex(text, ":")
	if colon < 0 {
		return text, "", false
	}
	host = text[:colon]
	if strings.Contains(host, ":") && !strings.HasSuffix(host, "]") {
		return text, "", false
	}
	return host, text[colon+1:], true
}

func (r *Rule) setPort(text string) error {
	if text == wildcard {
		r.anyPort = true
		return nil
	}
	port, err := parsePort(text)
	if err != nil {
		return err
	}
	r.port = port
	return nil
}

func (r *Rule) setHost(host string) error {
	if addr, ok := parseAddr(host); ok {
		r.addresses = netip.PrefixFrom(addr, addr.BitLen())
		return nil
	}
	if prefix, err := netip.ParsePrefix(host); err == nil && !prefix.Addr().Is4In6() {
		r.addresses = prefix.Masked()
		return nil
	}
	if host == wildcard {
		r.name = wildcard
		return nil
	}
	domain, isWildcard := strings.CutPrefix(host, "*.")
	name, err := ParseName(domain)
	if err != nil {
		return err
	}
	if isWildcard {
		name = "*." + name
	}
	r.name = name
	return nil
}

// loopbackAddrs returns the addresses of a rule that names localhost or a single loopback address.
// It returns nil for any other rule.
func (r Rule) loopbackAddrs() []netip.Addr {
	if r.addresses.IsSingleIP() && r.addresses.Addr().IsLoopback() {
		return []netip.Addr{r.addresses.Addr()}
	}
	if r.name == localhost {
		return localhostAddrs()
	}
	return nil
}

// ports returns the ports of a rule, or 80 and 443 if it allows every port.
func (r Rule) ports() []uint16 {
	if r.port == 0 {
		return webPorts()
	}
	return []uint16{r.port}
}

func (r Rule) matchesPort(port uint16) bool {
	return r.anyPort || slices.Contains(r.ports(), port)
}

func (r Rule) matchesName(name string) bool {
	if suffix, isWildcard := strings.CutPrefix(r.name, wildcard); isWildcard {
		return strings.HasSuffix(name, suffix)
	}
	return r.name == name
}

func (r Rule) matchesAddr(addr netip.Addr) bool {
	return r.addresses.Contains(addr) || slices.Contains(r.loopbackAddrs(), addr)
}
