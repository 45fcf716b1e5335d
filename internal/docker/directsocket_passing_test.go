package docker

import (
	"io"
	"testing"

	"parallel-cc/internal/tunnel"
)

func TestOnlyTheDirectSocketCarriesOutputSockets(t *testing.T) {
	t.Parallel()
	for conn, want := range map[io.ReadWriteCloser]bool{&directConn{}: true, &stream{}: false, &execTunnel{}: false} {
		if _, got := conn.(tunnel.MessageWriter); got != want {
			t.Errorf("%T can pass a socket: got %v, want %v", conn, got, want)
		}
	}
}
