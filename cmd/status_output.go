package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/audit"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace/gitsync"
)

// statusDocument describes one session. The keys of the TypeScript parallel-cc come first.
type statusDocument struct {
	sessionHeader
	Status         budget.Status            `json:"status"`
	Health         healthDocument           `json:"health"`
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
	PendingRefs    []gitsync.PendingRef     `json:"parked,omitempty"`
	Execs          []execDocument           `json:"execs,omitempty"`
	Hibernation    provider.HibernateMethod `json:"hibernation,omitempty"`
	StopsAt        string                   `json:"stopsAt,omitempty"`
	Labels         []provider.Label         `json:"labels,omitempty"`
	Ports          []forward.Port           `json:"ports,omitempty"`
	Usage          *usageDocument           `json:"usage,omitempty"`
	Audit          *audit.Report            `json:"audit,omitempty"`
}

type healthDocument struct {
	IsHealthy bool   `json:"isHealthy"`
	Message   string `json:"message,omitempty"`
	Error     string `json:"error,omitempty"`
}

// usageDocument is provider.Usage without the figures that are unknown. A limit of zero means no limit.
type usageDocument struct {
	Memory      *int64   `json:"memoryBytes,omitempty"`
	MemoryLimit int64    `json:"memoryLimit"`
	CPU         *float64 `json:"cpuPercent,omitempty"`
	CPULimit    float64  `json:"cpuLimit"`
	Pids        *int64   `json:"pids,omitempty"`
	PidsLimit   int64    `json:"pidsLimit"`
}

// statusReport holds what `sandbox status` has found out.
type statusReport struct {
	header sessionHeader
	status sandbox.Status
	// usage is nil if the provider has reported none.
	usage *provider.Usage
	// audit is nil unless the run was audited.
	audit *audit.Report
	// providerErr is the reason that the provider could not be asked for the state or the usage.
	providerErr error
}

func (r statusReport) document(now time.Time) statusDocument {
	s := r.status
	document := statusDocument{
		sessionHeader:  r.header,
		Status:         s.Command,
		Health:         r.health(),
		CreatedAt:      timestamp(s.CreatedAt),
		ElapsedMinutes: fmt.Sprintf("%.1f", r.elapsed(now).Minutes()),
		Prompt:         s.Prompt,
		State:          s.State,
		WorktreePath:   s.Checkout,
		Provider:       s.Provider,
		Image:          s.Image,
		Kept:           s.Kept,
		Pending:        s.Pending,
		PendingRefs:    newPendingRefDocuments(s.PendingRefs),
		Execs:          newExecDocuments(s.Execs),
		Hibernation:    s.Hibernation,
		Labels:         s.Labels,
		Ports:          s.Ports,
		Usage:          r.usageDocument(),
		Audit:          r.audit,
	}
	document.SandboxID = s.Sandbox
	if r.providerErr != nil {
		document.State = sandbox.Unknown
	}
	if s.OwnerAlive {
		document.PID = s.PID
	}
	if s.End != nil {
		document.ExitCode = &s.End.ExitCode
		document.EndReason = s.End.Reason()
	}
	if s.State == sandbox.Running && !s.Deadline.IsZero() {
		document.StopsAt = timestamp(s.Deadline)
	}
	return document
}

// usageDocument leaves out what the provider could not measure. A running or paused sandbox has at least one process,
// and that process uses memory, so for such a sandbox a zero means that the figure is unknown.
func (r statusReport) usageDocument() *usageDocument {
	usage := r.usage
	if usage == nil {
		return nil
	}
	document := &usageDocument{MemoryLimit: usage.MemoryLimit, CPULimit: usage.CPULimit, PidsLimit: usage.PidsLimit}
	hasProcesses := r.status.State == sandbox.Running || r.status.Hibernation == provider.Pause
	if !hasProcesses || usage.Memory > 0 {
		document.Memory = &usage.Memory
	}
	if !hasProcesses || usage.Pids > 0 {
		document.Pids = &usage.Pids
	}
	if document.Memory != nil || document.Pids != nil {
		document.CPU = &usage.CPU
	}
	return document
}

func (r statusReport) health() healthDocument {
	switch {
	case r.providerErr != nil:
		return healthDocument{Error: r.providerErr.Error()}
	case r.status.State == sandbox.Running:
		return healthDocument{IsHealthy: true, Message: r.status.Explanation()}
	}
	return healthDocument{Error: r.status.Explanation()}
}

// elapsed returns how long the sandbox has existed. A kept sandbox outlives its first command.
func (r statusReport) elapsed(now time.Time) time.Duration {
	if r.status.End != nil && !r.status.Kept {
		return r.status.End.At.Sub(r.status.CreatedAt)
	}
	return now.Sub(r.status.CreatedAt)
}

// newPendingRefDocuments gives pending refs the keys that they have in the document of a run.
func newPendingRefDocuments(refs []session.PendingRef) []gitsync.PendingRef {
	var documents []gitsync.PendingRef
	for _, ref := range refs {
		document := gitsync.PendingRef{Repo: ref.Repo, Ref: ref.Ref, Reason: ref.Reason, Command: ref.Command}
		documents = append(documents, document)
	}
	return documents
}

func (r statusReport) table(now time.Time) table {
	document := r.document(now)
	return slices.Concat(
		stateRows(document, r.status),
		execRows(r.status.Execs),
		sandboxRows(document),
		usageRows(document.Usage),
		portAndLabelRows(document),
	)
}

// stateRows says which session this is, and how its sandbox and its first command stand.
func stateRows(document statusDocument, s sandbox.Status) table {
	rows := table{{"id", string(document.SessionID)}}
	rows.addIfSet("name", document.Name)
	if document.Health.IsHealthy {
		rows.add("state", string(document.State))
	} else {
		rows.add("state", fmt.Sprintf("%s: %s", document.State, document.Health.Error))
	}
	if s.WillExpire() {
		rows.add("warning", s.Explanation())
	}
	rows.addIfSet("command", fmt.Sprintf("%.100s", cmp.Or(s.Prompt, s.Program)))
	rows.addIfSet("result", describeResult(s))
	for _, ref := range document.PendingRefs {
		rows.add("pending ref", fmt.Sprintf("%s; run `%s`", ref.Reason, ref.Command))
	}
	return rows
}

// execRows shows the latest detached commands, and every earlier one that is still running.
func execRows(execs []sandbox.ExecStatus) table {
	const latest = 20
	var rows table
	for i, exec := range execs {
		if exec.Running || i >= len(execs)-latest {
			rows.add("exec", fmt.Sprintf("%s: %s; process %d, started %s UTC",
				exec.Program, describeCommandStatus(exec.Status, exec.End), exec.PID, timestamp(exec.StartedAt)))
		}
	}
	return rows
}

// sandboxRows says who owns the sandbox, how long it lives, and where it is.
func sandboxRows(document statusDocument) table {
	var rows table
	if document.PID != 0 {
		rows.add("run by", fmt.Sprint("process ", document.PID))
	}
	rows.add("kept", yesNo(document.Kept))
	rows.add("created", document.CreatedAt+" UTC")
	if document.StopsAt != "" {
		rows.add("stops at", document.StopsAt+" UTC")
	}
	rows.add("checkout", document.WorktreePath)
	rows.addIfSet("image", document.Image)
	if document.SandboxID != "" {
		rows.add("sandbox", shortSandboxID(document.SandboxID)+" ("+document.Provider+")")
	}
	return rows
}

// shortSandboxID abbreviates a container's hexadecimal id, as engines do. It leaves any other name whole.
func shortSandboxID(id string) string {
	if strings.Trim(id, "0123456789abcdef") == "" {
		return fmt.Sprintf("%.12s", id)
	}
	return id
}

func usageRows(usage *usageDocument) table {
	if usage == nil {
		return nil
	}
	memoryLimit := limitText(usage.MemoryLimit, byteSize(usage.MemoryLimit))
	cpuLimit := limitText(usage.CPULimit, fmt.Sprintf("%.4g%%", 100*usage.CPULimit))
	pidsLimit := limitText(usage.PidsLimit, fmt.Sprint(usage.PidsLimit))
	percent := func(cpu float64) string { return fmt.Sprintf("%.1f%%", cpu) }
	count := func(pids int64) string { return fmt.Sprint(pids) }
	return table{
		{"memory", describeUse(usage.Memory, byteSize, memoryLimit)},
		{"cpu", describeUse(usage.CPU, percent, cpuLimit)},
		{"processes", describeUse(usage.Pids, count, pidsLimit)},
	}
}

// describeUse compares the use of one resource with its limit. used is nil if the use is unknown.
func describeUse[T int64 | float64](used *T, format func(T) string, limit string) string {
	if used == nil {
		return "unknown (the container engine cannot measure it)"
	}
	return format(*used) + " of " + limit
}

func portAndLabelRows(document statusDocument) table {
	var rows table
	for _, port := range document.Ports {
		rows.add("port", describePort(port))
	}
	for _, label := range document.Labels {
		rows.add("label", label.Key+"="+label.Value)
	}
	return rows
}
