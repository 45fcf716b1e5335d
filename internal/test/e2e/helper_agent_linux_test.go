package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// dummyKey is the API key that useMockModel sets.
const dummyKey = "sk-ant-dummy-0123456789abcdefghij"

// useMockModel gives the fixture the real Claude Code, an API key, and a mock API that handler serves.
func (f *fixture) useMockModel(handler http.HandlerFunc) *Server {
	api := StartServer(f, handler)
	f.setenv("PARALLEL_CC_DOCKER_IMAGE="+AgentImage, "ANTHROPIC_BASE_URL="+api.URL, "ANTHROPIC_API_KEY="+dummyKey)
	return api
}

// startPrompt starts an agent run with the given prompt.
func (f *fixture) startPrompt(text string, flags ...string) *job {
	f.Helper()
	return f.start(f.command(append([]string{"parallel-cc", "sandbox-run", "--model", MockModel, "--prompt", text}, flags...)...))
}

// dollars formats an amount with six decimals, so that sums can be compared in spite of rounding errors.
func dollars(amount float64) string { return fmt.Sprintf("%.6f", amount) }

// holdAfterFirstRequest wraps a mock model, so that a test can act while the agent is mid-run. The first request is
// answered at once. Later requests close the channel waiting, and block until release is called.
func holdAfterFirstRequest(t *testing.T, handler http.HandlerFunc) (_ http.HandlerFunc, waiting <-chan struct{}, release func()) {
	reached := make(chan struct{})
	released := make(chan struct{})
	markReached := sync.OnceFunc(func() { close(reached) })
	firstRequest := make(chan struct{}, 1)
	holding := func(w http.ResponseWriter, r *http.Request) {
		select {
		case firstRequest <- struct{}{}:
		default:
			markReached()
			select {
			case <-released:
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
		}
		handler(w, r)
	}
	return holding, reached, sync.OnceFunc(func() { close(released) })
}

// writeFileNamedInPrompt is a mock model that answers the prompt WRITE-x by having the agent write x.txt.
func writeFileNamedInPrompt(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, name, _ := strings.Cut(string(body), "WRITE-")
	r.Body = io.NopCloser(strings.NewReader(string(body)))
	ScriptedModel(BashStep("echo done >"+name[:1]+".txt"), ModelStep{Text: "finished"})(w, r)
}
