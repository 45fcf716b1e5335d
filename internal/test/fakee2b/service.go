// Package fakee2b plays E2B for tests: its control plane, and the daemon of each
// sandbox, on one port of loopback. A sandbox is a container of the tests' engine,
// and its processes are real. A test runs the official SDK against it.
package fakee2b

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"parallel-cc/internal/test/testrig"
)

// Key is the one API key that it accepts.
const Key = "e2b_0123456789abcdef0123456789abcdef01234567"

// pageSize is small, so that every client meets a second page.
const pageSize = 2

// Order is what a sandbox was asked to be.
type Order struct {
	TemplateID string
	Timeout    *int
	Secure     bool
	Internet   *bool `json:"allow_internet_access"`
	Network    struct{ AllowPublicTraffic *bool }
	Metadata   map[string]string
}

type sandbox struct {
	Order
	id, token string
	started   time.Time
	expiry    *time.Timer
	ends      time.Time
	processes map[int]*process
}

// Service is one stand-in, which ends with its test.
type Service struct {
	URL    string
	server *httptest.Server
	engine string

	mu        sync.Mutex
	sandboxes map[string]*sandbox
	orders    []Order
	fault     Fault
	working   sync.WaitGroup
}

// Fault comes before each request, and may answer in its place. serve is the true answer.
type Fault func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc)

// Start returns one that is listening.
func Start(t testing.TB) *Service {
	s := &Service{engine: testrig.Host(t), sandboxes: map[string]*sandbox{}}
	routes := http.NewServeMux()
	s.addServiceRoutes(routes)
	s.addDaemonRoutes(routes)
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		fault := s.fault
		s.mu.Unlock()
		if fault == nil {
			routes.ServeHTTP(w, r)
		} else {
			fault(w, r, routes.ServeHTTP)
		}
	}))
	s.URL = s.server.URL
	t.Cleanup(func() {
		for _, id := range s.Running() {
			s.End(id)
		}
		s.server.CloseClientConnections()
		s.server.Close()
		s.working.Wait()
	})
	return s
}

// Env points a client at it.
func (s *Service) Env() []string {
	return []string{"E2B_API_KEY=" + Key, "E2B_API_URL=" + s.URL, "E2B_SANDBOX_URL=" + s.URL, "E2B_DOMAIN=e2b.invalid"}
}

// Inject replaces the fault. Nil is none.
func (s *Service) Inject(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// DropStreams cuts every connection, and leaves the processes running.
func (s *Service) DropStreams() { s.server.CloseClientConnections() }

// Running returns the ids of the sandboxes that would be billed, which are their containers' names too.
func (s *Service) Running() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.sandboxes))
}

// Orders returns those of every sandbox so far.
func (s *Service) Orders() []Order {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.orders)
}

func (s *Service) docker(args ...string) *exec.Cmd {
	return exec.CommandContext(context.Background(), "docker", append([]string{"--host", s.engine}, args...)...)
}

// End removes a sandbox, as its timeout would.
func (s *Service) End(id string) {
	s.mu.Lock()
	box := s.sandboxes[id]
	if delete(s.sandboxes, id); box != nil {
		box.expiry.Stop()
		s.working.Add(1)
		defer s.working.Done()
	}
	s.mu.Unlock()
	if box != nil {
		_ = s.docker("rm", "--force", id).Run()
	}
}

func answer[T any](w http.ResponseWriter, status int, document T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(document)
}

// Refuse answers as the control plane does.
func Refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, struct {
		Code    int    `json:"code"`
		Message string `json:"message"`
	}{status, message})
}

func (s *Service) addServiceRoutes(routes *http.ServeMux) {
	keyed := func(pattern string, handle http.HandlerFunc) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if key := r.Header.Get("X-API-Key"); key != Key {
				Refuse(w, http.StatusUnauthorized, "Invalid API key: "+key)
				return
			}
			handle(w, r)
		})
	}
	existing := func(pattern string, handle func(http.ResponseWriter, *http.Request, *sandbox)) {
		keyed(pattern, func(w http.ResponseWriter, r *http.Request) {
			if box := s.find(r.PathValue("id")); box != nil {
				handle(w, r, box)
			} else {
				Refuse(w, http.StatusNotFound, "sandbox not found")
			}
		})
	}
	keyed("GET /v2/sandboxes", s.list)
	for _, version := range []string{"", "/v2"} {
		keyed("POST "+version+"/sandboxes", s.create)
		existing("POST "+version+"/sandboxes/{id}/connect", func(w http.ResponseWriter, r *http.Request, box *sandbox) {
			s.extend(r, box, true)
			answer(w, http.StatusOK, s.describe(box))
		})
	}
	existing("GET /sandboxes/{id}", func(w http.ResponseWriter, _ *http.Request, box *sandbox) { answer(w, http.StatusOK, s.describe(box)) })
	existing("POST /sandboxes/{id}/timeout", func(w http.ResponseWriter, r *http.Request, box *sandbox) {
		s.extend(r, box, false)
		w.WriteHeader(http.StatusNoContent)
	})
	existing("DELETE /sandboxes/{id}", func(w http.ResponseWriter, _ *http.Request, box *sandbox) {
		s.End(box.id)
		w.WriteHeader(http.StatusNoContent)
	})
}

func (s *Service) find(id string) *sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sandboxes[id]
}

func (s *Service) extend(r *http.Request, box *sandbox, onlyLonger bool) {
	var asked struct{ Timeout int }
	_ = json.NewDecoder(r.Body).Decode(&asked)
	s.mu.Lock()
	defer s.mu.Unlock()
	if ends := time.Now().Add(time.Duration(asked.Timeout) * time.Second); !onlyLonger || ends.After(box.ends) {
		box.ends = ends
		box.expiry.Reset(time.Until(ends))
	}
}

// boot gives the container the user and the shell that E2B gives a template, a profile that talks
// and takes a descriptor, and a file where the workspace is to be.
const boot = `echo user:x:1000:1000::/home/user:/bin/bash >>/etc/passwd; echo user:x:1000: >>/etc/group
mkdir -p /home/user; chown user /home/user; ln -s /usr/bin/bash /bin/bash; echo 'PATH=$PATH:/from/profile' >/etc/profile
echo '[ "$0" = /bin/bash ] || echo welcome' >>/etc/profile; echo 'exec 3>/dev/null' >>/etc/profile
mkdir -p /workspace; touch /workspace/of-the-template`

func (s *Service) create(w http.ResponseWriter, r *http.Request) {
	box := &sandbox{id: "i" + strings.ToLower(rand.Text()[:20]), token: rand.Text(), started: time.Now(), processes: map[int]*process{}}
	box.Timeout = new(15)
	_ = json.NewDecoder(r.Body).Decode(&box.Order)
	image, known := map[string]string{"base": testrig.Image, "anthropic-claude-code": testrig.AgentImage}[box.TemplateID]
	switch {
	case !known:
		Refuse(w, http.StatusNotFound, "template '"+box.TemplateID+"' not found")
		return
	case *box.Timeout > 3600:
		Refuse(w, http.StatusBadRequest, "Timeout cannot be greater than 1 hours")
		return
	}
	said, err := s.docker("run", "--detach", "--network", "none", "--name", box.id, image, "sh", "-c", "while :; do sleep 3600 & wait; done").CombinedOutput()
	if err == nil {
		said, err = s.docker("exec", box.id, "sh", "-ec", boot).CombinedOutput()
	}
	if err != nil {
		Refuse(w, http.StatusInternalServerError, string(said))
		return
	}
	s.mu.Lock()
	life := time.Duration(*box.Timeout) * time.Second
	box.ends, box.expiry = time.Now().Add(life), time.AfterFunc(life, func() { s.End(box.id) })
	s.sandboxes[box.id], s.orders = box, append(s.orders, box.Order)
	s.mu.Unlock()
	answer(w, http.StatusCreated, s.describe(box))
}

type description struct {
	SandboxID   string            `json:"sandboxID"`
	TemplateID  string            `json:"templateID"`
	EnvdVersion string            `json:"envdVersion"`
	Token       string            `json:"envdAccessToken,omitempty"`
	State       string            `json:"state"`
	Metadata    map[string]string `json:"metadata"`
	StartedAt   time.Time         `json:"startedAt"`
	EndAt       time.Time         `json:"endAt"`
}

func (s *Service) describe(box *sandbox) description {
	s.mu.Lock()
	defer s.mu.Unlock()
	return description{box.id, box.TemplateID, "0.5.7", box.token, "running", box.Metadata, box.started, box.ends}
}

func (s *Service) list(w http.ResponseWriter, r *http.Request) {
	wanted, _ := url.ParseQuery(r.URL.Query().Get("metadata"))
	page := []description{}
	for _, id := range s.Running() {
		box := s.find(id)
		if box == nil || id <= r.URL.Query().Get("nextToken") || slices.ContainsFunc(slices.Collect(maps.Keys(wanted)), func(key string) bool { return box.Metadata[key] != wanted.Get(key) }) {
			continue
		}
		if limit, _ := strconv.Atoi(r.URL.Query().Get("limit")); len(page) == pageSize || (limit > 0 && len(page) == limit) {
			w.Header().Set("X-Next-Token", page[len(page)-1].SandboxID)
			break
		}
		listed := s.describe(box)
		listed.Token = ""
		page = append(page, listed)
	}
	answer(w, http.StatusOK, page)
}
