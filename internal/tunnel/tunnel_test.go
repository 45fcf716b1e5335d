package tunnel

import (
	"errors"
	"io"
	"net"
	"strings"
	"testing"
)

// scriptedPeer returns a connection to a peer that sends output, and discards all that it receives.
func scriptedPeer(t *testing.T, output string) net.Conn {
	t.Helper()
	ours, theirs := net.Pipe()
	t.Cleanup(func() { _ = theirs.Close() })
	go func() { _, _ = io.Copy(io.Discard, theirs) }()
	go func() { _, _ = io.WriteString(theirs, output) }()
	return ours
}

func TestGreetingIsChecked(t *testing.T) {
	t.Parallel()
	for greeting, want := range map[string]string{
		magic + "\x63":      "the other end has version 99",
		"exec format error": `at the start of the connection: "exec format "`,
	} {
		_, err := Host(scriptedPeer(t, greeting))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", greeting, err, want)
		}
	}
}

func TestPingEndsTheTunnel(t *testing.T) {
	t.Parallel()
	const (
		greeting = "parallel-cc\x02"
		ping     = "\x00\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00\x00"
	)
	host, err := Host(scriptedPeer(t, greeting+ping))
	must(t, err)
	if _, err := host.Accept(); !errors.Is(err, errPing) {
		t.Errorf("got %v", err)
	}
}
