// Package dns turns a sandbox's DNS queries into responses. It does no I/O, and never asks another server.
package dns

import (
	"errors"
	"net/netip"

	"golang.org/x/net/dns/dnsmessage"

	"parallel-cc/internal/egress/allow"
)

// ErrNoSuchName is the error for a name that the sandbox is to treat as nonexistent. Resolvers give up at once on that
// response, whereas they repeat a query after any other error.
var ErrNoSuchName = errors.New("no such name")

// Names decides on the names that a sandbox looks up. They are valid, in lower case, and have no trailing dot.
type Names interface {
	// Exists reports whether Lookup would know a name. It has no effect.
	Exists(name string) bool
	// Lookup returns the IPv4 address of a name.
	Lookup(name string) (netip.Addr, error)
}

// Respond returns the response to a packet, or nil if the packet is not a query. A name has only an IPv4 address.
// Clients ask for both kinds of address at once, so Lookup is called once for each of their lookups.
func Respond(packet []byte, names Names) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(packet)
	if err != nil || header.Response {
		return nil
	}
	response := dnsmessage.Message{Header: dnsmessage.Header{
		ID:                 header.ID,
		OpCode:             header.OpCode,
		Response:           true,
		Authoritative:      true,
		RecursionDesired:   header.RecursionDesired,
		RecursionAvailable: true,
	}}
	question, err := parser.Question()
	switch {
	case header.OpCode != 0:
		response.RCode = dnsmessage.RCodeNotImplemented
	case err != nil:
		response.RCode = dnsmessage.RCodeFormatError
	default:
		response.Questions = []dnsmessage.Question{question}
		response.Answers, response.RCode = answer(question, names)
	}
	packed, err := response.Pack()
	if err != nil {
		return nil
	}
	return packed
}

func answer(question dnsmessage.Question, names Names) ([]dnsmessage.Resource, dnsmessage.RCode) {
	name, err := allow.ParseName(question.Name.String())
	if err != nil {
		return nil, dnsmessage.RCodeNameError
	}
	if question.Type != dnsmessage.TypeA || question.Class != dnsmessage.ClassINET {
		if names.Exists(name) {
			return nil, dnsmessage.RCodeSuccess
		}
		return nil, dnsmessage.RCodeNameError
	}
	addr, err := names.Lookup(name)
	if errors.Is(err, ErrNoSuchName) {
		return nil, dnsmessage.RCodeNameError
	}
	if err != nil {
		return nil, dnsmessage.RCodeServerFailure
	}
	// The time to live is zero, because an address leads to its host only while the command runs.
	return []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
		Body:   &dnsmessage.AResource{A: addr.As4()},
	}}, dnsmessage.RCodeSuccess
}
