package pool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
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
	conn *net.UnixConn
	// checkImage reads the worker's second answer, once.
	checkImage func() error
}

// Claim connects to the slot's worker, and reads its offer. It fails if the slot has no worker.
func (s Slot) Claim(ctx context.Context, hello Hello) (*Claim, error) {
	claim := &Claim{}
	claim.checkImage = sync.OnceValue(claim.readAnswer)
	err := fsutil.WithSocket(s.Dir, s.Key, func(address *net.UnixAddr) (err error) {
		claim.conn, err = net.DialUnix("unix", nil, address)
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

// Dial returns the sandbox's first stream. It may be called once, after Confirm. The caller may prepare the sandbox,
// but must call Verify before it runs a command.
func (c *Claim) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) {
	if c.PassesSocket {
		return c.receiveSocket()
	}
	if err := c.checkImage(); err != nil { // The relay begins after that answer.
		return nil, err
	}
	relayed := greetedConn{Conn: c.conn, reader: io.MultiReader(bytes.NewReader(c.Greeting), c.conn)}
	if c.Silence > 0 {
		return leasedConn{Conn: relayed, silence: c.Silence}, nil
	}
	return relayed, nil
}

func (c *Claim) receiveSocket() (io.ReadWriteCloser, error) {
	_ = c.conn.SetDeadline(time.Now().Add(claimTimeout))
	file, err := tunnel.ReceiveFile(c.conn)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	socket, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	greeted := greetedConn{Conn: socket, reader: io.MultiReader(bytes.NewReader(c.Greeting), socket)}
	passed := &passedSocket{greetedConn: greeted, MessageWriter: socket.(*net.UnixConn)}
	go func() { // This goroutine ends with the connection to the worker.
		if c.checkImage() == nil {
			_, err := io.Copy(io.Discard, c.conn)
			passed.workerEnded.Store(err == nil)
		}
		_ = socket.Close()
	}()
	return passed, nil
}

// Verify fails if the worker finds that the sandbox's image has changed. The engine is slow to tell, so call it last.
func (c *Claim) Verify() error { return c.checkImage() }

// Close ends the connection, which makes the worker remove the sandbox.
func (c *Claim) Close() { _ = c.conn.Close() }

// greetedConn is a stream that starts with the greeting which the worker has read from it.
type greetedConn struct {
	net.Conn
	reader io.Reader
}

func (c greetedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// passedSocket is a stream that leads straight to the guest, and so can carry descriptors.
type passedSocket struct {
	greetedConn
	tunnel.MessageWriter
	// workerEnded is set before the socket is closed for that reason.
	workerEnded atomic.Bool
}

func (s *passedSocket) Read(p []byte) (int, error) {
	n, err := s.greetedConn.Read(p)
	if err != nil && s.workerEnded.Load() {
		return n, errors.New("the background process that held this warm sandbox has ended")
	}
	return n, err
}

// leasedConn implements provider.Leased on behalf of the stream that the worker relays.
type leasedConn struct {
	net.Conn
	silence time.Duration
}

func (c leasedConn) Silence() time.Duration { return c.silence }
