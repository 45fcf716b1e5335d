package proxy

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"parallel-cc/internal/tunnel"
)

// moment is how long what a client has sent may take to leave a buffer of ours or the guest's.
const moment = 250 * time.Millisecond

// client is a connection from the sandbox. It knows whether all that came from
// it has been passed on, and gives up on a server that leaves it half closed.
type client struct {
	net.Conn
	// cut ends all work for the connection.
	cut     context.CancelFunc
	release func()
	linger  time.Duration

	mu sync.Mutex
	// raw is set once each byte that is read is passed on before the next Read.
	raw bool
	// settled, unless it is zero, is from when we hold nothing that the client sent.
	settled time.Time
	// reading is when the Read in progress began.
	reading time.Time
	writing bool
	// silence runs from the client's half-close, and again from each write to it.
	silence *time.Timer
}

func (c *client) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *client) Read(p []byte) (int, error) {
	c.locked(func() { c.reading = time.Now() })
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reading = time.Time{}
	// The HTTP server interrupts its own reads with a deadline.
	if failure, ok := errors.AsType[net.Error](err); err == nil || (ok && failure.Timeout()) {
		return n, err
	}
	if c.raw {
		c.settled = time.Now()
	}
	if c.silence == nil {
		c.silence = time.AfterFunc(c.linger, c.giveUp)
	}
	return n, err
}

func (c *client) Write(p []byte) (int, error) {
	c.locked(func() { c.writing = true })
	defer c.locked(func() {
		if c.writing = false; c.silence != nil {
			c.silence.Reset(c.linger)
		}
	})
	return c.Conn.Write(p)
}

// giveUp spares a client that is only slow to read.
func (c *client) giveUp() {
	c.locked(func() {
		if !c.writing {
			c.cut()
		}
	})
}

func (c *client) CloseWrite() error { return tunnel.CloseWrite(c.Conn) }

func (c *client) Close() error {
	err := c.Conn.Close()
	c.locked(func() {
		if c.silence != nil {
			c.silence.Stop()
		}
	})
	c.release()
	return err
}

func (c *client) Reset() {
	tunnel.Reset(c.Conn)
	_ = c.Close()
}

// awaitAnswer notes that the client has said its piece, and the next word is the server's.
func (c *client) awaitAnswer() {
	c.locked(func() {
		if !c.raw {
			c.settled = time.Now().Add(moment)
		}
	})
}

// resume undoes awaitAnswer, for a further request or for raw bytes.
func (c *client) resume(raw bool) {
	c.locked(func() {
		if !c.raw {
			c.raw, c.settled = raw, time.Time{}
		}
	})
}

// sending reports whether a cut could lose something that the client sent. A
// client that has exited shows by its stream's end, and one that lives on by a pause.
func (c *client) sending(mayLive bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if mayLive && !c.reading.IsZero() && time.Since(c.reading) > moment {
		return false
	}
	return c.settled.IsZero() || time.Now().Before(c.settled)
}
