package signals

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"parallel-cc/internal/tunnel"
)

// Process gives access to the signals of this process. A program needs only one.
type Process struct{ stalled chan tunnel.Signal }

// NewProcess returns a Process. Signals keep their default effect until Listen is called.
func NewProcess() *Process { return &Process{stalled: make(chan tunnel.Signal, 1)} }

// Stalled receives a signal that the user had to repeat, if the work that it cancelled has still not returned a few
// seconds later. The program must then exit. That is as safe as `kill -9`, after which the next run cleans up.
func (p *Process) Stalled() <-chan tunnel.Signal { return p.stalled }

// Listen catches the signals that ask this process to end, until the source is closed.
func (p *Process) Listen() *Source {
	source := &Source{queue: make(chan os.Signal, queueSize), process: p, brokenPipe: make(chan os.Signal, 1)}
	signal.Notify(source.queue, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores it, and expects the program to survive a hang-up.
		signal.Notify(source.queue, syscall.SIGHUP)
	}
	// Catching SIGPIPE turns a closed stdout into a write error, so that the process can clean up before it ends.
	signal.Notify(source.brokenPipe, syscall.SIGPIPE)
	return source
}

// Interrupt runs work while listening for signals, as Source.Interrupt describes.
func (p *Process) Interrupt(ctx context.Context, work func(context.Context) error) error {
	source := p.Listen()
	defer source.Close()
	return source.Interrupt(ctx, work)
}

func (p *Process) reportStall(sig tunnel.Signal) {
	select {
	case p.stalled <- sig:
	default:
	}
}
