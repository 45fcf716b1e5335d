package pool

import (
	"net"
	"os"
	"sync"

	"parallel-cc/internal/fsutil"
)

// Listener is a pool worker's hold on a slot.
type Listener struct {
	slot   Slot
	socket *net.UnixListener
	unlock func()
	runs   chan Run
	// closed is closed by the first call of Close.
	closed    chan struct{}
	closeOnce sync.Once
}

// Listen takes the slot, or fails with fsutil.ErrLocked if the slot has a worker. A run that connects from now on waits
// for the worker's Offer.
func (s Slot) Listen() (*Listener, error) {
	unlock, err := fsutil.TryLock(s.lockFile())
	if err != nil {
		return nil, err
	}
	_ = os.Remove(s.socketFile()) // A worker that was killed leaves its socket.
	l := &Listener{slot: s, unlock: unlock, runs: make(chan Run), closed: make(chan struct{})}
	err = fsutil.WithSocket(s.Dir, s.Key, func(address *net.UnixAddr) (err error) {
		l.socket, err = net.ListenUnix("unix", address)
		return err
	})
	if err != nil {
		unlock()
		return nil, err
	}
	l.socket.SetUnlinkOnClose(false)
	go l.accept()
	return l, nil
}

// accept returns when the listener is closed.
func (l *Listener) accept() {
	defer l.Close()
	for {
		conn, err := l.socket.AcceptUnix()
		if err != nil {
			return
		}
		go l.deliver(conn) // It ends within runTimeout, or when the listener is closed.
	}
}

func (l *Listener) deliver(conn *net.UnixConn) {
	hello, err := readFromRun[Hello](conn)
	if err != nil {
		_ = conn.Close()
		return
	}
	select {
	case l.runs <- Run{UnixConn: conn, Hello: hello}:
	case <-l.closed:
		_ = conn.Close()
	}
}

// Runs receives each run that connects.
func (l *Listener) Runs() <-chan Run { return l.runs }

// Closed returns a channel that is closed once no further run can connect.
func (l *Listener) Closed() <-chan struct{} { return l.closed }

// Close frees the slot for another worker. It is safe for concurrent use, and later calls do nothing.
func (l *Listener) Close() {
	l.closeOnce.Do(func() {
		_ = os.Remove(l.slot.socketFile())
		_ = l.socket.Close()
		_ = os.Remove(l.slot.lockFile())
		l.unlock()
		close(l.closed)
	})
}
