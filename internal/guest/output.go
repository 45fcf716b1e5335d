//go:build linux

package main

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"parallel-cc/internal/tunnel"
)

const (
	// lingerTime is how long leftover processes may hold a command's output
	// open. It is enough for the tee in `cmd > >(tee log)` to finish.
	lingerTime = 500 * time.Millisecond
	lingerTick = 20 * time.Millisecond
	// quietTime ends an output that something beyond our reach holds open.
	quietTime = 200 * time.Millisecond
)

// outputs carries a command's stdout and stderr to the host.
type outputs struct {
	pumps []*pump
	ended chan struct{}
}

// pump is one output, as the reader and writer of its own copy.
type pump struct {
	from     *os.File
	to       io.Writer
	sent     int64
	writing  atomic.Bool
	draining atomic.Bool
	cut      atomic.Bool
}

func (p *pump) Read(b []byte) (int, error) {
	if p.cut.Load() {
		return 0, io.EOF
	}
	if p.draining.Load() {
		_ = p.from.SetReadDeadline(time.Now().Add(quietTime))
	}
	return p.from.Read(b)
}

func (p *pump) Write(b []byte) (int, error) {
	p.writing.Store(true)
	defer p.writing.Store(false)
	return p.to.Write(b)
}

func startOutputs(call *tunnel.Call, files *commandFiles) *outputs {
	o := &outputs{ended: make(chan struct{})}
	var running sync.WaitGroup
	for i, from := range []*os.File{files.stdout, files.stderr} {
		if from == nil {
			continue
		}
		p := &pump{from: from, to: call.Pipes[i]}
		o.pumps = append(o.pumps, p)
		// Any error is an end: a terminal's is EIO, and a lost host is noticed elsewhere.
		running.Go(func() { p.sent, _ = tunnel.Copy(p, p) })
	}
	go func() {
		running.Wait()
		close(o.ended)
	}()
	return o
}

// linger waits for the outputs to end, for lingerTime at most. Time spent
// waiting for a slow reader does not count, or it would lose output.
func (o *outputs) linger() {
	ticker := time.NewTicker(lingerTick)
	defer ticker.Stop()
	for left := lingerTime; left > 0; {
		select {
		case <-o.ended:
			return
		case <-ticker.C:
			if !o.writing() {
				left -= lingerTick
			}
		}
	}
}

func (o *outputs) writing() bool {
	for _, p := range o.pumps {
		if p.writing.Load() {
			return true
		}
	}
	return false
}

// drain sends what is left once the writers are dead.
func (o *outputs) drain() tunnel.Done {
	for _, p := range o.pumps {
		p.draining.Store(true)
		_ = p.from.SetReadDeadline(time.Now().Add(quietTime))
	}
	return o.count()
}

// abandon stops sending. Writers that live on would block or die with no reader,
// so their output is discarded until they are gone.
func (o *outputs) abandon() (_ tunnel.Done, gone <-chan struct{}) {
	for _, p := range o.pumps {
		p.cut.Store(true)
		_ = p.from.SetReadDeadline(time.Now())
	}
	done, ended := o.count(), make(chan struct{})
	var readers sync.WaitGroup
	for _, p := range o.pumps {
		_ = p.from.SetReadDeadline(time.Time{})
		readers.Go(func() { _, _ = io.Copy(io.Discard, p.from) })
	}
	go func() {
		readers.Wait()
		close(ended)
	}()
	return done, ended
}

func (o *outputs) count() tunnel.Done {
	<-o.ended
	var done tunnel.Done
	for i, p := range o.pumps {
		done.Sent[i] = p.sent
	}
	return done
}
