package pool

import (
	"net"
	"os"
	"sync"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/tunnel"
)

// Listener is a pool worker's hold on a slot.
type Listener struct {
	slot    Slot
	socket  *net.UnixListener
	unlock  func()
	release sync.Once
	claims  chan net.Conn
}

// Listen takes the slot, or fails with fsutil.ErrLocked if the slot has a worker. A run that connects from now on waits
// for the worker's Offer.
func (s Slot) Listen() (*Listener, error) {
	unlock, err := fsutil.TryLock(s.lockFile())
	if err != nil {
		return nil, err
	}
	_ = os.Remove(s.socketFile()) // A worker that was killed leaves its socket.
	l := &Listener{slot: s, unlock: unlock, claims: make(chan net.Conn, 1)}
	err = fsutil.WithSocket(s.Dir, s.Key, func(address *net.UnixAddr) (err error) {
		l.socket, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		unlock()
		return nil, err
	}
	l.socket.SetUnlinkOnClose(false)
	go l.acceptOne()
	return l, nil
}

// acceptOne returns after the first connection, or when the listener is closed.
func (l *Listener) acceptOne() {
	conn, err := l.socket.Accept()
	if err != nil {
		return
	}
	// The lock file stays, because the run that connected is about to start the next worker, which will lock it.
	l.release.Do(func() {
		l.closeSocket()
		l.unlock()
	})
	l.claims <- conn
}

// Claims receives the connection of the one run that claims the slot.
func (l *Listener) Claims() <-chan net.Conn { return l.claims }

// Close frees the slot, unless a claim has already done so.
func (l *Listener) Close() {
	l.release.Do(func() {
		l.closeSocket()
		_ = os.Remove(l.slot.lockFile())
		l.unlock()
	})
}

func (l *Listener) closeSocket() {
	_ = os.Remove(l.slot.socketFile())
	_ = l.socket.Close()
}

// Negotiate sends the offer to a run, and returns the fingerprint of the sandbox that the run needs. The worker must
// then call Answer.
func Negotiate(conn net.Conn, offer Offer) (fingerprint string, err error) {
	const timeout = time.Minute // The run may have been stopped.
	_ = conn.SetDeadline(time.Now().Add(timeout))
	if err := tunnel.WriteFrame(conn, offer, tunnel.MaxFrame); err != nil {
		return "", err
	}
	fingerprint, err = tunnel.ReadFrame[string](conn, tunnel.MaxFrame)
	if err != nil {
		return "", err
	}
	return fingerprint, conn.SetDeadline(time.Time{})
}

// Answer ends the negotiation. An empty objection gives the sandbox to the run.
func Answer(conn net.Conn, objection string) error {
	return tunnel.WriteFrame(conn, objection, tunnel.MaxFrame)
}
