package kube

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"parallel-cc/internal/provider"
)

// Dial implements provider.Provider. It is over pods/exec, since the node
// writes all that a pod's own stdout carries to its logs.
func (p *Provider) Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error) {
	c, err := p.reach(id)
	if err != nil {
		return nil, err
	}
	before, err := c.pod(ctx, podName(id))
	if err != nil {
		return nil, err
	}
	if before.isOver() {
		return nil, fmt.Errorf("%w: %w", provider.ErrNotFound, before.whyOver())
	}
	s, err := c.exec(ctx, podName(id), []string{provider.GuestPath, "relay", socketName, p.options.Silence.String()})
	if err != nil {
		return nil, err
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	l := &link{stream: s, silence: p.options.Silence, stop: stop, watched: make(chan struct{})}
	l.conclude = sync.OnceFunc(func() {
		const statusDelay = 2500 * time.Millisecond // a node looks at its containers once a second
		time.AfterFunc(statusDelay, stop)
		<-l.watched
	})
	go l.watch(watching, c, before)
	return l, nil
}

// link is a tunnel's stream, which ends with the reason that its pod gives.
type link struct {
	*stream
	silence time.Duration
	stop    func()
	// conclude waits a little for the cause, which is set once watched is closed.
	conclude func()
	watched  chan struct{}
	cause    error
}

// watch ends the tunnel as soon as the pod is told to go, while there is time to fetch its files.
func (l *link) watch(ctx context.Context, c *cluster, before *pod) {
	defer close(l.watched)
	isLast := before.whyOver() != nil // this is the tunnel that fetches them
	for l.cause == nil && ctx.Err() == nil {
		following, stop := ctx, func() {}
		if left := before.timeLeft(); left > 0 {
			following, stop = context.WithTimeout(ctx, min(left, time.Hour))
		}
		err := c.follow(following, before.Metadata.Name, func(now *pod) bool {
			if now.isOver() || !isLast {
				l.cause = now.whyOver()
			}
			if l.cause == nil {
				l.cause = now.whyCrashed(before.container().RestartCount)
			}
			return l.cause != nil
		})
		if err != nil && following.Err() == nil {
			_ = provider.Wait(ctx, 5*time.Second) // the tunnel does not depend on it
		}
		stop()
	}
	if l.cause != nil {
		_ = l.stream.Close()
	}
}

// Silence implements provider.Leased.
func (l *link) Silence() time.Duration { return l.silence }

func (l *link) Read(p []byte) (int, error) {
	n, err := l.stream.Read(p)
	return n, l.explain(err)
}

func (l *link) Write(p []byte) (int, error) {
	n, err := l.stream.Write(p)
	return n, l.explain(err)
}

func (l *link) explain(err error) error {
	if err == nil {
		return nil
	}
	if l.conclude(); l.cause != nil {
		return l.cause
	}
	return err
}

func (l *link) Close() error {
	l.stop()
	return l.stream.Close()
}
