package tunnel

import (
	"net"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// must is like testrig.Must. These tests cannot import testrig, because it imports this package.
func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tunnelPair holds both ends of a tunnel.
type tunnelPair struct{ host, guest *Tunnel }

func newTunnelPair(t *testing.T) tunnelPair {
	t.Helper()
	hostEnd, guestEnd := net.Pipe()
	guests := make(chan *Tunnel, 1)
	go func() {
		guest, _ := Guest(guestEnd)
		guests <- guest
	}()
	host, err := Host(hostEnd)
	must(t, err)
	t.Cleanup(func() { _ = host.Close() })
	return tunnelPair{host: host, guest: <-guests}
}

// connect returns both ends of a new connection through the tunnel.
func (p tunnelPair) connect(t *testing.T) (hostEnd, guestEnd *Conn) {
	t.Helper()
	opened, err := p.host.Open(Request{Connect: 1})
	must(t, err)
	accepted, err := p.guest.Accept()
	must(t, err)
	return opened.Conn(func() {}), accepted.Conn(func() {})
}
