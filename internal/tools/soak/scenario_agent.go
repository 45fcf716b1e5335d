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

// runAgent disturbs Claude Code, which a mock of the model tells to run a job.
func runAgent(ctx context.Context, t *trial) error {
	j := t.newJob("a", 0)
	model := &mockModel{command: strings.Join(j.args(), " ")}
	server := httptest.NewServer(model)
	defer server.Close()
	t.env = append(t.env, "ANTHROPIC_BASE_URL="+server.URL, "ANTHROPIC_API_KEY=sk-ant-soak")

	victim := &invocation{args: t.runArgs("--image", testrig.AgentImage, "--model", testrig.MockModel, "--prompt", "Run the job."), jobs: []job{j}}
	if err := t.disturb(ctx, victim); err != nil {
		return err
	}
	switch {
	case t.hasHung(victim):
	case victim.code() != 0:
		t.judgeTask(victim)
	case !model.concluded.Load():
		t.fail(falseSuccess, "the run succeeded before the model had concluded")
	case !j.journal().exitedWith(0) && !t.struck() && !t.shaken():
		t.fail(wrongExit, "no fault explains why the agent's job did not succeed")
	default:
		t.checkDelivered(ctx, j)
	}
	return nil
}

// mockModel asks for one command, and concludes once it has the result.
type mockModel struct {
	command   string
	concluded atomic.Bool
}

func (m *mockModel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // the fault may cut it short
	if !bytes.Contains(body, []byte(`"type":"tool_result"`)) {
		testrig.Reply(w, "0", testrig.Bash(m.command))
		return
	}
	m.concluded.Store(true)
	testrig.Reply(w, "1", testrig.Step{Text: "The job has run."})
}
