package proxy

import (
	"context"
	"net"
	"net/http"
	"sync"
)

// AcceptLoop calls serve in a new goroutine for each connection, until the listener is closed or ctx ends.
// serve must close the connection.
func AcceptLoop(ctx context.Context, listener net.Listener, serve func(net.Conn)) {
	stop := context.AfterFunc(ctx, func() { _ = listener.Close() })
	defer stop()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go serve(conn)
	}
}

// ServeHTTP serves a sandbox's HTTP requests until the listener is closed or ctx ends.
func ServeHTTP(ctx context.Context, listener net.Listener, handler http.Handler) {
	runHTTPServer(ctx, newHTTPServer(ctx, handler), listener)
}

// newHTTPServer returns a server without timeouts. A stream may last for any
// length of time, and a sandbox's listener already limits the number of connections.
func newHTTPServer(ctx context.Context, handler http.Handler) *http.Server {
	return &http.Server{ //nolint:gosec // The missing timeouts are deliberate.
		Handler:        handler,
		MaxHeaderBytes: 256 << 10,
		BaseContext:    func(net.Listener) context.Context { return ctx },
	}
}

func runHTTPServer(ctx context.Context, server *http.Server, listener net.Listener) {
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(listener) // Serve always returns an error when the listener closes.
}

// channelListener gives an HTTP server the connections that were accepted elsewhere.
type channelListener struct {
	conns   chan net.Conn
	stopped chan struct{}
	// stop may be called repeatedly.
	stop func()
}

func newChannelListener() *channelListener {
	l := &channelListener{conns: make(chan net.Conn), stopped: make(chan struct{})}
	l.stop = sync.OnceFunc(func() { close(l.stopped) })
	return l
}

func (l *channelListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.stopped:
		return nil, net.ErrClosed
	}
}

// deliver waits for an Accept call to take the connection. If the listener is stopped first, it closes the connection.
func (l *channelListener) deliver(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.stopped:
		_ = conn.Close()
	}
}

func (l *channelListener) Close() error {
	l.stop()
	return nil
}

func (*channelListener) Addr() net.Addr { return &net.TCPAddr{} }
