//go:build linux

package main

import (
	"context"
	"net"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"
)

// engineProxy relays the connections between one trial and the engine. It records the stages of start-up. Once it is
// armed, it applies the trial's fault to the next chunks of data that pass in either direction.
type engineProxy struct {
	plan         plan
	timeline     *timeline
	engineSocket string
	listener     net.Listener
	// faultsLeft is the number of chunks that the fault is still to be applied to.
	faultsLeft atomic.Int64
	firstFault atomic.Pointer[time.Time]
	disarmed   chan struct{}
}

// startEngineProxy starts a proxy that serves until ctx ends. It has to outlive its trial, because a warm sandbox does.
// If it listens on a Unix socket, that is in socketDir.
func startEngineProxy(
	ctx context.Context, p plan, timeline *timeline, socketDir, engineSocket string,
) (*engineProxy, error) {
	listener, err := listenForTrial(p, socketDir)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	proxy := &engineProxy{
		plan:         p,
		timeline:     timeline,
		engineSocket: engineSocket,
		listener:     listener,
		disarmed:     make(chan struct{}),
	}
	go proxy.accept(ctx)
	return proxy, nil
}

func listenForTrial(p plan, socketDir string) (net.Listener, error) {
	if p.proxyOverTCP {
		// The soak has its own network namespace, so no other user can reach the engine through this port.
		return net.Listen("tcp", "127.0.0.1:0")
	}
	return net.Listen("unix", filepath.Join(socketDir, strconv.Itoa(p.number)))
}

// dockerHost returns the proxy's address as a value for DOCKER_HOST.
func (p *engineProxy) dockerHost() string {
	address := p.listener.Addr()
	return address.Network() + "://" + address.String()
}

// arm turns the fault on. A stall affects one chunk. A reset or a truncation affects as many as the plan's severity.
func (p *engineProxy) arm() {
	chunks := 1
	if p.plan.fault == faultReset || p.plan.fault == faultTruncate {
		chunks = p.plan.severity
	}
	p.faultsLeft.Store(int64(chunks))
}

// disarm turns the fault off, and closes a connection that is in an endless stall. It must be called only once.
func (p *engineProxy) disarm() {
	p.faultsLeft.Store(0)
	close(p.disarmed)
}

// firstFaultTime returns when the fault first affected any traffic, or the zero time if it never did.
func (p *engineProxy) firstFaultTime() time.Time {
	if at := p.firstFault.Load(); at != nil {
		return *at
	}
	return time.Time{}
}

// accept serves connections until the listener is closed.
func (p *engineProxy) accept(ctx context.Context) {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		go p.serve(ctx, client)
	}
}

// serve relays one connection until the engine closes it, the fault breaks it, or ctx ends.
func (p *engineProxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	engine, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: p.engineSocket})
	if err != nil {
		return
	}
	defer engine.Close()
	ctx, disconnect := context.WithCancel(ctx)
	defer disconnect()
	stages := &stageRecorder{timeline: p.timeline}

	// Both goroutines end when the connections are closed.
	go func() {
		if !p.relay(engine, client, stages.observeRequest) {
			disconnect()
			return
		}
		// The client may only have closed its stdin, and still be reading the command's output.
		_ = engine.CloseWrite()
	}()
	go func() {
		p.relay(client, engine, stages.observeResponse)
		disconnect()
	}()
	<-ctx.Done()
}

// relay copies from src to dst, and shows each chunk to observe first. It returns true if it copied until src ended,
// and false if the fault or a failed write stopped it.
func (p *engineProxy) relay(dst, src net.Conn, observe func([]byte)) bool {
	buffer := make([]byte, 32<<10)
	for {
		n, err := src.Read(buffer)
		if err != nil {
			return true
		}
		chunk := buffer[:n]
		observe(chunk)
		if p.claimFault() {
			survives := p.applyFault(dst, src, chunk)
			if !survives {
				return false
			}
		}
		if _, err := dst.Write(chunk); err != nil {
			return false
		}
	}
}

// claimFault reports whether the fault applies to the caller's chunk, and if so counts that chunk.
func (p *engineProxy) claimFault() bool {
	if p.faultsLeft.Load() <= 0 {
		return false
	}
	// Another connection may have claimed the last one since the load.
	return p.faultsLeft.Add(-1) >= 0
}

// applyFault applies the fault to one chunk, and reports whether the connection survives it.
func (p *engineProxy) applyFault(dst, src net.Conn, chunk []byte) bool {
	p.firstFault.CompareAndSwap(nil, new(time.Now()))
	switch p.plan.fault {
	case faultStall:
		time.Sleep(time.Duration(p.plan.severity) * time.Second)
		return true
	case faultEndlessStall:
		<-p.disarmed
	case faultTruncate:
		kept := int(p.plan.fraction * float64(len(chunk)))
		_, _ = dst.Write(chunk[:kept])
	case faultReset:
		resetOnClose(dst)
		resetOnClose(src)
	}
	return false
}

// resetOnClose makes a TCP connection send a reset when it is closed. A Unix socket has no such thing.
func resetOnClose(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
}
