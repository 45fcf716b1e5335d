package tunnel

import (
	"io"
	"net"
	"sync"
)

// The sizes of copy buffers. The largest is enough to keep the tunnel busy.
const (
	minCopyBuffer = 4 << 10
	maxCopyBuffer = 256 << 10
)

// Copy is io.Copy with a buffer large enough to keep the tunnel busy.
func Copy(dst io.Writer, src io.Reader) (int64, error) {
	// The wrappers hide ReadFrom and WriteTo, which would use their own small buffers.
	return io.CopyBuffer(struct{ io.Writer }{dst}, struct{ io.Reader }{src}, make([]byte, maxCopyBuffer))
}

// Join copies data in both directions, passes half-closes on, and finally closes both connections.
//
// If reading from origin fails, client is reset, so that it does not mistake a truncated response for a
// complete one. If reading from client fails, origin is closed normally, so that it gets all that client sent.
func Join(client, origin net.Conn) {
	closeBoth := func() {
		_ = client.Close()
		_ = origin.Close()
	}
	defer closeBoth()

	var upstream sync.WaitGroup
	upstream.Go(func() {
		if err := forward(origin, client); err != nil {
			closeBoth()
			return
		}
		_ = CloseWrite(origin)
	})
	defer upstream.Wait()

	if err := forward(client, origin); err != nil {
		Reset(client)
		closeBoth()
		return
	}
	_ = CloseWrite(client)
}

// forward copies src to dst, and returns an error only if reading fails. A failed write ends
// just this direction, because the side that stopped reading may have sent a last response.
// The buffer grows with the traffic, because most connections carry little.
func forward(dst io.Writer, src io.Reader) error {
	buffer := make([]byte, minCopyBuffer)
	for {
		n, readErr := src.Read(buffer)
		if n > 0 {
			if _, err := dst.Write(buffer[:n]); err != nil {
				return nil
			}
		}
		if readErr == io.EOF {
			return nil
		}
		if readErr != nil {
			return readErr
		}
		if n == len(buffer) && n < maxCopyBuffer {
			buffer = make([]byte, 2*n)
		}
	}
}

// CloseWrite half-closes conn. A connection that does not support that is closed completely.
func CloseWrite(conn net.Conn) error {
	if halfCloser, ok := conn.(interface{ CloseWrite() error }); ok {
		return halfCloser.CloseWrite()
	}
	return conn.Close()
}

// Reset closes conn so that its peer reads an error. A connection that does not support that is closed normally.
func Reset(conn net.Conn) {
	switch conn := conn.(type) {
	case interface{ Reset() }:
		conn.Reset()
	case *net.TCPConn:
		_ = conn.SetLinger(0)
	}
	_ = conn.Close()
}
