package tunnel

import (
	"errors"
	"io"
	"net"
	"sync"
	"testing"
)

// If the readers spin while the tunnel shuts down, this many keep the test from ever ending.
func TestThousandsOfReadersGetTheirDataAndThenEOFWhenThePeerDies(t *testing.T) {
	t.Parallel()
	const calls = 3000
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	guestConn, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	hostConn, err := listener.Accept()
	must(t, err)

	var sides sync.WaitGroup
	sides.Go(func() {
		defer guestConn.Close()
		guest, err := Guest(guestConn)
		for i := 0; i < calls && err == nil; i++ {
			var call *Call
			if call, err = guest.Accept(); err == nil {
				err = call.SendEvent(Event{Connected: true})
			}
		}
		if err != nil {
			t.Error(err)
		}
	})
	host, err := Host(hostConn)
	must(t, err)
	defer host.Close()
	for range calls {
		call, err := host.Open(Request{Connect: 1})
		must(t, err)
		sides.Go(func() {
			first, _ := call.NextEvent()
			if _, err := call.NextEvent(); !first.Connected || !errors.Is(err, io.EOF) {
				t.Errorf("the first event is %+v, and the error after it is %v", first, err)
			}
		})
	}
	sides.Wait()
}
