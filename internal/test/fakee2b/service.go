// Package fakee2b is a fake of E2B for tests. It serves E2B's API, and the daemon of every sandbox, on one
// loopback port. A sandbox is a container on the tests' engine, so its processes are real.
// A test checks the fake by running E2B's official SDK against it.
package fakee2b

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// Key is the only API key that the service accepts.
const Key = "e2b_0123456789abcdef0123456789abcdef01234567"

// Service is a running fake of E2B.
type Service struct {
	URL    string
	server *httptest.Server
	routes *http.ServeMux
	// engine is the DOCKER_HOST that runs the sandboxes.
	engine string
	// background counts the work that outlives a request, which the end of the test waits for.
	background sync.WaitGroup

	// mu guards these fields, and the fields of each sandbox that can change.
	mu             sync.Mutex
	sandboxes      map[string]*sandbox
	createRequests []CreateRequest
	fault          Fault
}

// Fault handles each request in place of the service. It calls serve to get the normal response.
type Fault func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

// Start starts a service, which stops and removes its sandboxes when the test ends.
func Start(t testing.TB) *Service {
	s := &Service{engine: testrig.EngineHost(t), routes: http.NewServeMux(), sandboxes: map[string]*sandbox{}}
	s.addAPIRoutes()
	s.addDaemonRoutes()
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.server.URL
	t.Cleanup(s.stop)
	return s
}

func (s *Service) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	fault := s.fault
	s.mu.Unlock()
	if fault != nil {
		fault(w, r, s.routes.ServeHTTP)
		return
	}
	s.routes.ServeHTTP(w, r)
}

func (s *Service) stop() {
	for _, id := range s.Running() {
		s.End(id)
	}
	s.server.CloseClientConnections()
	s.server.Close()
	s.background.Wait()
}

// Env returns the environment variables that point a client at the service.
func (s *Service) Env() []string {
	return []string{"E2B_API_KEY=" + Key, "E2B_API_URL=" + s.URL, "E2B_SANDBOX_URL=" + s.URL, "E2B_DOMAIN=e2b.invalid"}
}

// Inject replaces the service's fault. A nil fault restores the normal behaviour.
func (s *Service) Inject(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// DropStreams cuts every connection, and leaves the processes running.
func (s *Service) DropStreams() { s.server.CloseClientConnections() }

// Running returns the sorted ids of the sandboxes that E2B would bill. Each id is also the name of a container.
func (s *Service) Running() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.sandboxes))
}

// CreateRequests returns the request that created each sandbox so far, including the sandboxes that have ended.
func (s *Service) CreateRequests() []CreateRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.createRequests)
}

func (s *Service) docker(args ...string) *exec.Cmd {
	return exec.CommandContext(context.Background(), "docker", append([]string{"--host", s.engine}, args...)...)
}

// Refuse responds with an error in the format of E2B's API.
func Refuse(w http.ResponseWriter, status int, message string) {
	type apiError struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}
	respond(w, status, apiError{Code: status, Message: message})
}

func respond[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
