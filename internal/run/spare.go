package run

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/session"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace"
)

// keeper is the process that keeps one spare ready, and then carries its tunnel.
type keeper struct {
	*run
	slot *pool.Keeper
	spec provider.Spec
	pins pool.Pins
	// stream is the sandbox's first. Its guest has sent greeting, and waits for ours.
	stream   io.ReadWriteCloser
	greeting []byte
	// claimed means that the session is a run's now.
	claimed bool
}

// KeepSpare returns once the sandbox has been used and removed, or its time is
// up, and at once if there is such a spare already.
func (r Runner) KeepSpare(ctx context.Context, order SpareOrder) (err error) {
	k := &keeper{run: &run{homecoming: homecoming{Runner: r}, order: order, Request: Request{
		Config:   config.Config{Sandbox: order.Sandbox, UploadIgnorePatterns: order.Exclude},
		Checkout: workspace.At(order.Checkout, order.Checkout), Agent: order.Agent, NoApply: order.NoApply, SSHKeyFile: order.SSHKeyFile,
	}}}
	k.Config.Sandbox.Pull = provider.PullNever // a run has just used the image
	if k.slot, err = k.run.slot(order.Key).Hold(); errors.Is(err, fsutil.ErrLocked) {
		return nil
	}
	if err != nil {
		return err
	}
	defer k.slot.Close()
	k.session, err = r.Store.Begin(ctx, session.Record{
		Provider: order.Provider, Checkout: order.Checkout, Labels: order.Sandbox.Labels, Image: order.Sandbox.Image, Network: order.Sandbox.Network,
		Program: "(spare)", SpareUntil: time.Now().Add(order.Lasts).UTC(),
	})
	if err != nil {
		return err
	}
	signals := listen()
	defer signals.close()
	id := k.session.ID
	k.stopHeeding = signals.heed(func() bool { return r.Store.Condemned(id) })
	defer k.stopHeeding()
	err = signals.interrupt(ctx, 0, k.serve)
	return errors.Join(err, k.leave(ctx))
}

func (k *keeper) serve(ctx context.Context) error {
	if err := k.create(ctx); err != nil {
		return err
	}
	k.sweepInBackground(ctx) // which a run that claims a spare leaves out
	// The guest says no more until a run has greeted it, so until then this only watches for its end.
	toRun, ended := &lateWriter{}, make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = tunnel.Copy(toRun, k.stream)
	}()
	var conn net.Conn
	for conn == nil {
		// By the wall clock, since a timer stands still while the machine sleeps.
		left := k.session.SpareUntil.Sub(time.Now().Round(0))
		if left <= 0 {
			return nil
		}
		select {
		case conn = <-k.slot.Claims:
		case <-time.After(min(left, time.Second)):
		case <-ended:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := k.handOver(ctx, conn); !k.claimed {
		return err
	}
	toRun.Store(&conn)
	go func() {
		<-ended
		_ = conn.Close()
	}()
	_, _ = conn.Write(k.greeting) // a run that has gone ends the copy too
	_, _ = tunnel.Copy(k.stream, conn)
	return nil
}

// lateWriter fails until it has a connection.
type lateWriter struct{ atomic.Pointer[net.Conn] }

func (w *lateWriter) Write(p []byte) (int, error) {
	if conn := w.Load(); conn != nil {
		return (*conn).Write(p)
	}
	return 0, errors.New("the guest spoke out of turn")
}

func (k *keeper) create(ctx context.Context) (err error) {
	if _, k.spec, err = k.prepare(ctx, approach{k.order.Copied, k.order.Remote}); err != nil {
		return err
	}
	own, _ := fsutil.Resolve(k.session.Dir)
	k.pins = pool.Pin(k.spec.Mounts, own)
	if k.instance, err = k.Provider.Create(ctx, k.spec); err != nil {
		return err
	}
	if k.stream, err = k.Provider.Dial(ctx, k.spec.ID); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = k.stream.Close() })()
	k.greeting = make([]byte, tunnel.GreetingSize)
	_, err = io.ReadFull(k.stream, k.greeting)
	return err
}

// handOver checks the sandbox while the run looks at the checkout.
func (k *keeper) handOver(ctx context.Context, conn net.Conn) error {
	current := make(chan bool, 1)
	go func() { current <- k.Provider.Features().Pool.IsCurrent(ctx, k.spec, k.instance.Applied) }()
	_ = conn.SetDeadline(time.Now().Add(time.Minute)) // for a run that is stopped
	offer := pool.Offer{Instance: k.instance, Copied: k.order.Copied, Remote: k.order.Remote}
	if leased, ok := k.stream.(provider.Leased); ok {
		offer.Silence = leased.Silence()
	}
	fingerprint, err := pool.Negotiate(conn, offer)
	if err = errors.Join(err, conn.SetDeadline(time.Time{})); err != nil {
		return err
	}
	objection := ""
	switch replaced := k.pins.Replaced(); {
	case fingerprint != fingerprintOf(k.spec):
		objection = "the checkout needs other mounts now"
	case replaced != "":
		objection = replaced + " has been replaced"
	case !<-current:
		objection = "its image has changed"
	default:
		k.stopHeeding() // a kill is for the run from now on
		k.pins.Release()
		k.session.Release()
		k.claimed = true
	}
	return pool.Answer(conn, objection)
}

// leave keeps the files of a copy that a run has used, which are that run's to collect and remove.
func (k *keeper) leave(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), teardownTimeout)
	defer cancel()
	if k.slot.Close(); k.stream != nil {
		_ = k.stream.Close()
	}
	if k.claimed && k.order.Copied {
		return nil // its container ends with its stream
	}
	err := k.Provider.Destroy(ctx, k.session.ID)
	if k.awaitSweep(ctx); k.claimed || err != nil {
		return err
	}
	return k.session.Remove()
}
