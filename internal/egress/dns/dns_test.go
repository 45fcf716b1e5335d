package dns

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	. "parallel-cc/internal/test/testrig"
)

// fakeNames knows allowed.test, and fails for broken.test. It records each call of Lookup.
type fakeNames struct{ lookups []string }

func (*fakeNames) Exists(name string) bool { return name == "allowed.test" }

func (f *fakeNames) Lookup(name string) (netip.Addr, error) {
	f.lookups = append(f.lookups, name)
	switch name {
	case "allowed.test":
		return netip.MustParseAddr("127.64.0.1"), nil
	case "broken.test":
		return netip.Addr{}, errors.New("it is broken")
	}
	return netip.Addr{}, ErrNoSuchName
}

func query(t *testing.T, name string, kind dnsmessage.Type) []byte {
	message := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: 7, RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name), Type: kind, Class: dnsmessage.ClassINET}},
	}
	packet, err := message.Pack()
	Must(t, err)
	return packet
}

func TestRespond(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name            string
		kind            dnsmessage.Type
		code            dnsmessage.RCode
		address, lookup string
	}{
		{"ALLOWED.test.", dnsmessage.TypeA, dnsmessage.RCodeSuccess, "127.64.0.1", "allowed.test"},
		{"allowed.test.", dnsmessage.TypeAAAA, dnsmessage.RCodeSuccess, "", ""},
		{"allowed.test.", dnsmessage.TypeTXT, dnsmessage.RCodeSuccess, "", ""},
		{"other.test.", dnsmessage.TypeA, dnsmessage.RCodeNameError, "", "other.test"},
		{"other.test.", dnsmessage.TypeAAAA, dnsmessage.RCodeNameError, "", ""},
		{"broken.test.", dnsmessage.TypeA, dnsmessage.RCodeServerFailure, "", "broken.test"},
		{"1.0.0.127.in-addr.arpa.", dnsmessage.TypePTR, dnsmessage.RCodeNameError, "", ""},
		{"a\x1b[2J.test.", dnsmessage.TypeA, dnsmessage.RCodeNameError, "", ""},
		{"127.1.", dnsmessage.TypeA, dnsmessage.RCodeNameError, "", ""},
		{".", dnsmessage.TypeA, dnsmessage.RCodeNameError, "", ""},
	} {
		names := &fakeNames{}
		var response dnsmessage.Message
		Must(t, response.Unpack(Respond(query(t, test.name, test.kind), names)))
		address := ""
		for _, answer := range response.Answers {
			address += netip.AddrFrom4(answer.Body.(*dnsmessage.AResource).A).String()
		}
		what := fmt.Sprintf("%q %s: ", test.name, test.kind)
		Equal(t, what+"the code", response.RCode, test.code)
		Equal(t, what+"the address", address, test.address)
		Equal(t, what+"the lookups", strings.Join(names.lookups, " "), test.lookup)
		Equal(t, what+"the question", response.Questions[0].Name.String(), test.name)
	}
}

func TestADamagedQueryGetsAValidResponseOrNone(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		packet := query(t, "allowed.test.", dnsmessage.TypeA)
		for range 1 + random.IntN(3) {
			packet[random.IntN(len(packet))] = byte(random.Uint32())
		}
		packet = packet[:len(packet)-random.IntN(2)*random.IntN(len(packet))]
		packed := Respond(packet, &fakeNames{})
		if packed == nil {
			continue
		}
		var response dnsmessage.Message
		Must(t, response.Unpack(packed))
		Equal(t, "the response's id", [2]byte(packed), [2]byte(packet))
		Equal(t, "a response is answered", Respond(packed, &fakeNames{}) != nil, false)
	}
}
