package e2b

import (
	"cmp"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"parallel-cc/internal/provider"
)

const socketName = "parallel-cc"

// summon runs the guest with the PATH of a login, as E2B's SDK does any command,
// and keeps what a profile prints out of the tunnel. A profile may use the lowest descriptors itself.
const summon = `shell=sh; ! command -v bash >/dev/null || shell=bash
exec $shell -l -c 'HOME=$0; export HOME; exec "$@" <&8 >&7 7>&- 8<&-' "$0" "$@" 7>&1 8<&0 >/dev/null </dev/null`

// Dial implements provider.Provider. The sandbox's lease is renewed for as long as the stream is open.
func (p *Provider) Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error) {
	m, err := p.reach(ctx, id)
	if err != nil {
		return nil, err
	}
	// The lease is what ends the sandbox, so its guest may linger for as long as it likes.
	command := []string{"/bin/sh", "-c", summon, provider.HomeDir, provider.GuestPath, "summon", socketName, p.options.Silence.String(), "24h"}
	if m.keep {
		command = append(command, "keep")
	}
	// A relay that we have not greeted is no tunnel, so its end does not end the sandbox.
	relay, err := despiteCuts(func() (*process, error) { return m.start(ctx, m.user, true, command) })
	if err != nil {
		return nil, p.unlessGone(ctx, id, err)
	}
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	l := &link{process: relay, silence: p.options.Silence, end: end, ended: life.Done(), cause: func() error { return context.Cause(life) }, due: make(chan struct{}, 1), sent: make(chan struct{}, 1), piece: 4 * minPiece}
	context.AfterFunc(life, relay.drop)
	go m.holdLease(life, p.options.Log)
	go l.deliver(life)
	return l, nil
}

// The bounds of one request's input.
const minPiece, maxPiece = 16 << 10, 1 << 20

// link is a tunnel's stream. Each piece of input is a request of its own, and the
// next may not overtake it, so all that is written meanwhile goes together.
type link struct {
	*process
	silence time.Duration
	end     context.CancelCauseFunc
	ended   <-chan struct{}
	cause   func() error
	closing sync.Once
	// due receives when there is input, and sent when there is room.
	due, sent chan struct{}
	mu        sync.Mutex
	pending   []byte
	// piece bounds pending. The daemon passes nothing on before a request is
	// whole, so on a slow uplink a large one would be taken for silence.
	piece int
}

// Silence implements provider.Leased.
func (l *link) Silence() time.Duration { return l.silence }

func (l *link) Read(p []byte) (int, error) {
	n, err := l.process.Read(p)
	if err != nil {
		err = cmp.Or(l.cause(), err)
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	for written := 0; ; {
		l.mu.Lock()
		n := min(len(p)-written, max(0, l.piece-len(l.pending)))
		l.pending = append(l.pending, p[written:written+n]...)
		l.mu.Unlock()
		nudge(l.due)
		if written += n; written == len(p) {
			return written, l.cause()
		}
		select {
		case <-l.sent:
		case <-l.ended:
			return written, l.cause()
		}
	}
}

func nudge(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *link) deliver(ctx context.Context) {
	for {
		select {
		case <-l.due:
		case <-l.ended:
			return
		}
		l.mu.Lock()
		data := l.pending
		l.pending = nil
		l.mu.Unlock()
		if nudge(l.sent); len(data) == 0 {
			continue
		}
		began := time.Now()
		if err := l.send(ctx, data); err != nil {
			_ = provider.Wait(ctx, 500*time.Millisecond) // a process that has ended has its last words on the way
			l.end(err)
		}
		l.pace(len(data), time.Since(began))
	}
}

// pace keeps a request to about a tenth of the silence that either side bears.
func (l *link) pace(size int, took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch aim := l.silence / 10; {
	case took > aim:
		l.piece = max(l.piece/2, minPiece)
	case took < aim/2 && size >= l.piece/2:
		l.piece = min(l.piece*2, maxPiece)
	}
}

// Close also ends the relay, which the end of its stream would leave running.
func (l *link) Close() error {
	l.closing.Do(func() {
		l.end(net.ErrClosed)
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		l.kill(ctx)
	})
	return nil
}
