package tunnel

import (
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheGuestKeepsOnlyTheSocketsThatItExpects(t *testing.T) {
	t.Parallel()
	host := &Tunnel{offers: make(chan *os.File, maxQueuedOffers)}
	guest := socketReceiver{sockets: newSocketTable()}
	pass := func(streamID uint32) *os.File {
		offer, ok := host.offerSocket(streamID)
		if !ok {
			t.Fatal("no socket was offered")
		}
		t.Cleanup(func() { _ = offer.hostEnd.Close() })
		defer offer.guestEnd.Close()
		fd, err := unix.FcntlInt(offer.guestEnd.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		must(t, err)
		if unix.Bind(fd, &unix.SockaddrUnix{Name: "@parallel-cc-test"}) == nil {
			t.Error("the guest could give its socket a name")
		}
		guest.addSocket(fd)
		return offer.hostEnd
	}
	readAll := func(socket *os.File) string {
		data, err := io.ReadAll(socket)
		must(t, err)
		return string(data)
	}

	guest.sockets.expect(3)
	expected := pass(3)
	repeated := pass(3)
	unexpected := pass(5)
	_, err := guest.sockets.get(3).WriteString("data")
	must(t, err)
	if got := readAll(repeated) + readAll(unexpected); got != "" {
		t.Errorf("a refused socket carried %q", got)
	}
	guest.sockets.remove(3)
	if got := readAll(expected); got != "data" {
		t.Errorf("got %q", got)
	}
}
