package docker

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/docker/docker/api/types/container"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// usesGuestSocket opens a tunnel to a guest, and reports whether it goes through the guest socket.
func usesGuestSocket(t *testing.T, p *Provider, id provider.ID) bool {
	t.Helper()
	stream, err := p.Dial(t.Context(), id)
	testrig.Must(t, err)
	opened, err := tunnel.Host(stream)
	testrig.Must(t, err)
	testrig.Must(t, opened.Close())
	_, isDirect := stream.(*net.UnixConn)
	return isDirect
}

func TestKeptSandboxIsReachedThroughItsSocket(t *testing.T) {
	t.Parallel()
	host := testrig.EngineHost(t)
	creator, _ := newProvider(t, host)
	later, _ := newProvider(t, host)
	spec := plainSpec(t)
	spec.Keep = true
	spec.User = "1234"
	spec.Scratch = testrig.TempDir(t)
	id, name := spec.ID, containerName(spec.ID)
	hibernator := later.Features().Hibernator
	resume := func() {
		_, err := hibernator.Resume(t.Context(), id, provider.Stop)
		testrig.Must(t, err)
	}
	dialError := func() error {
		_, err := later.Dial(t.Context(), id)
		return err
	}
	_, err := creator.Create(t.Context(), spec)
	testrig.Must(t, err)
	testrig.Equal(t, "direct for the creator", usesGuestSocket(t, creator, id), true)
	testrig.Equal(t, "direct for a later process", usesGuestSocket(t, later, id), true)

	info, err := os.Lstat(filepath.Join(spec.Scratch, guestSocketName))
	testrig.Must(t, err)
	testrig.Equal(t, "the guest socket's mode", info.Mode(), os.ModeSocket|0o600)
	const mountsOfScratch = `grep -F "$1" /proc/self/mountinfo | cut -d' ' -f5,6 | cut -d, -f1`
	testrig.Equal(t, "what the sandbox has of the private directory",
		testrig.Docker(t, host, "exec", name, "sh", "-c", mountsOfScratch, "sh", filepath.Base(spec.Scratch)+"/"),
		directSocketPath+" ro")
	err = fsutil.WithSocket(spec.Scratch, directSocketName, func(address *net.UnixAddr) error {
		_, err := net.DialUnix("unix", nil, address)
		return err
	})
	testrig.Equal(t, "the direct socket refuses a second connection", errors.Is(err, syscall.ECONNREFUSED), true)

	testrig.Must(t, hibernator.Hibernate(t.Context(), id, provider.Pause, 0))
	testrig.Contains(t, messageAndHint(dialError()), "is paused")
	resume()
	testrig.Equal(t, "direct after a pause", usesGuestSocket(t, later, id), true)

	testrig.Docker(t, host, "restart", name)
	testrig.Equal(t, "direct after docker restart", usesGuestSocket(t, later, id), false)

	testrig.Must(t, hibernator.Hibernate(t.Context(), id, provider.Stop, 0))
	testrig.Contains(t, messageAndHint(dialError()), "is not running")
	// A backup of the state directory has no sockets.
	testrig.Must(t, os.Remove(filepath.Join(spec.Scratch, directSocketName)))
	resume()
	testrig.Equal(t, "direct after a stop", usesGuestSocket(t, later, id), true)

	testrig.Must(t, os.Remove(filepath.Join(spec.Scratch, guestSocketName)))
	testrig.Equal(t, "direct without the socket", usesGuestSocket(t, later, id), false)

	testrig.Must(t, creator.Destroy(t.Context(), id))
	testrig.Equal(t, "not found after its removal", errors.Is(dialError(), provider.ErrNotFound), true)
}

func TestAGuestThatCannotTakeTheListenerIsReachedThroughARelay(t *testing.T) {
	t.Parallel()
	p, _ := newProvider(t, testrig.EngineHost(t))
	spec := plainSpec(t)
	spec.Keep = true
	spec.User = "1234"
	spec.Scratch = testrig.TempDir(t)
	_, err := p.Create(t.Context(), spec)
	testrig.Must(t, err)
	testrig.Must(t, os.Chmod(filepath.Join(spec.Scratch, directSocketName), 0))
	testrig.Equal(t, "direct", usesGuestSocket(t, p, spec.ID), false)
	testrig.Must(t, p.Destroy(t.Context(), spec.ID))
}

func TestAnImageCannotNameTheSocketDirectory(t *testing.T) {
	t.Parallel()
	id := provider.NewID()
	e := &engine{labels: "prefix", api: &apiClient{endpoint: endpoint{scheme: "unix"}}}
	dirFor := func(args ...string) string {
		config := &container.Config{
			Cmd:    append([]string{"init", containerName(id)}, args...),
			Labels: map[string]string{e.labels.socketDirKey(): "/dir"},
		}
		return socketDirOf(e, id, container.InspectResponse{Config: config})
	}
	testrig.Equal(t, "with a guest that takes a listener", dirFor("keep", "via", directSocketPath), "/dir")
	testrig.Equal(t, "with an old guest", dirFor("keep"), "")
	testrig.Equal(t, "for a sandbox that is not kept", dirFor("via", directSocketPath), "")
}

func TestAGuestSocketThatDoesNotAnswerIsNotUsed(t *testing.T) {
	t.Parallel()
	dir := testrig.TempDir(t)
	listener, err := replaceSocket(dir, guestSocketName, 0o600)
	testrig.Must(t, err)
	defer listener.Close()
	_, err = dialGuestSocket(dir)
	testrig.Equal(t, "the wait has ended", errors.Is(err, os.ErrDeadlineExceeded), true)
}
