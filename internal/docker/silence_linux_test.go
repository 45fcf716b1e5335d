package docker

import (
	"io"
	"net"
	"strings"
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

// hostOverTCP offers the test engine on loopback.
func hostOverTCP(t *testing.T) string {
	engine := strings.TrimPrefix(testrig.Host(t), "unix://")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testrig.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if conn, err := net.Dial("unix", engine); err == nil {
				go func() { _, _ = io.Copy(conn, client); _ = conn.Close() }()
				go func() { _, _ = io.Copy(client, conn); _ = client.Close() }()
			}
		}
	}()
	return "tcp://" + listener.Addr().String()
}

func TestOnlyAPauseExplainsTheSilenceOfAKeptSandbox(t *testing.T) {
	for _, host := range []string{hostOverTCP(t), testrig.Host(t)} {
		p, _ := newProvider(t, host)
		spec := plainSpec(t)
		spec.Keep = true
		_, err := p.Create(t.Context(), spec)
		testrig.Must(t, err)
		stream, err := p.Dial(t.Context(), spec.ID)
		testrig.Must(t, err)
		watched, ok := stream.(provider.Suspendable)
		if !ok {
			t.Fatal("nothing watches the tunnel at", host)
		}
		testrig.Equal(t, "suspended while it runs, at "+host, watched.IsSuspended(t.Context()), false)
		testrig.Must(t, p.Hibernate(t.Context(), spec.ID, provider.Pause, 0))
		testrig.Equal(t, "suspended while it is paused, at "+host, watched.IsSuspended(t.Context()), true)
		testrig.Must(t, stream.Close())
		testrig.Must(t, p.Destroy(t.Context(), spec.ID))
	}
}
