package fakee2b

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"parallel-cc/internal/test/testrig"
)

// maxPageSize is small, so that every client has to fetch a second page of a list.
const maxPageSize = 2

// CreateRequest is the body of a request to create a sandbox. A pointer is nil if the client left the field out.
type CreateRequest struct {
	TemplateID string
	// Timeout is in seconds. It is never nil, because the service fills in E2B's default.
	Timeout  *int
	Secure   bool
	Internet *bool `json:"allow_internet_access"`
	Network  struct{ AllowPublicTraffic *bool }
	Metadata map[string]string
}

// sandboxInfo is a sandbox as the API describes it.
type sandboxInfo struct {
	SandboxID   string            `json:"sandboxID"`
	TemplateID  string            `json:"templateID"`
	EnvdVersion string            `json:"envdVersion"`
	Token       string            `json:"envdAccessToken,omitempty"`
	State       string            `json:"state"`
	Metadata    map[string]string `json:"metadata"`
	StartedAt   time.Time         `json:"startedAt"`
	EndAt       time.Time         `json:"endAt"`
}

func (s *Service) addAPIRoutes() {
	handle := func(pattern string, handler http.HandlerFunc) { s.routes.Handle(pattern, requireKey(handler)) }
	handle("GET /v2/sandboxes", s.list)
	for _, version := range []string{"", "/v2"} {
		handle("POST "+version+"/sandboxes", s.create)
		handle("POST "+version+"/sandboxes/{id}/connect", s.withSandbox(s.connect))
	}
	handle("GET /sandboxes/{id}", s.withSandbox(s.get))
	handle("POST /sandboxes/{id}/timeout", s.withSandbox(s.setTimeout))
	handle("DELETE /sandboxes/{id}", s.withSandbox(s.delete))
}

// requireKey quotes a wrong key in its refusal, as E2B does.
func requireKey(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("X-API-Key"); key != Key {
			Refuse(w, http.StatusUnauthorized, "Invalid API key: "+key)
			return
		}
		next(w, r)
	}
}

// withSandbox looks up the sandbox that the request's path names.
func (s *Service) withSandbox(next sandboxHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		box := s.find(r.PathValue("id"))
		if box == nil {
			Refuse(w, http.StatusNotFound, "sandbox not found")
			return
		}
		next(w, r, box)
	}
}

func (s *Service) create(w http.ResponseWriter, r *http.Request) {
	const (
		defaultTimeout = 15
		maxTimeout     = 3600
	)
	request := CreateRequest{Timeout: new(defaultTimeout)}
	_ = json.NewDecoder(r.Body).Decode(&request)
	images := map[string]string{
		"base":                  testrig.Image,
		"claude":                testrig.AgentImage,
		"anthropic-claude-code": testrig.AgentImage,
	}
	image, known := images[request.TemplateID]
	if !known {
		Refuse(w, http.StatusNotFound, "template '"+request.TemplateID+"' not found")
		return
	}
	if *request.Timeout > maxTimeout {
		Refuse(w, http.StatusBadRequest, "Timeout cannot be greater than 1 hours")
		return
	}
	box, err := s.startSandbox(request, image)
	if err != nil {
		Refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	respond(w, http.StatusCreated, s.describe(box))
}

// connect can move the sandbox's deadline only to a later time.
func (s *Service) connect(w http.ResponseWriter, r *http.Request, box *sandbox) {
	deadline := requestedDeadline(r)
	s.mu.Lock()
	if deadline.After(box.deadline) {
		box.setDeadline(deadline)
	}
	s.mu.Unlock()
	respond(w, http.StatusOK, s.describe(box))
}

func (s *Service) setTimeout(w http.ResponseWriter, r *http.Request, box *sandbox) {
	deadline := requestedDeadline(r)
	s.mu.Lock()
	box.setDeadline(deadline)
	s.mu.Unlock()
	w.WriteHeader(http.StatusNoContent)
}

func requestedDeadline(r *http.Request) time.Time {
	var request struct{ Timeout int }
	_ = json.NewDecoder(r.Body).Decode(&request)
	return time.Now().Add(time.Duration(request.Timeout) * time.Second)
}

func (s *Service) get(w http.ResponseWriter, _ *http.Request, box *sandbox) {
	respond(w, http.StatusOK, s.describe(box))
}

func (s *Service) delete(w http.ResponseWriter, _ *http.Request, box *sandbox) {
	s.End(box.id)
	w.WriteHeader(http.StatusNoContent)
}

// list uses the last id of a page as the token for the next page.
func (s *Service) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	wanted, _ := url.ParseQuery(query.Get("metadata"))
	pageSize := maxPageSize
	if limit, _ := strconv.Atoi(query.Get("limit")); limit > 0 {
		pageSize = min(pageSize, limit)
	}
	page := []sandboxInfo{}
	for _, id := range s.Running() {
		box := s.find(id)
		if box == nil || id <= query.Get("nextToken") || !box.hasMetadata(wanted) {
			continue
		}
		if len(page) == pageSize {
			w.Header().Set("X-Next-Token", page[len(page)-1].SandboxID)
			break
		}
		info := s.describe(box)
		info.Token = ""
		page = append(page, info)
	}
	respond(w, http.StatusOK, page)
}

func (s *Service) describe(box *sandbox) sandboxInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return sandboxInfo{
		SandboxID:   box.id,
		TemplateID:  box.request.TemplateID,
		EnvdVersion: "0.5.7",
		Token:       box.token,
		State:       "running",
		Metadata:    box.request.Metadata,
		StartedAt:   box.started,
		EndAt:       box.deadline,
	}
}
