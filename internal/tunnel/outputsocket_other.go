//go:build !linux

package tunnel

import (
	"io"
	"os"
)

// Only a Linux host can share its kernel with the guest, so other systems have no output sockets.

func withSocketSending(conn io.ReadWriteCloser) (io.ReadWriteCloser, chan<- *os.File) {
	return conn, nil
}

func withSocketReceiving(conn io.ReadWriteCloser, _ *socketTable) io.ReadWriteCloser { return conn }

func (*Tunnel) offerSocket(uint32) (socketOffer, bool) { return socketOffer{}, false }

func shutDownSocket(*os.File) {}
