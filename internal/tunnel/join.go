package tunnel

import (
	"io"
	"net"
	"sync"
)

// Join copies both ways, passing on a half-close, and then closes both. If
// origin breaks, client is reset, so that it does not take a part for the whole.
// A client's reset is passed on as a close, which loses nothing that it sent.
func Join(client, origin net.Conn) {
	closeBoth := func() { _, _ = client.Close(), origin.Close() }
	defer closeBoth()
	var sending sync.WaitGroup
	sending.Go(func() {
		if pump(origin, client) {
			_ = CloseWrite(origin)
		} else {
			closeBoth()
		}
	})
	if pump(client, origin) {
		_ = CloseWrite(client)
	} else {
		Reset(client)
		closeBoth()
	}
	sending.Wait()
}

// CloseWrite half-closes conn, or closes one that cannot do that.
func CloseWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// Reset closes conn so that its peer reads an error, if conn can do that.
func Reset(conn net.Conn) {
	switch conn := conn.(type) {
	case interface{ Reset() }:
		conn.Reset()
	case *net.TCPConn:
		_ = conn.SetLinger(0)
	}
	_ = conn.Close()
}

// pump reports whether the other direction may go on. After a failed write it
// may, since the side that stopped reading can have sent a last answer. The
// buffer grows with the traffic, because most connections carry little.
func pump(dst io.Writer, src io.Reader) bool {
	const least, most = 4 << 10, 256 << 10
	for buffer := make([]byte, least); ; {
		n, err := src.Read(buffer)
		if n > 0 {
			if _, err := dst.Write(buffer[:n]); err != nil {
				return true
			}
		}
		if err != nil {
			return err == io.EOF
		}
		if n == len(buffer) && n < most {
			buffer = make([]byte, 2*n)
		}
	}
}
