package pool

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// claimTimeout bounds each step of a claim. It allows for a warm sandbox that is still starting, since waiting for
// that sandbox is quicker than creating another.
const claimTimeout = 3 * time.Second

// Claim is a run's connection to a pool worker, whose offer no other run can get.
type Claim struct {
	Offer
	conn net.Conn
}

// Claim connects to the slot's worker, and reads its offer. It fails if the slot has no worker.
func (s Slot) Claim(ctx context.Context, hello Hello) (*Claim, error) {
	claim := &Claim{}
	err := fsutil.WithSocket(s.Dir, s.Key, func(address *net.UnixAddr) (err error) {
		claim.conn, err = (&net.Dialer{}).DialContext(ctx, "unix", address.Name)
		return err
	})
	if err != nil {
		return nil, err
	}
	stopWatching := context.AfterFunc(ctx, claim.Close)
	defer stopWatching()
	_ = claim.conn.SetDeadline(time.Now().Add(claimTimeout))
	_ = tunnel.WriteFrame(claim.conn, hello, tunnel.MaxFrame) // If the worker has gone, the read fails too.
	claim.Offer, err = tunnel.ReadFrame[Offer](claim.conn, tunnel.MaxFrame)
	if err != nil {
		claim.Close()
		return nil, err
	}
	return claim, nil
}

// Confirm sends the fingerprint of the sandbox that the run needs, and fails if the worker objects. After a success,
// the worker has released the sandbox's session for the run to adopt.
func (c *Claim) Confirm(fingerprint string) error {
	_ = c.conn.SetDeadline(time.Now().Add(claimTimeout))
	if err := tunnel.WriteFrame(c.conn, fingerprint, tunnel.MaxFrame); err != nil {
		return err
	}
	return c.readAnswer()
}

func (c *Claim) readAnswer() error {
	_ = c.conn.SetDeadline(time.Now().Add(claimTimeout))
	objection, err := tunnel.ReadFrame[string](c.conn, tunnel.MaxFrame)
	if err != nil {
		return err
	}
	if objection != "" {
		return errors.New(objection)
	}
	return c.conn.SetDeadline(time.Time{})
}

// Dial returns the sandbox's first stream, unless the worker finds that its image has changed. The engine is slow to
// tell, so the run prepares its workspace meanwhile. Dial may be called once, after Confirm.
func (c *Claim) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) {
	if err := c.readAnswer(); err != nil {
		return nil, err
	}
	if c.Silence > 0 {
		return leasedConn{Conn: c.conn, silence: c.Silence}, nil
	}
	return c.conn, nil
}

// Close ends the connection, which makes the worker remove the sandbox.
func (c *Claim) Close() { _ = c.conn.Close() }

// leasedConn implements provider.Leased on behalf of the stream that the worker relays.
type leasedConn struct {
	net.Conn
	silence time.Duration
}

func (c leasedConn) Silence() time.Duration { return c.silence }
