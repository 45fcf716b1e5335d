//go:build linux

package main

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"
	"time"
)

// proxy stands between one run and the engine. It notes the stages of the
// start-up, and once armed, harms the next chunks that pass in either direction.
type proxy struct {
	plan
	timeline *timeline
	engine   string
	listener net.Listener
	// charges is the number of chunks still to be harmed.
	charges   atomic.Int64
	firstHarm atomic.Pointer[time.Time]
	disarmed  chan struct{}
}

// startProxy serves until ctx ends, since a spare outlasts its run.
func startProxy(ctx context.Context, p plan, line *timeline, socket, engine string) (*proxy, error) {
	network, address := "unix", socket
	if p.overTCP {
		network, address = "tcp", "127.0.0.1:0" // of our own network namespace
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	x := &proxy{plan: p, timeline: line, engine: engine, listener: listener, disarmed: make(chan struct{})}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go x.serve(ctx, client)
		}
	}()
	return x, nil
}

func (x *proxy) host() string {
	return x.listener.Addr().Network() + "://" + x.listener.Addr().String()
}

func (x *proxy) arm() {
	if x.fault == reset || x.fault == truncate {
		x.charges.Store(int64(x.severity))
	} else {
		x.charges.Store(1)
	}
}

// disarm also closes a connection that is stalled for ever.
func (x *proxy) disarm() {
	x.charges.Store(0)
	close(x.disarmed)
}

// harmedAt returns the zero time if no traffic was harmed.
func (x *proxy) harmedAt() time.Time {
	if at := x.firstHarm.Load(); at != nil {
		return *at
	}
	return time.Time{}
}

func (x *proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	engine, err := net.Dial("unix", x.engine)
	if err != nil {
		return
	}
	defer engine.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	watcher := &stageWatcher{timeline: x.timeline}
	// Each ends when the connections close.
	go func() {
		if !x.relay(engine, client, watcher.request) {
			hangUp()
		} else if socket, ok := engine.(*net.UnixConn); ok {
			_ = socket.CloseWrite()
		}
	}()
	go func() {
		x.relay(client, engine, watcher.response)
		hangUp()
	}()
	<-ctx.Done()
}

// relay reports whether it carried all that there was.
func (x *proxy) relay(to, from net.Conn, observe func([]byte)) bool {
	chunk := make([]byte, 32<<10)
	for {
		n, err := from.Read(chunk)
		if err != nil {
			return true
		}
		observe(chunk[:n])
		if x.takeCharge() && !x.harm(to, from, chunk[:n]) {
			return false
		}
		if _, err := to.Write(chunk[:n]); err != nil {
			return false
		}
	}
}

func (x *proxy) takeCharge() bool { return x.charges.Load() > 0 && x.charges.Add(-1) >= 0 }

// harm reports whether the connection goes on.
func (x *proxy) harm(to, from net.Conn, chunk []byte) bool {
	x.firstHarm.CompareAndSwap(nil, new(time.Now()))
	switch x.fault {
	case stall:
		time.Sleep(time.Duration(x.severity) * time.Second)
		return true
	case silence:
		<-x.disarmed
	case truncate:
		_, _ = to.Write(chunk[:int(x.fraction*float64(len(chunk)))])
	case reset:
		for _, conn := range []net.Conn{to, from} {
			if tcp, ok := conn.(*net.TCPConn); ok {
				_ = tcp.SetLinger(0)
			}
		}
	}
	return false
}

// stageWatcher notes when one connection creates or starts a container, or an exec in one.
type stageWatcher struct {
	timeline *timeline
	starting atomic.Bool
}

func (w *stageWatcher) request(chunk []byte) {
	target, isPost := bytes.CutPrefix(chunk, []byte("POST "))
	end := bytes.IndexAny(target, " ?")
	if !isPost || end < 0 {
		return
	}
	switch path := target[:end]; {
	case bytes.HasSuffix(path, []byte("/containers/create")), bytes.HasSuffix(path, []byte("/exec")):
		w.timeline.note(createSent)
	case bytes.HasSuffix(path, []byte("/start")):
		w.timeline.note(startSent)
		w.starting.Store(true)
	}
}

func (w *stageWatcher) response([]byte) {
	if w.starting.Swap(false) {
		w.timeline.note(startAnswered)
	}
}
