package tunnel

import (
	"bytes"
	"fmt"
	"io"
)

// Version is the last byte of the greeting. Peers with different versions refuse each other, so it may change
// only when an older peer could misread a newer one.
const Version = 2

const magic = "parallel-cc"

// GreetingSize is the length of the greeting, which is all that either end sends before it hears from the other.
const GreetingSize = len(magic) + 1

// exchangeGreetings sends our greeting, and checks the peer's.
func exchangeGreetings(conn io.ReadWriter) error {
	// Both sides write before they read, which would deadlock on an unbuffered connection without this goroutine.
	written := make(chan error, 1)
	go func() { // It ends when the peer has read the greeting, or when conn is closed.
		_, err := conn.Write(append([]byte(magic), Version))
		written <- err
	}()

	greeting := make([]byte, GreetingSize)
	if _, err := io.ReadFull(conn, greeting); err != nil {
		return fmt.Errorf("no response from the other end of the connection: %w", err)
	}
	version, ok := bytes.CutPrefix(greeting, []byte(magic))
	if !ok {
		return fmt.Errorf("unexpected data at the start of the connection: %q", greeting)
	}
	if version[0] != Version {
		return fmt.Errorf("protocol version mismatch: the other end has version %d, and this end has %d",
			version[0], Version)
	}
	return <-written
}
