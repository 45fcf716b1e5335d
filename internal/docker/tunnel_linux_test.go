package docker

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
)

// hostOverTCP forwards a loopback port to the test engine, and returns that port as a DOCKER_HOST.
func hostOverTCP(t *testing.T) string {
	socket := strings.TrimPrefix(testrig.EngineHost(t), "unix://")
	return "tcp://" + testrig.ServeTCP(t, func(client net.Conn) {
		engine, err := net.Dial("unix", socket)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(engine, client)
			_ = engine.Close()
		}()
		_, _ = io.Copy(client, engine)
	})
}

func TestWaitForASilentGuestTimesOut(t *testing.T) {
	t.Parallel()
	hostEnd, guestEnd := net.Pipe()
	defer guestEnd.Close()
	_, err := awaitGuest(t.Context(), 10*time.Millisecond, newStream(hostEnd), nil)
	testrig.Contains(t, messageAndHint(err), "the container did not respond")
}

func TestTunnelOverANetworkIsLeased(t *testing.T) {
	t.Parallel()
	for host, want := range map[string]bool{hostOverTCP(t): true, testrig.EngineHost(t): false} {
		p, _ := newProvider(t, host)
		spec := plainSpec(t)
		_, err := p.Create(t.Context(), spec)
		testrig.Must(t, err)
		stream, err := p.Dial(t.Context(), spec.ID)
		testrig.Must(t, err)
		_, leased := stream.(provider.Leased)
		testrig.Equal(t, "leased at "+host, leased, want)
		testrig.Must(t, p.Destroy(t.Context(), spec.ID))
	}
}

func TestKeptSandboxIsSuspendedOnlyWhilePaused(t *testing.T) {
	t.Parallel()
	for _, host := range []string{hostOverTCP(t), testrig.EngineHost(t)} {
		p, _ := newProvider(t, host)
		spec := plainSpec(t)
		spec.Keep = true
		_, err := p.Create(t.Context(), spec)
		testrig.Must(t, err)
		stream, err := p.Dial(t.Context(), spec.ID)
		testrig.Must(t, err)
		tunnel, ok := stream.(provider.Suspendable)
		if !ok {
			t.Fatal("the tunnel is not Suspendable at", host)
		}
		testrig.Equal(t, "suspended while it runs, at "+host, tunnel.IsSuspended(t.Context()), false)
		testrig.Must(t, p.Features().Hibernator.Hibernate(t.Context(), spec.ID, provider.Pause, 0))
		testrig.Equal(t, "suspended while it is paused, at "+host, tunnel.IsSuspended(t.Context()), true)
		testrig.Must(t, stream.Close())
		testrig.Must(t, p.Destroy(t.Context(), spec.ID))
	}
}
