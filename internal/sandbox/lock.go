package sandbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// waitNoticeDelay is how long a wait for another process stays silent. Most such waits last milliseconds.
const waitNoticeDelay = 3 * time.Second

// errLockTimeout is wrapped by the error of a wait that reached Manager.LockTimeout.
var errLockTimeout = errors.New("gave up waiting for another parallel-cc process")

// lockWaiter makes every wait for a lock visible and bounded. The holder of a lock may have been stopped, as by Ctrl-Z,
// and then keeps the lock indefinitely.
type lockWaiter struct {
	state   session.StateDir
	log     Log
	timeout time.Duration
}

func (m Manager) locks() lockWaiter {
	return lockWaiter{state: m.State, log: m.Log, timeout: m.LockTimeout}
}

// withoutWaiting returns the manager for cleaning up after other runs. It gives up on a lock quickly and silently,
// because the user is waiting for something else, and the next run tries again.
func (m Manager) withoutWaiting() Manager {
	m.LockTimeout = waitNoticeDelay / 3
	return m
}

// wait calls acquire, which blocks until it has a lock on resource or its context ends.
func (w lockWaiter) wait(ctx context.Context, resource string, acquire func(context.Context) error) error {
	notice := time.AfterFunc(waitNoticeDelay, func() {
		w.log.Infof("waiting for another parallel-cc process, which is using %s", resource)
	})
	defer notice.Stop()
	ctx, cancel := w.withTimeout(ctx, resource)
	defer cancel()
	return acquire(ctx)
}

// withTimeout returns the context for one wait for a resource that another process holds.
func (w lockWaiter) withTimeout(ctx context.Context, resource string) (context.Context, context.CancelFunc) {
	if w.timeout == 0 {
		return context.WithCancel(ctx)
	}
	cause := hint.With(fmt.Errorf("%w, which has been using %s for %s", errLockTimeout, resource, w.timeout),
		"if that process is suspended, resume it with `fg` in its terminal, or kill it")
	return context.WithTimeoutCause(ctx, w.timeout, cause)
}

// lockKept is session.Dir.LockKept, with the notice and the bound.
func (w lockWaiter) lockKept(ctx context.Context, id provider.ID) (unlock func(), err error) {
	err = w.wait(ctx, "sandbox "+id.Short(), func(ctx context.Context) (err error) {
		unlock, err = w.state.Session(id).LockKept(ctx)
		return err
	})
	return unlock, err
}

// lockHostDir waits for the exclusive right to apply changes to a checkout or a repository.
func (w lockWaiter) lockHostDir(ctx context.Context, dir string) (unlock func(), err error) {
	err = w.wait(ctx, dir, func(ctx context.Context) (err error) {
		unlock, err = fsutil.Lock(ctx, w.state.LockFile(dir))
		return err
	})
	return unlock, err
}

// beginSession is session.Index.Begin, which waits for a lock if the record has a name.
func (w lockWaiter) beginSession(ctx context.Context, record session.Record) (owned *session.Session, err error) {
	err = w.wait(ctx, "the list of sandbox names", func(ctx context.Context) (err error) {
		owned, err = w.state.Sessions().Begin(ctx, record)
		return err
	})
	return owned, err
}
