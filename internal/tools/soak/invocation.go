//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

// invocation is one start of the program that runs jobs.
type invocation struct {
	args []string
	jobs []job
	// detaches means that it lasts until its background process has ended too.
	detaches bool
	// exposed means that the run's fault can reach it.
	exposed bool

	process        *os.Process
	stdout, stderr *stream
	// ended is closed once the rest is set.
	ended  chan struct{}
	status syscall.WaitStatus
	hung   bool
}

// start returns once the program has been launched.
func (t *trial) start(ctx context.Context, in *invocation) (err error) {
	t.rig.engine.await()
	if in.stdout, err = newStream(); err != nil {
		return err
	}
	if in.stderr, err = newStream(); err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, t.rig.patience)
	command := t.rig.command(limited, t.place, t.rig.program, in.args...)
	command.Stdout, command.Stderr = in.stdout.writer, in.stderr.writer
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(command.Start(), in.stdout.writer.Close(), in.stderr.writer.Close()); err != nil {
		cancel()
		return err
	}
	in.process = command.Process
	in.ended = make(chan struct{})
	go func() { // ends within the patience
		defer close(in.ended)
		defer cancel()
		_ = command.Wait() // the status is judged later
		in.status, _ = command.ProcessState.Sys().(syscall.WaitStatus)
		in.awaitStreams(limited)
		if in.detaches {
			eventually(limited, t.rig.patience, func() bool { return len(t.background()) == 0 })
		}
		in.hung = errors.Is(limited.Err(), context.DeadlineExceeded)
		t.tell(fmt.Sprintf("$ %s: %s\n%s", in, describe(in.status), &in.stderr.text))
	}()
	return nil
}

// complete runs an invocation that no fault is aimed at.
func (t *trial) complete(ctx context.Context, in *invocation) error {
	if err := t.start(ctx, in); err != nil {
		return err
	}
	<-in.ended
	return context.Cause(ctx)
}

func (in *invocation) awaitStreams(ctx context.Context) {
	for _, s := range []*stream{in.stdout, in.stderr} {
		select {
		case <-s.ended:
		case <-ctx.Done(): // a pipe that stays open would hang a shell too
		}
		s.close()
	}
}

// endsWithin waits no longer than limit.
func (in *invocation) endsWithin(limit time.Duration) bool {
	select {
	case <-in.ended:
		return true
	case <-time.After(limit):
		return false
	}
}

// code is the exit status as a shell gives it.
func (in *invocation) code() int {
	if in.status.Signaled() {
		return 128 + int(in.status.Signal())
	}
	return in.status.ExitStatus()
}

func (in *invocation) String() string {
	words := slices.Clone(in.args[:2])
	for _, j := range in.jobs {
		words = append(words, j.name)
	}
	return fmt.Sprint(words)
}

func describe(status syscall.WaitStatus) string {
	if status.Signaled() {
		return status.Signal().String()
	}
	return fmt.Sprint("exit ", status.ExitStatus())
}
