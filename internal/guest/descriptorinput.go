//go:build linux

package main

import (
	"io"
	"time"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// The kernel has no event for a pipe that has become empty, so it is checked at growing intervals.
const (
	minDrainInterval = 100 * time.Microsecond
	maxDrainInterval = 20 * time.Millisecond
)

// inputCopier copies the data of a Descriptor call to the command, as tunnel.Descriptor describes.
type inputCopier struct {
	*descriptor
	// commandEnded is closed when the copying must stop.
	commandEnded chan struct{}
	// finished is closed when run has returned.
	finished chan struct{}
}

func startInput(d *descriptor) *inputCopier {
	c := &inputCopier{descriptor: d, commandEnded: make(chan struct{}), finished: make(chan struct{})}
	go c.run()
	return c
}

func (c *inputCopier) run() {
	defer close(c.finished)
	written := c.copy()
	unread, _ := c.pipeState()
	_ = c.file.Close()
	if consumed := written - unread; consumed > 0 {
		_ = c.call.SendEvent(tunnel.Event{Consumed: consumed})
	}
	c.done <- tunnel.Done{}
}

// copy returns how many bytes it has written. Any error ends it, because a command need not read all its input.
func (c *inputCopier) copy() int64 {
	const firstChunkSize = 64 << 10
	source := c.call.Pipes[0]
	chunk := make([]byte, firstChunkSize)
	n, err := io.ReadAtLeast(source, chunk, 1)
	if err != nil {
		return 0
	}
	first, err := c.file.Write(chunk[:n])
	if err != nil || !c.waitUntilDrained() {
		return int64(first)
	}
	_ = c.call.SendEvent(tunnel.Event{Drained: true})
	rest, _ := tunnel.Copy(c.file, source)
	// Our end stays open until then, because a closed one cannot tell how much was left unread.
	c.waitUntilDrained()
	return int64(first) + rest
}

// waitUntilDrained reports whether the command has read everything, and did not end or close the pipe before that.
func (c *inputCopier) waitUntilDrained() bool {
	for interval := minDrainInterval; ; interval = min(2*interval, maxDrainInterval) {
		unread, hasReader := c.pipeState()
		if !hasReader {
			return false
		}
		if unread == 0 {
			return true
		}
		select {
		case <-c.commandEnded:
			return false
		case <-time.After(interval):
		}
	}
}

// pipeState returns the number of bytes in the pipe, and whether any process could still read them.
func (c *inputCopier) pipeState() (unread int64, hasReader bool) {
	_ = withFD(c.file, func(fd int) error {
		poll := []unix.PollFd{{Fd: int32(fd)}}
		_, _ = unix.Poll(poll, 0)
		hasReader = poll[0].Revents&unix.POLLERR == 0
		count, err := unix.IoctlGetUint32(fd, unix.TIOCINQ)
		unread = int64(count)
		return err
	})
	return unread, hasReader
}

// stop ends the copying, and waits until the host has been told how much the command has read.
func (c *inputCopier) stop() {
	close(c.commandEnded)
	_ = c.call.Pipes[0].SetReadDeadline(time.Now())
	_ = c.file.SetWriteDeadline(time.Now())
	<-c.finished
}
