package cmd

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace/gitsync"
)

// statusDocument has the keys of the TypeScript parallel-cc first.
type statusDocument struct {
	sessionHead
	Status         budget.Status            `json:"status"`
	Health         health                   `json:"health"`
	CreatedAt      string                   `json:"createdAt"`
	ElapsedMinutes string                   `json:"elapsedMinutes"`
	Prompt         string                   `json:"prompt"`
	State          sandbox.State            `json:"state"`
	WorktreePath   string                   `json:"worktreePath"`
	Provider       string                   `json:"provider"`
	Image          string                   `json:"image,omitempty"`
	Kept           bool                     `json:"kept"`
	PID            int                      `json:"pid,omitempty"`
	ExitCode       *int                     `json:"exitCode,omitempty"`
	EndReason      session.EndReason        `json:"endReason,omitempty"`
	Pending        bool                     `json:"pending,omitempty"`
	Parked         []gitsync.Parked         `json:"parked,omitempty"`
	Execs          []execDocument           `json:"execs,omitempty"`
	Hibernation    provider.HibernateMethod `json:"hibernation,omitempty"`
	StopsAt        string                   `json:"stopsAt,omitempty"`
	Labels         []provider.Label         `json:"labels,omitempty"`
	Ports          []forward.Port           `json:"ports,omitempty"`
	Usage          *provider.Usage          `json:"usage,omitempty"`
}

type health struct {
	IsHealthy bool   `json:"isHealthy"`
	Message   string `json:"message,omitempty"`
	Error     string `json:"error,omitempty"`
}

func newStatus(a *app) *cobra.Command {
	return a.sessionCommand(&cobra.Command{
		Use:     "status ID",
		Short:   "Show how a sandbox stands, and what it uses",
		Long:    "Show how a sandbox stands, by its engine's account, and the memory and CPU that\nit uses now. The exit code is 0 in any state.",
		Example: "  parallel-cc sandbox status dev\n  parallel-cc sandbox status --json dev | jq -r .state",
	}, a.status)
}

func (a *app) status(ctx context.Context, t target) error {
	s, err := t.Status(ctx)
	if t.LoadErr != nil || ctx.Err() != nil {
		return err
	}
	d := statusDocument{
		sessionHead: t.head(), Status: s.Command, CreatedAt: timestamp(s.CreatedAt), Prompt: s.Prompt, State: s.State, WorktreePath: s.Checkout,
		Provider: s.Provider, Image: s.Image, Kept: s.Kept, Pending: s.Pending, Hibernation: s.Hibernation, Labels: s.Labels, Ports: s.Ports,
		Parked: parkedDocuments(s.PendingRefs), Execs: execDocuments(s.Execs),
	}
	if d.SandboxID = s.Sandbox; err == nil {
		d.Usage, err = t.Usage(ctx, s)
	}
	switch {
	case err != nil:
		d.State, d.Health.Error = sandbox.Unknown, err.Error()
	case s.State == sandbox.Running:
		d.Health = health{IsHealthy: true, Message: s.Explanation()}
	default:
		d.Health.Error = s.Explanation()
	}
	until := time.Now()
	if s.End != nil {
		d.EndReason = s.End.Reason()
		if d.ExitCode = &s.End.ExitCode; !s.Kept {
			until = s.End.At
		}
	}
	if d.ElapsedMinutes = fmt.Sprintf("%.1f", until.Sub(s.CreatedAt).Minutes()); s.OwnerAlive {
		d.PID = s.PID
	}
	if !s.Deadline.IsZero() && s.State == sandbox.Running {
		d.StopsAt = timestamp(s.Deadline)
	}
	if a.json {
		return printJSON(a.streams.Out, d, true)
	}
	return printTable(a.streams.Out, statusRows(d, s))
}

// parkedDocuments have the keys that a run's document has for parked refs.
func parkedDocuments(refs []session.PendingRef) []gitsync.Parked {
	var documents []gitsync.Parked
	for _, ref := range refs {
		documents = append(documents, gitsync.Parked{Repo: ref.Repo, Ref: ref.Ref, Reason: ref.Reason, Command: ref.Command})
	}
	return documents
}

func statusRows(d statusDocument, s sandbox.Status) (rows [][]string) {
	add := func(when bool, name, format string, args ...any) {
		if when {
			rows = append(rows, []string{name, fmt.Sprintf(format, args...)})
		}
	}
	add(true, "id", "%s", d.SessionID)
	add(d.Name != "", "name", "%s", d.Name)
	add(d.Health.IsHealthy, "state", "%s", d.State)
	add(!d.Health.IsHealthy, "state", "%s: %s", d.State, d.Health.Error)
	add(s.WillExpire(), "warning", "%s", s.Explanation())
	add(s.Prompt+s.Program != "", "command", "%.100s", cmp.Or(s.Prompt, s.Program))
	add(resultOf(s) != "-", "result", "%s", resultOf(s))
	for _, parked := range d.Parked {
		add(true, "parked", "%s; take it with: %s", parked.Reason, parked.Command)
	}
	rows = append(rows, execRows(s.Execs)...)
	add(d.PID != 0, "run by", "process %d", d.PID)
	add(true, "kept", "%s", yesNo(d.Kept))
	add(true, "created", "%s UTC", d.CreatedAt)
	add(d.StopsAt != "", "stops at", "%s UTC", d.StopsAt)
	add(true, "checkout", "%s", d.WorktreePath)
	add(d.Image != "", "image", "%s", d.Image)
	if strings.Trim(d.SandboxID, "0123456789abcdef") == "" { // a container's id, which engines show in short
		d.SandboxID = fmt.Sprintf("%.12s", d.SandboxID)
	}
	add(d.SandboxID != "", "sandbox", "%s, of %s", d.SandboxID, d.Provider)
	if u := d.Usage; u != nil {
		add(true, "memory", "%s of %s", units.BytesSize(float64(u.Memory)), unlessZero(u.MemoryLimit, units.BytesSize(float64(u.MemoryLimit))))
		add(true, "cpu", "%.1f%% of %s", u.CPU, unlessZero(u.CPULimit, fmt.Sprintf("%.4g%%", 100*u.CPULimit)))
		add(true, "processes", "%d of %s", u.Pids, unlessZero(u.PidsLimit, fmt.Sprint(u.PidsLimit)))
	}
	for _, port := range d.Ports {
		add(true, "port", "%d at %s", port.Port, port.URL)
	}
	for _, label := range d.Labels {
		add(true, "label", "%s=%s", label.Key, label.Value)
	}
	return rows
}
