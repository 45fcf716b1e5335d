package proxy

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"parallel-cc/internal/tunnel"
)

// flushDelay is how long a client's data may take to leave the buffers of the proxy and of the guest.
const flushDelay = 250 * time.Millisecond

// clientConn is a connection from the sandbox. It tracks whether everything that the client sent
// has been forwarded, and it ends a half-closed connection whose server stays silent.
type clientConn struct {
	net.Conn
	// cancel ends all work for the connection.
	cancel context.CancelFunc
	// onClose is called by every Close.
	onClose          func()
	halfCloseTimeout time.Duration

	mu sync.Mutex
	// raw is set once the connection carries raw bytes. Each byte that is read is then forwarded before the next Read.
	raw bool
	// flushedAt is the time from which the proxy holds none of the client's data.
	// It is zero while more data may need forwarding.
	flushedAt time.Time
	// readStartedAt is when the Read in progress began. It is zero between reads.
	readStartedAt time.Time
	writing       bool
	// halfCloseTimer starts when the client half-closes, and restarts after each write to the client.
	halfCloseTimer *time.Timer
}

func (c *clientConn) Read(p []byte) (int, error) {
	c.beginRead()
	n, err := c.Conn.Read(p)
	c.endRead(err)
	return n, err
}

func (c *clientConn) beginRead() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readStartedAt = time.Now()
}

func (c *clientConn) endRead(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readStartedAt = time.Time{}
	// A timeout is not the end of the stream, because the HTTP server interrupts its own reads with a deadline.
	if err == nil || isTimeout(err) {
		return
	}
	if c.raw {
		c.flushedAt = time.Now()
	}
	if c.halfCloseTimer == nil {
		c.halfCloseTimer = time.AfterFunc(c.halfCloseTimeout, c.cancelUnlessWriting)
	}
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}

func (c *clientConn) Write(p []byte) (int, error) {
	c.beginWrite()
	defer c.endWrite()
	return c.Conn.Write(p)
}

func (c *clientConn) beginWrite() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing = true
}

func (c *clientConn) endWrite() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.writing = false
	if c.halfCloseTimer != nil {
		c.halfCloseTimer.Reset(c.halfCloseTimeout)
	}
}

// cancelUnlessWriting runs when the half-close timer fires.
// A blocked write means that the client is slow to read, and not that the server is silent.
func (c *clientConn) cancelUnlessWriting() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.writing {
		c.cancel()
	}
}

// CloseWrite half-closes the connection.
func (c *clientConn) CloseWrite() error { return tunnel.CloseWrite(c.Conn) }

func (c *clientConn) Close() error {
	err := c.Conn.Close()
	c.stopHalfCloseTimer()
	c.onClose()
	return err
}

func (c *clientConn) stopHalfCloseTimer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.halfCloseTimer != nil {
		c.halfCloseTimer.Stop()
	}
}

// Reset aborts the connection, so that the client sees an error and not the end of the stream.
func (c *clientConn) Reset() {
	tunnel.Reset(c.Conn)
	_ = c.Close()
}

// markRequestSent records that the client has sent a whole request and is waiting for the server.
func (c *clientConn) markRequestSent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.raw {
		c.flushedAt = time.Now().Add(flushDelay)
	}
}

// markResponseSent records that the client may send another request.
func (c *clientConn) markResponseSent() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.raw {
		c.flushedAt = time.Time{}
	}
}

// markRaw records that the connection carries raw bytes from now on.
func (c *clientConn) markRaw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.raw {
		c.raw = true
		c.flushedAt = time.Time{}
	}
}

// isSending reports whether ending the connection now could lose data that the client sent. A client that
// has exited is done at the end of its stream. A client that may still be running is done once it pauses.
func (c *clientConn) isSending(state ClientState) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isPaused := !c.readStartedAt.IsZero() && time.Since(c.readStartedAt) > flushDelay
	if state == ClientsMayBeRunning && isPaused {
		return false
	}
	return c.flushedAt.IsZero() || time.Now().Before(c.flushedAt)
}

// join copies raw bytes between the client and origin until both directions have ended or ctx ends.
// stream is the client's connection, preceded by any bytes that were read ahead.
func (c *clientConn) join(ctx context.Context, stream, origin net.Conn) {
	stop := context.AfterFunc(ctx, func() { _ = origin.Close() })
	defer stop()
	c.markRaw()
	tunnel.Join(stream, origin)
}
