//go:build linux

package main

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

// proxy stands between one run and the engine. Once armed, it harms the next
// chunks that pass, in either direction.
type proxy struct {
	plan
	engine   string
	listener net.Listener
	// charges is the number of chunks still to be harmed.
	charges atomic.Int64
	harmed  atomic.Bool
}

// startProxy serves until ctx ends.
func startProxy(ctx context.Context, p plan, socket, engine string) (*proxy, error) {
	network, address := "unix", socket
	if p.overTCP {
		network, address = "tcp", "127.0.0.1:0" // of our own network namespace
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	x := &proxy{plan: p, engine: engine, listener: listener}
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

func (x *proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	engine, err := net.Dial("unix", x.engine)
	if err != nil {
		return
	}
	defer engine.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// Each ends when the connections close.
	go func() {
		if !x.relay(ctx, engine, client) {
			hangUp()
		} else if socket, ok := engine.(*net.UnixConn); ok {
			_ = socket.CloseWrite()
		}
	}()
	go func() {
		x.relay(ctx, client, engine)
		hangUp()
	}()
	<-ctx.Done()
}

// relay reports whether it carried all that there was.
func (x *proxy) relay(ctx context.Context, to, from net.Conn) bool {
	chunk := make([]byte, 32<<10)
	for {
		n, err := from.Read(chunk)
		if err != nil {
			return true
		}
		if x.takeCharge() && !x.harm(ctx, to, from, chunk[:n]) {
			return false
		}
		if _, err := to.Write(chunk[:n]); err != nil {
			return false
		}
	}
}

func (x *proxy) takeCharge() bool { return x.charges.Load() > 0 && x.charges.Add(-1) >= 0 }

// harm reports whether the connection goes on.
func (x *proxy) harm(ctx context.Context, to, from net.Conn, chunk []byte) bool {
	x.harmed.Store(true)
	switch x.fault {
	case stall:
		time.Sleep(time.Duration(x.severity) * time.Second)
		return true
	case silence:
		<-ctx.Done()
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
