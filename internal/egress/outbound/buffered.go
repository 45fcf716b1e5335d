package outbound

import (
	"bufio"
	"io"
	"net"

	"parallel-cc/internal/tunnel"
)

// PrependBuffered returns a connection that first yields the bytes that reader has buffered, and then reads from conn.
func PrependBuffered(conn net.Conn, reader *bufio.Reader) net.Conn {
	prefix := make([]byte, reader.Buffered())
	_, _ = io.ReadFull(reader, prefix) // Reading bytes that are already buffered cannot fail.
	return &prefixedConn{Conn: conn, prefix: prefix}
}

type prefixedConn struct {
	net.Conn
	prefix []byte
}

func (c *prefixedConn) Read(p []byte) (int, error) {
	if len(c.prefix) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.prefix)
	c.prefix = c.prefix[n:]
	return n, nil
}

// CloseWrite half-closes the underlying connection.
func (c *prefixedConn) CloseWrite() error { return tunnel.CloseWrite(c.Conn) }

// Reset aborts the underlying connection.
func (c *prefixedConn) Reset() { tunnel.Reset(c.Conn) }
