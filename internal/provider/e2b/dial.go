package e2b

import (
	"cmp"
	"context"
	"io"
	"net"
	"sync"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// loginScript runs its arguments with $0 as HOME, and with the PATH of a login shell, as E2B's SDK runs any command.
// To keep the profile's output out of the tunnel, it moves stdin and stdout to descriptors 8 and 7
// while the profile runs. A profile may use the lower descriptors itself.
const loginScript = `shell=sh; ! command -v bash >/dev/null || shell=bash
exec $shell -l -c 'HOME=$0; export HOME; exec "$@" <&8 >&7 7>&- 8<&-' "$0" "$@" 7>&1 8<&0 >/dev/null </dev/null`

// Dial implements provider.Provider. The sandbox's lease is renewed for as long as the stream is open.
func (p *Provider) Dial(ctx context.Context, id provider.ID) (io.ReadWriteCloser, error) {
	box, err := p.connect(ctx, id)
	if err != nil {
		return nil, err
	}
	spec := processSpec{user: box.user, command: relayCommand(p.options.Silence, box.keep), stdin: true}
	// A retry is safe, because a relay counts as a tunnel only once the host has greeted it.
	// The end of an abandoned relay therefore does not end the sandbox.
	relay, err := retryIfCut(ctx, func() (*process, error) { return box.daemon.start(ctx, spec) })
	if err != nil {
		return nil, p.preferNotFound(ctx, id, err)
	}

	// The goroutines end with streamCtx, which ends when the stream is closed or fails.
	streamCtx, end := context.WithCancelCause(context.WithoutCancel(ctx))
	stream := &tunnelStream{
		relay:   relay,
		input:   newInputQueue(p.options.Silence),
		silence: p.options.Silence,
		end:     end,
		ended:   streamCtx.Done(),
		cause:   func() error { return context.Cause(streamCtx) },
	}
	context.AfterFunc(streamCtx, relay.disconnect)
	go box.keepLeaseRenewed(streamCtx, p.options.Log)
	go stream.sendQueuedInput(streamCtx)
	return stream, nil
}

// relayCommand returns the command that starts the guest's init if necessary, and relays a tunnel to it.
func relayCommand(silence time.Duration, keep bool) []string {
	// The lease is what ends the sandbox, so the guest's own grace period only has to be long enough.
	const grace = "24h"
	command := []string{
		"/bin/sh", "-c", loginScript, provider.HomeDir,
		provider.GuestPath, "summon", remote.SocketName, silence.String(), grace,
	}
	if keep {
		command = append(command, "keep")
	}
	return command
}

// tunnelStream carries a tunnel over the stdin and stdout of a relay process.
type tunnelStream struct {
	relay   *process
	input   *inputQueue
	silence time.Duration
	// After a call to end, ended is closed and cause returns the reason. Before it, cause returns nil.
	end       context.CancelCauseFunc
	ended     <-chan struct{}
	cause     func() error
	closeOnce sync.Once
}

// Silence implements provider.Leased.
func (s *tunnelStream) Silence() time.Duration { return s.silence }

func (s *tunnelStream) Read(p []byte) (int, error) {
	n, err := s.relay.Read(p)
	if err != nil {
		return n, cmp.Or(s.cause(), err)
	}
	return n, nil
}

// Write returns once p is queued, and does not wait for it to be sent.
func (s *tunnelStream) Write(p []byte) (int, error) {
	written := s.input.add(p)
	for written < len(p) {
		select {
		case <-s.input.hasRoom:
			written += s.input.add(p[written:])
		case <-s.ended:
			return written, s.cause()
		}
	}
	return written, s.cause()
}

// sendQueuedInput sends the input to the relay, one request at a time, until the stream ends.
func (s *tunnelStream) sendQueuedInput(ctx context.Context) {
	for {
		select {
		case <-s.input.hasData:
		case <-s.ended:
			return
		}
		batch := s.input.take()
		if len(batch) == 0 {
			continue
		}
		began := time.Now()
		if err := s.relay.sendInput(ctx, batch); err != nil {
			// If the relay has ended, its last output and its own error are still on their way.
			_ = provider.Wait(ctx, 500*time.Millisecond)
			s.end(err)
		}
		s.input.adaptLimit(len(batch), time.Since(began))
	}
}

// Close also kills the relay, which would go on running after its stream has closed.
func (s *tunnelStream) Close() error {
	s.closeOnce.Do(func() {
		s.end(net.ErrClosed)
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		_ = s.relay.kill(ctx) // If this fails, the relay ends by itself once it has received nothing for a while.
	})
	return nil
}
