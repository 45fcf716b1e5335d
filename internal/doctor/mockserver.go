package doctor

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"

	"parallel-cc/internal/egress/proxy"
)

// mockServer is an HTTP server on the host's loopback that records the last request, and sends empty responses.
type mockServer struct {
	// address is HOST:PORT. It is set by start.
	address string
	header  atomic.Pointer[http.Header]
}

// start serves on a free port until ctx ends.
func (s *mockServer) start(ctx context.Context) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	s.address = listener.Addr().String()
	go proxy.ServeHTTP(ctx, listener, s)
	return nil
}

// ServeHTTP implements http.Handler.
func (s *mockServer) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	s.header.Store(new(r.Header.Clone()))
}

// lastHeader returns the headers of the last request, or false if there has been no request.
func (s *mockServer) lastHeader() (http.Header, bool) {
	header := s.header.Load()
	if header == nil {
		return nil, false
	}
	return *header, true
}
