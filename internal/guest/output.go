//go:build linux

package main

import (
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parallel-cc/internal/tunnel"
)

const (
	// outputGrace is how long background processes may hold a command's output open after
	// the command has ended. It is enough for the tee in `cmd > >(tee log)` to finish.
	outputGrace     = 500 * time.Millisecond
	outputGraceTick = 20 * time.Millisecond
	// drainTimeout is the silence that ends an output which is held open by a process that we cannot kill.
	drainTimeout = 200 * time.Millisecond
)

// commandOutputs copies a command's stdout, stderr and other outputs to the host.
type commandOutputs struct {
	copiers []*outputCopier
	// stdio holds the first of the copiers, whose pipes are those of the Exec call.
	stdio []*outputCopier
	// ended is closed when every copier has returned.
	ended chan struct{}
}

// outputCopier copies one output. It is both the reader and the writer of that
// copy, so that it can end the reading and can tell when the writing is blocked.
type outputCopier struct {
	file *os.File
	pipe io.Writer
	// sent may be read only after the copy has ended.
	sent int64
	// done is nil unless the pipe is that of a Descriptor call, which ends as soon as the copy does.
	done chan<- tunnel.Done

	writing  atomic.Bool
	draining atomic.Bool
	stopped  atomic.Bool
}

func (c *outputCopier) Read(p []byte) (int, error) {
	if c.stopped.Load() {
		return 0, io.EOF
	}
	if c.draining.Load() {
		_ = c.file.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	return c.file.Read(p)
}

func (c *outputCopier) Write(p []byte) (int, error) {
	c.writing.Store(true)
	defer c.writing.Store(false)
	return c.pipe.Write(p)
}

// run treats any error as the end of the output. A terminal ends with EIO, and handleControls notices a lost host.
func (c *outputCopier) run() {
	c.sent, _ = tunnel.Copy(c, c)
	if c.done != nil {
		c.done <- tunnel.Done{Sent: [2]int64{c.sent}}
	}
}

func startOutputs(call *tunnel.Call, files *commandFiles) *commandOutputs {
	copiers := []*outputCopier{{file: files.stdout, pipe: call.Output(0)}}
	if files.stderr != nil {
		copiers = append(copiers, &outputCopier{file: files.stderr, pipe: call.Output(1)})
	}
	stdio := slices.Clone(copiers)
	for _, d := range files.descriptors {
		if d.isOutput {
			copiers = append(copiers, &outputCopier{file: d.file, pipe: d.call.Pipes[0], done: d.done})
		}
	}
	return &commandOutputs{copiers: copiers, stdio: stdio, ended: startEach(copiers, (*outputCopier).run)}
}

// startEach calls run for each copier in a new goroutine. The channel is closed once all have returned.
func startEach(copiers []*outputCopier, run func(*outputCopier)) chan struct{} {
	var running sync.WaitGroup
	for _, copier := range copiers {
		running.Go(func() { run(copier) })
	}
	ended := make(chan struct{})
	go func() {
		running.Wait()
		close(ended)
	}()
	return ended
}

// waitBriefly waits up to outputGrace for the outputs to end. The time spent waiting
// for a slow reader on the host does not count, because that reader would lose output.
func (o *commandOutputs) waitBriefly() {
	ticker := time.NewTicker(outputGraceTick)
	defer ticker.Stop()
	remaining := outputGrace
	for remaining > 0 {
		select {
		case <-o.ended:
			return
		case <-ticker.C:
		}
		if !o.isWriting() {
			remaining -= outputGraceTick
		}
	}
}

func (o *commandOutputs) isWriting() bool {
	return slices.ContainsFunc(o.copiers, func(c *outputCopier) bool { return c.writing.Load() })
}

// drain sends the output that is left after the command's processes have been killed.
func (o *commandOutputs) drain() tunnel.Done {
	for _, c := range o.copiers {
		c.draining.Store(true)
		_ = c.file.SetReadDeadline(time.Now().Add(drainTimeout))
	}
	return o.wait()
}

// stop stops sending, even if there is more output.
func (o *commandOutputs) stop() tunnel.Done {
	for _, c := range o.copiers {
		c.stopped.Store(true)
		_ = c.file.SetReadDeadline(time.Now())
	}
	return o.wait()
}

// discard drops the output that arrives after stop, because background processes would block
// or die without a reader. The channel is closed once they have all closed their ends.
func (o *commandOutputs) discard() <-chan struct{} {
	return startEach(o.copiers, func(c *outputCopier) {
		_ = c.file.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, c.file)
	})
}

// wait waits for the copiers to end, and returns how much was sent of stdout and stderr.
func (o *commandOutputs) wait() tunnel.Done {
	<-o.ended
	var done tunnel.Done
	for i, c := range o.stdio {
		done.Sent[i] = c.sent
	}
	return done
}
