package tunnel

import (
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connections returns a function that makes both ends of one, all on the same tunnel.
func connections(t *testing.T) (host *Tunnel, connect func() (ours, theirs *Conn)) {
	near, far := net.Pipe()
	greeted := make(chan *Tunnel, 1)
	go func() {
		guest, _ := Guest(far)
		greeted <- guest
	}()
	host, err := Host(near)
	must(t, err)
	t.Cleanup(func() { _ = host.Close() })
	guest := <-greeted
	return host, func() (ours, theirs *Conn) {
		opened, err := host.Open(Request{Connect: 1})
		must(t, err)
		accepted, err := guest.Accept()
		must(t, err)
		return opened.Conn(func() {}), accepted.Conn(func() {})
	}
}

func TestOnlyAnOrderlyEndReadsAsOne(t *testing.T) {
	host, connect := connections(t)
	for _, c := range []struct {
		name string
		end  func(*Conn)
		want error
	}{
		{"a half-close", func(c *Conn) { _ = c.CloseWrite() }, nil},
		{"a close", func(c *Conn) { _ = c.Close() }, nil},
		{"a reset", (*Conn).Reset, errReset},
		{"a lost tunnel", func(*Conn) { _ = host.Close() }, errReset},
	} {
		ours, theirs := connect()
		_, err := io.WriteString(ours, "last words")
		must(t, err)
		_, err = theirs.Read(make([]byte, len("last ")))
		must(t, err)
		c.end(ours)
		if got, err := io.ReadAll(theirs); string(got) != "words" || !errors.Is(err, c.want) {
			t.Errorf("after %s: %q, %v", c.name, got, err)
		}
	}
}

func TestManyConnectionsShareOneWindow(t *testing.T) {
	_, connect := connections(t)
	for range sharedWindow / leastShare {
		connect()
	}
	sent := bytes.Repeat([]byte("0123456789"), window/10)

	// Past Conn, so that nothing is reported as read.
	ours, theirs := connect()
	go func() {
		_, _ = io.CopyN(io.Discard, theirs.Conn, leastShare)
		_ = theirs.Close()
	}()
	if n, err := ours.Write(sent); n != leastShare || err == nil {
		t.Errorf("with no reader, wrote %d bytes: %v", n, err)
	}

	writer, reader := connect()
	go func() {
		_, _ = writer.Write(sent)
		_ = writer.Close()
	}()
	if got, err := io.ReadAll(reader); !bytes.Equal(got, sent) || err != nil {
		t.Errorf("with a reader, %d of %d bytes arrived: %v", len(got), len(sent), err)
	}
}
