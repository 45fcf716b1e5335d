//go:build linux

package main

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"parallel-cc/internal/test/testrig"
)

// runAgent injects the fault into a run of Claude Code, which a mock of the model tells to run a job.
func runAgent(ctx context.Context, t *trial) error {
	j := t.addJob("a", 0)
	model := &mockModel{command: strings.Join(j.command(), " ")}
	server := httptest.NewServer(model)
	defer server.Close()
	t.addEnv("ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=sk-ant-soak")

	args := sandboxRunArgs(t, "--image", testrig.AgentImage, "--model", testrig.MockModel, "--prompt", "Run the job.")
	target := &invocation{args: args, jobs: []job{j}}
	if err := runWithFault(ctx, t, target); err != nil {
		return err
	}
	if !checkNotHung(t, target) {
		return nil
	}
	switch {
	case target.exitCode() != 0:
		checkTaskFailure(t, target)
	case !model.finished.Load():
		t.fail(falseSuccess, "the run succeeded before the model had finished")
	case !j.readJournal().exitedWith(0) && !t.disturbed():
		t.fail(wrongExit, "no fault explains why the agent's job did not succeed")
	default:
		checkWorkSynced(ctx, t, j)
	}
	return nil
}

// mockModel is a Messages API that asks the agent to run one command, and gives its final reply once it has the result.
type mockModel struct {
	command  string
	finished atomic.Bool
}

func (m *mockModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // The fault may cut the request short.
	if !bytes.Contains(body, []byte(`"type":"tool_result"`)) {
		testrig.WriteModelReply(w, "0", testrig.BashStep(m.command))
		return
	}
	m.finished.Store(true)
	testrig.WriteModelReply(w, "1", testrig.ModelStep{Text: "The job has run."})
}
