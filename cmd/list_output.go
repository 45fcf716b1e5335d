package cmd

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

type listDocument struct {
	Sessions []listItem `json:"sessions"`
	Total    int        `json:"total"`
}

// listItem describes one session. The keys of the TypeScript parallel-cc come first, and the others follow their style.
type listItem struct {
	ID            provider.ID       `json:"id"`
	PID           int               `json:"pid"`
	RepoPath      string            `json:"repo_path"`
	WorktreePath  string            `json:"worktree_path"`
	WorktreeName  *string           `json:"worktree_name"`
	IsMainRepo    bool              `json:"is_main_repo"`
	CreatedAt     string            `json:"created_at"`
	LastHeartbeat string            `json:"last_heartbeat"`
	ExecutionMode string            `json:"execution_mode"`
	SandboxID     string            `json:"sandbox_id"`
	Prompt        string            `json:"prompt"`
	Status        budget.Status     `json:"status"`
	State         sandbox.State     `json:"state"`
	Name          string            `json:"name,omitempty"`
	Kept          bool              `json:"kept"`
	Warm          bool              `json:"spare,omitempty"`
	Pending       bool              `json:"pending,omitempty"`
	EndReason     session.EndReason `json:"end_reason,omitempty"`
	ExitCode      *int              `json:"exit_code,omitempty"`
	Labels        []provider.Label  `json:"labels,omitempty"`
	Ports         []forward.Port    `json:"ports,omitempty"`
	FailedExecs   int               `json:"failed_execs,omitempty"`
	Error         string            `json:"error,omitempty"`
}

func printList(out output, sessions []sandbox.Status, onlyIDs bool) error {
	switch {
	case out.json:
		return printJSON(out.stdout, newListDocument(sessions, time.Now()))
	case len(sessions) == 0:
		out.log.Infof("no sandboxes found")
		return nil
	case onlyIDs:
		return idTable(sessions).print(out.stdout)
	}
	return listTable(sessions, time.Now()).print(out.stdout)
}

func newListDocument(sessions []sandbox.Status, now time.Time) listDocument {
	items := make([]listItem, 0, len(sessions))
	for _, s := range sessions {
		items = append(items, newListItem(s, now))
	}
	return listDocument{Sessions: items, Total: len(items)}
}

func newListItem(s sandbox.Status, now time.Time) listItem {
	item := listItem{
		ID:            s.ID,
		PID:           s.PID,
		RepoPath:      s.Checkout,
		WorktreePath:  s.Checkout,
		CreatedAt:     timestamp(s.CreatedAt),
		LastHeartbeat: timestamp(s.CreatedAt),
		ExecutionMode: s.Provider,
		SandboxID:     s.Sandbox,
		Prompt:        s.Prompt,
		Status:        s.Command,
		State:         s.State,
		Name:          s.Name,
		Kept:          s.Kept,
		Warm:          s.IsWarm(),
		Pending:       s.Pending,
		Labels:        s.Labels,
		Ports:         s.Ports,
		FailedExecs:   countFailedExecs(s.Execs),
	}
	if s.End != nil {
		item.LastHeartbeat = timestamp(s.End.At)
		item.EndReason = s.End.Reason()
		item.ExitCode = &s.End.ExitCode
	}
	if s.State == sandbox.Running {
		item.LastHeartbeat = timestamp(now)
	}
	if s.LoadErr != nil {
		item.Error = s.LoadErr.Error()
	}
	return item
}

func idTable(sessions []sandbox.Status) table {
	var rows table
	for _, s := range sessions {
		rows.add(string(s.ID))
	}
	return rows
}

func listTable(sessions []sandbox.Status, now time.Time) table {
	rows := table{{"ID", "NAME", "STATE", "RESULT", "COMMAND", "AGE", "CHECKOUT"}}
	for _, s := range sessions {
		result := cmp.Or(describeResult(s), "-")
		if s.CreatedAt.IsZero() { // The record is damaged, so nothing more is known.
			rows.add(s.ID.Short(), "-", string(s.State), result)
			continue
		}
		command := fmt.Sprintf("%.30s", cmp.Or(s.Prompt, s.Program, "-"))
		age := strings.ToLower(units.HumanDuration(now.Sub(s.CreatedAt)))
		rows.add(s.ID.Short(), cmp.Or(s.Name, "-"), string(s.State), result, command, age, s.Checkout)
	}
	return rows
}
