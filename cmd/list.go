package cmd

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

type listOptions struct {
	repo             string
	labels, statuses []string
	ids              bool
}

// listItem has the keys of the TypeScript parallel-cc first, and ours in the same case.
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
	Spare         bool              `json:"spare,omitempty"`
	Pending       bool              `json:"pending,omitempty"`
	EndReason     session.EndReason `json:"end_reason,omitempty"`
	ExitCode      *int              `json:"exit_code,omitempty"`
	Labels        []provider.Label  `json:"labels,omitempty"`
	Ports         []forward.Port    `json:"ports,omitempty"`
	FailedExecs   int               `json:"failed_execs,omitempty"`
	Error         string            `json:"error,omitempty"`
}

type listDocument struct {
	Sessions []listItem `json:"sessions"`
	Total    int        `json:"total"`
}

func newList(a *app) *cobra.Command {
	var options listOptions
	command := &cobra.Command{
		Use:   "list",
		Short: "List sandboxes, and the runs whose logs are kept",
		Long: `List sandboxes, and the finished runs whose logs are kept, newest first. STATE
is the sandbox's, as its engine has it now. RESULT is that of its first command.`,
		Example: "  parallel-cc sandbox list\n  parallel-cc sandbox list --repo . --status running --label team=web",
		Args:    arguments(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return a.list(command, options) },
	}
	a.addSettingFlags(command, "provider")
	a.addOutputFlags(command)
	flags := command.Flags()
	flags.StringVar(&options.repo, "repo", "", "only those of the checkout around this `directory`")
	flags.StringArrayVar(&options.labels, "label", nil, "only those with each such label: `KEY[=VALUE]`")
	flags.StringSliceVar(&options.statuses, "status", nil, "only those in any such `state`: "+joinNames(sandbox.States())+"; or with the result "+joinNames(results())+"; or "+workWaits+" work")
	flags.BoolVar(&options.ids, "ids", false, "print only their ids")
	return command
}

// workWaits is the word of --status for a run whose work waits.
const workWaits = "pending"

func results() []budget.Status {
	return []budget.Status{budget.Completed, budget.Failed, budget.TimedOut, sandbox.Stopped, sandbox.Initializing}
}

func (o listOptions) admits(s sandbox.Status) bool {
	lacks := func(wanted string) bool {
		key, value, withValue := strings.Cut(wanted, "=")
		return !slices.ContainsFunc(s.Labels, func(l provider.Label) bool { return l.Key == key && (!withValue || l.Value == value) })
	}
	is := func(word string) bool {
		return strings.EqualFold(word, string(s.State)) || (s.Pending && strings.EqualFold(word, workWaits)) || (s.Command != budget.Running && strings.EqualFold(word, string(s.Command)))
	}
	return (o.repo == "" || o.repo == s.Checkout) && !slices.ContainsFunc(o.labels, lacks) && (len(o.statuses) == 0 || slices.ContainsFunc(o.statuses, is))
}

func (a *app) list(command *cobra.Command, options listOptions) error {
	known := joinNames(sandbox.States()) + ", " + joinNames(results()) + ", " + workWaits
	for _, word := range options.statuses {
		if !slices.Contains(strings.Split(known, ", "), strings.ToLower(word)) {
			return hint.New(fmt.Sprintf("--status: %q is not a valid choice", word), "use one of: "+known)
		}
	}
	if repo := config.HostPath(a.env, options.repo); repo != "" {
		checkout, _ := workspace.FindCheckout(repo) // one that is gone may still have sessions
		absolute, _ := filepath.Abs(repo)
		options.repo = cmp.Or(checkout.Top, absolute)
	}
	s, err := a.locate(command, "")
	if err != nil {
		return err
	}
	s.sources.IgnoreUntrusted, s.sources.Flags = true, config.Only(command.Flags(), "provider") // --label means another thing here
	return a.withProvider(s, func(_ *config.Loaded, chosen provider.Provider) error {
		return a.signals.Interrupt(command.Context(), func(ctx context.Context) error {
			listing, err := a.manager(s, chosen).List(ctx)
			if err != nil {
				return err
			}
			if listing.Unreachable != nil {
				a.log.Warnf("the state of the sandboxes is unknown: %v", listing.Unreachable)
			}
			return a.printList(slices.DeleteFunc(listing.Sessions, func(s sandbox.Status) bool { return !options.admits(s) }), options.ids)
		})
	})
}

// timestamp is in the style of the TypeScript parallel-cc.
func timestamp(t time.Time) string { return t.UTC().Format(time.DateTime) }

func itemOf(s sandbox.Status) listItem {
	item := listItem{
		ID: s.ID, PID: s.PID, RepoPath: s.Checkout, WorktreePath: s.Checkout, CreatedAt: timestamp(s.CreatedAt), LastHeartbeat: timestamp(s.CreatedAt),
		ExecutionMode: s.Provider, SandboxID: s.Sandbox, Prompt: s.Prompt, Status: s.Command, State: s.State,
		Name: s.Name, Kept: s.Kept, Spare: s.IsWarm(), Pending: s.Pending, Labels: s.Labels, Ports: s.Ports,
		FailedExecs: countFailed(s.Execs),
	}
	if s.End != nil {
		item.ExitCode, item.LastHeartbeat = &s.End.ExitCode, timestamp(s.End.At)
		item.EndReason = s.End.Reason()
	}
	if s.State == sandbox.Running {
		item.LastHeartbeat = timestamp(time.Now())
	}
	if s.LoadErr != nil {
		item.Error = s.LoadErr.Error()
	}
	return item
}

// describeResult puts a command's status in words. end is nil if none was recorded.
func describeResult(status budget.Status, end *session.End) string {
	switch {
	case status != budget.Failed || end == nil:
		return strings.ToLower(string(status))
	case end.Reason() == session.Exited, end.Reason() == session.Errored:
		return fmt.Sprintf("failed (%d)", end.ExitCode)
	}
	return fmt.Sprintf("failed (%s)", end.Reason())
}

func resultOf(s sandbox.Status) string {
	if s.LoadErr != nil {
		return "damaged record"
	}
	var parts []string
	if s.Command != budget.Running && s.Command != sandbox.Initializing {
		parts = append(parts, describeResult(s.Command, s.End))
	}
	if failed := countFailed(s.Execs); failed > 0 {
		parts = append(parts, fmt.Sprintf("failed execs: %d", failed))
	}
	if s.Pending {
		parts = append(parts, "work waits")
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}

func (a *app) printList(all []sandbox.Status, onlyIDs bool) error {
	document := listDocument{Sessions: make([]listItem, 0, len(all)), Total: len(all)}
	rows := [][]string{{"ID", "NAME", "STATE", "RESULT", "COMMAND", "AGE", "CHECKOUT"}}
	if onlyIDs {
		rows = nil
	}
	for _, s := range all {
		if s.LoadErr != nil {
			a.log.Warnf("%v; `parallel-cc sandbox kill %s` removes that session", s.LoadErr, s.ID.Short())
		}
		switch age := strings.ToLower(units.HumanDuration(time.Since(s.CreatedAt))); {
		case a.json:
			document.Sessions = append(document.Sessions, itemOf(s))
		case onlyIDs:
			rows = append(rows, []string{string(s.ID)})
		case s.CreatedAt.IsZero():
			rows = append(rows, []string{s.ID.Short(), "-", string(s.State), resultOf(s)})
		default:
			rows = append(rows, []string{s.ID.Short(), cmp.Or(s.Name, "-"), string(s.State), resultOf(s), fmt.Sprintf("%.30s", cmp.Or(s.Prompt, s.Program, "-")), age, s.Checkout})
		}
	}
	if a.json {
		return printJSON(a.streams.Out, document, true)
	}
	if len(all) == 0 {
		a.log.Infof("no sandboxes")
		return nil
	}
	return printTable(a.streams.Out, rows)
}
