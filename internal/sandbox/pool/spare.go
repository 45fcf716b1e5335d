// Package pool hands a sandbox that has never been used from the process that
// keeps it ready to the run that claims it.
//
// The keeper listens on a socket, and accepts once, which makes a claim atomic.
// It offers its sandbox, the run says what it needs, and the keeper agrees or
// not. The connection then carries the sandbox's first tunnel, so the sandbox
// ends when either process does.
package pool

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// patience bounds a hand-over. It allows for a spare that is still starting, and so is still quicker than a new one.
const patience = 3 * time.Second

// Slot is the place of the one spare for some settings.
type Slot struct{ Dir, Key string }

const lockSuffix = ".lock"

func (s Slot) socketFile() string { return filepath.Join(s.Dir, s.Key) }

func (s Slot) lockFile() string { return s.socketFile() + lockSuffix }

// Offer describes a spare.
type Offer struct {
	Instance provider.Instance
	// Copied and Remote say how it is to get the checkout.
	Copied, Remote bool
	// Silence is that of its stream, if that is provider.Leased.
	Silence time.Duration
}

// Claim is a spare that is on offer to this process alone.
type Claim struct {
	Offer
	conn net.Conn
}

// Claim fails if the slot has no spare, or another run was quicker.
func (s Slot) Claim(ctx context.Context) (*Claim, error) {
	c := &Claim{}
	err := fsutil.WithSocket(s.Dir, s.Key, func(address *net.UnixAddr) (err error) {
		c.conn, err = (&net.Dialer{}).DialContext(ctx, "unix", address.Name)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, c.Close)()
	_ = c.conn.SetDeadline(time.Now().Add(patience))
	if c.Offer, err = tunnel.ReadFrame[Offer](c.conn, tunnel.MaxFrame); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Confirm says what the sandbox must have been made from. After a success, its session is free to take.
func (c *Claim) Confirm(fingerprint string) error {
	_ = c.conn.SetDeadline(time.Now().Add(patience))
	if err := tunnel.WriteFrame(c.conn, fingerprint, tunnel.MaxFrame); err != nil {
		return err
	}
	objection, err := tunnel.ReadFrame[string](c.conn, tunnel.MaxFrame)
	if err == nil && objection != "" {
		err = errors.New(objection)
	}
	return errors.Join(err, c.conn.SetDeadline(time.Time{}))
}

// Dial implements sandbox.Dialer, once.
func (c *Claim) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) {
	if c.Silence > 0 {
		return leased{c.conn, c.Silence}, nil
	}
	return c.conn, nil
}

type leased struct {
	net.Conn
	silence time.Duration
}

func (l leased) Silence() time.Duration { return l.silence }

// Close has the keeper remove the sandbox.
func (c *Claim) Close() { _ = c.conn.Close() }

// Keeper holds a slot.
type Keeper struct {
	listener *net.UnixListener
	vacate   func(forGood bool)
	// Claims receives the one connection that is accepted.
	Claims chan net.Conn
}

// Hold fails with fsutil.ErrLocked if the slot has a keeper. A run that comes from now on waits for its Offer.
func (s Slot) Hold() (*Keeper, error) {
	unlock, err := fsutil.TryLock(s.lockFile())
	if err != nil {
		return nil, err
	}
	socket := s.socketFile()
	_ = os.Remove(socket) // of a keeper that was killed
	k := &Keeper{Claims: make(chan net.Conn, 1)}
	err = fsutil.WithSocket(s.Dir, s.Key, func(address *net.UnixAddr) (err error) {
		k.listener, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		unlock()
		return nil, err
	}
	k.listener.SetUnlinkOnClose(false)
	var once sync.Once
	k.vacate = func(forGood bool) {
		once.Do(func() {
			if _, _ = os.Remove(socket), k.listener.Close(); forGood { // otherwise the next keeper is about to lock it
				_ = os.Remove(s.lockFile())
			}
			unlock()
		})
	}
	go func() { // ends with the listener
		if conn, err := k.listener.Accept(); err == nil {
			k.vacate(false)
			k.Claims <- conn
		}
	}()
	return k, nil
}

// Close makes room for another keeper.
func (k *Keeper) Close() { k.vacate(true) }

// Negotiate makes the offer, and returns the fingerprint that the run asks for.
func Negotiate(conn net.Conn, offer Offer) (fingerprint string, err error) {
	if err := tunnel.WriteFrame(conn, offer, tunnel.MaxFrame); err != nil {
		return "", err
	}
	return tunnel.ReadFrame[string](conn, tunnel.MaxFrame)
}

// Answer ends the negotiation. An empty objection agrees.
func Answer(conn net.Conn, objection string) error {
	return tunnel.WriteFrame(conn, objection, tunnel.MaxFrame)
}
