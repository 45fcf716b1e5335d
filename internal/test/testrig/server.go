package testrig

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Request is an HTTP request that a Server received.
type Request struct {
	Method, URI, Body string
	Header            http.Header
}

// Server is an HTTP server on loopback that records its requests.
type Server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []Request
}

// NewServer returns a Server that has not been started. The server is closed when the test ends.
func NewServer(t testing.TB, handler http.HandlerFunc) *Server {
	s := &Server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, Request{r.Method, r.RequestURI, string(body), r.Header})
		s.mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler(w, r)
	}))
	t.Cleanup(func() {
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

// StartServer returns a running Server, which is closed when the test ends.
func StartServer(t testing.TB, handler http.HandlerFunc) *Server {
	s := NewServer(t, handler)
	s.Start()
	return s
}

// RespondWith returns a handler that responds to every request with text.
func RespondWith(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// Address returns the server's HOST:PORT.
func (s *Server) Address() string { return s.Listener.Addr().String() }

// Requests returns the requests that the server has received so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
