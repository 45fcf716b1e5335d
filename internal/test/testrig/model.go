package testrig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// Request is one that a Server received.
type Request struct {
	Method, URI, Body string
	Header            http.Header
}

// Server is an HTTP server on loopback that remembers its requests.
type Server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []Request
}

// NewServer returns one that has not been started, and ends with the test.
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

// StartServer is NewServer, started.
func StartServer(t testing.TB, handler http.HandlerFunc) *Server {
	s := NewServer(t, handler)
	s.Start()
	return s
}

// Says is a handler that answers with text.
func Says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

// Address is its HOST:PORT.
func (s *Server) Address() string { return s.Listener.Addr().String() }

// Requests returns all so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Step is one reply of a mock model: a call of Tool with Input, or else Text.
type Step struct{ Text, Tool, Input string }

// Bash is the Step that runs a command.
func Bash(command string) Step { return Step{Tool: "Bash", Input: `{"command":` + JSON(command) + `}`} }

// JSON encodes a value that cannot fail.
func JSON[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// StepCost is what each Step costs at the list price of MockModel, in US dollars:
// 1,000 tokens in, 200 out, 4,000 read from the cache and 2,000 written to it.
const (
	MockModel = "claude-sonnet-4-6"
	StepCost  = (1000*3 + 200*15 + 4000*0.3 + 2000*3.75) / 1e6
)

// Script is a handler for the messages API. It gives the step that follows the
// tool results in a request, and repeats the last one.
func Script(steps ...Step) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		n := bytes.Count(body, []byte(`"type":"tool_result"`))
		Reply(w, strconv.Itoa(n), steps[min(n, len(steps)-1)])
	}
}

// Reply streams one step.
func Reply(w http.ResponseWriter, id string, step Step) {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+JSON(step.Text)+`}`, "end_turn"
	if step.Tool != "" {
		block = `{"type":"tool_use","id":"toolu_` + id + `","name":"` + step.Tool + `","input":{}}`
		delta, stop = `{"type":"input_json_delta","partial_json":`+JSON(step.Input)+`}`, "tool_use"
	}
	StartReply(w, "msg_"+id, MockModel)
	SendEvent(w, "content_block_start", `"index":0,"content_block":`+block)
	SendEvent(w, "content_block_delta", `"index":0,"delta":`+delta)
	SendEvent(w, "content_block_stop", `"index":0`)
	SendEvent(w, "message_delta", `"delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":200}`)
	SendEvent(w, "message_stop", `"end":true`)
}

// StartReply begins a streamed reply, with the input that StepCost describes.
func StartReply(w http.ResponseWriter, id, model string) {
	w.Header().Set("Content-Type", "text/event-stream")
	SendEvent(w, "message_start", `"message":{"id":"`+id+`","type":"message","role":"assistant","model":"`+model+`","content":[],`+
		`"usage":{"input_tokens":1000,"output_tokens":1,"cache_read_input_tokens":4000,"cache_creation_input_tokens":2000}}`)
}

// SendEvent sends one at once. members are those of its object, besides its type.
func SendEvent(w http.ResponseWriter, kind, members string) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":\"%[1]s\",%s}\n\n", kind, members)
	_ = http.NewResponseController(w).Flush()
}
