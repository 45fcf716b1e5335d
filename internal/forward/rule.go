package forward

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/hint"
)

// Rule is a request to forward one port.
type Rule struct {
	// Host is the port to listen on at the host. Zero means any free port.
	Host uint16 `json:"Host"`
	// Port is the port to connect to in the sandbox.
	Port uint16 `json:"Port"`
	// Preferred means that the user did not name the host port, so any free port will do if that port is busy.
	Preferred bool `json:"Preferred"`
}

// Parse parses "PORT" or "HOSTPORT:PORT". As in `docker run -p`, a loopback address may come first, and "/tcp" last.
func Parse(text string) (Rule, error) {
	ports := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "/tcp")
	for _, address := range []string{loopback + "::", "localhost::", loopback + ":", "localhost:"} {
		ports = strings.TrimPrefix(ports, address)
	}
	hostText, sandboxText, hasHostPort := strings.Cut(ports, ":")
	if !hasHostPort {
		sandboxText = hostText
	}
	hostPort, hostErr := strconv.ParseUint(hostText, 10, 16)
	sandboxPort, sandboxErr := strconv.ParseUint(sandboxText, 10, 16)
	if hostErr != nil || sandboxErr != nil || sandboxPort == 0 {
		return Rule{}, hint.New(fmt.Sprintf("%.100q is not a valid port", text),
			"use PORT or HOSTPORT:PORT, with ports from 1 to 65535; only TCP is forwarded, and only on "+loopback)
	}
	return Rule{Host: uint16(hostPort), Port: uint16(sandboxPort), Preferred: !hasHostPort}, nil
}

// Pin returns the rules that give the same host ports again. ports is what rules resulted in. A rule that accepted any
// free port still does if its port has been taken.
func Pin(rules []Rule, ports []Port) []Rule {
	var pinned []Rule
	for i, port := range ports {
		isFlexible := rules[i].Preferred || rules[i].Host == 0
		pinned = append(pinned, Rule{Host: uint16(port.HostPort), Port: port.Port, Preferred: isFlexible})
	}
	return pinned
}

// Merge returns the newer rules, after those older ones that share no port with them.
func Merge(older, newer []Rule) []Rule {
	isReplaced := func(old Rule) bool {
		return slices.ContainsFunc(newer, func(r Rule) bool { return r.Port == old.Port || r.Host == old.Host })
	}
	return slices.Concat(slices.DeleteFunc(slices.Clone(older), isReplaced), newer)
}
