package cmd

import (
	"errors"
	"testing"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	. "parallel-cc/internal/test/testrig"
)

// finishedStatus returns a run that failed after 90 seconds, and has pending changes.
func finishedStatus() sandbox.Status {
	created := time.Date(2026, 1, 2, 3, 4, 0, 0, time.UTC)
	return sandbox.Status{
		Record: session.Record{
			ID:        testID,
			Provider:  "docker",
			Checkout:  "/repo",
			PID:       42,
			CreatedAt: created,
			Name:      "dev",
			Labels:    []provider.Label{{Key: "team", Value: "web"}},
			Program:   "make",
			Sandbox:   "0123456789abcdef",
			End:       &session.End{At: created.Add(90 * time.Second), ExitCode: 2, StoredReason: session.Exited},
		},
		State:   sandbox.Exited,
		Command: budget.Failed,
		Pending: true,
	}
}

func TestListTable(t *testing.T) {
	t.Parallel()
	status := finishedStatus()
	damaged := sandbox.Status{Record: session.Record{ID: testID, LoadErr: errors.New("bad")}, State: sandbox.Unknown}
	rows := listTable([]sandbox.Status{damaged, status}, status.CreatedAt.Add(5*time.Minute))
	Equal(t, "table", "\n"+rows.String(), `
ID        NAME  STATE    RESULT                       COMMAND  AGE        CHECKOUT
7ab75130  -     unknown  damaged record
7ab75130  dev   exited   failed (2), pending changes  make     5 minutes  /repo
`)
}

func TestListItem(t *testing.T) {
	t.Parallel()
	status := finishedStatus()
	status.Labels = nil
	Equal(t, "document", jsonLine(t, newListItem(status, time.Now())),
		`{"id":"`+string(testID)+`","pid":42,"repo_path":"/repo","worktree_path":"/repo","worktree_name":null,`+
			`"is_main_repo":false,"created_at":"2026-01-02 03:04:00","last_heartbeat":"2026-01-02 03:05:30",`+
			`"execution_mode":"docker","sandbox_id":"0123456789abcdef","prompt":"","status":"FAILED",`+
			`"state":"exited","name":"dev","kept":false,"pending":true,"end_reason":"exited","exit_code":2}`)
}

func TestStatusTable(t *testing.T) {
	t.Parallel()
	report := statusReport{
		header: sessionHeader{SessionID: testID, Name: "dev"},
		status: finishedStatus(),
		usage:  &provider.Usage{Memory: 1 << 20, CPU: 12.34, CPULimit: 2, Pids: 3, PidsLimit: 10},
	}
	Equal(t, "table", "\n"+report.table(time.Now()).String(), `
id         7ab75130-0000-4000-8000-000000000000
name       dev
state      exited: it has exited and been removed
command    make
result     failed (2), pending changes
kept       no
created    2026-01-02 03:04:00 UTC
checkout   /repo
sandbox    0123456789ab (docker)
memory     1MiB of unlimited
cpu        12.3% of 200%
processes  3 of 10
label      team=web
`)
}

func TestTheStateIsUnknownIfTheProviderCannotBeAsked(t *testing.T) {
	t.Parallel()
	report := statusReport{status: finishedStatus(), providerErr: errors.New("no engine")}
	Contains(t, jsonLine(t, report.document(time.Now())),
		`"health":{"isHealthy":false,"error":"no engine"}`, `"elapsedMinutes":"1.5"`, `"state":"unknown"`)
}
