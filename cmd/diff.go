package cmd

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/audit"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

type diffOptions struct {
	session sessionOptions
	paths   pathArguments
	stat    bool
}

type diffDocument struct {
	Success   bool                   `json:"success"`
	SessionID provider.ID            `json:"sessionId"`
	Diff      string                 `json:"diff"`
	Refs      []string               `json:"refs"`
	Commits   []gitsync.Commit       `json:"commits"`
	Risky     []audit.RiskyGroup     `json:"risky"`
	Omitted   []workspace.OmittedDir `json:"omitted,omitempty"`
	Audit     *audit.Report          `json:"audit,omitempty"`
}

func newDiffCommand(p process) *cobra.Command {
	var options diffOptions
	command := &cobra.Command{
		Use:   "diff ID [-- PATH...]",
		Short: "Show a run's pending changes",
		Long: `Show a run's pending changes, as a patch against the current checkout.
When the output is a pipe or a file, the patch includes binary files and can be
passed to git apply. A sandbox that mounts the checkout writes to it directly, so
use git diff to see those changes.

The run's commits, the files that the host would run, and the report of a run
with --audit follow on stderr. Installed packages and large ignored directories
are left out of the patch, unless you give paths to include.

` + pathsHelp,
		Example: `  parallel-cc sandbox diff 7ab75130
  parallel-cc sandbox diff --stat 7ab75130
  parallel-cc sandbox diff 7ab75130 -- package.json src`,
		RunE: options.paths.runWithID(&options.session, func(ctx context.Context) error {
			return runDiff(ctx, p, options)
		}),
	}
	options.session.addFlags(p, command)
	command.Flags().BoolVar(&options.stat, "stat", false, "list the changed files instead of printing a patch")
	return command
}

func runDiff(ctx context.Context, p process, o diffOptions) error {
	return o.session.openInterruptible(ctx, p, session.Reading, func(ctx context.Context, t target) error {
		out := p.output(o.session.output).cancellable(ctx)
		var buffered strings.Builder
		patch := out.stdout
		if out.json {
			patch = &buffered
		}
		result, err := o.writePatch(ctx, t, patch, !out.json && terminal.IsTerminal(p.streams.Out))
		if err != nil {
			return err
		}
		for _, text := range result.Unmatched {
			out.log.Warnf("no pending change matches %q", text)
		}
		if out.json {
			return printJSON(out.stdout, newDiffDocument(t, buffered.String(), result))
		}
		// After a signal the messages are left out, because stderr may be the same full pipe as stdout.
		if ctx.Err() == nil {
			o.printNotes(out.log, t, result)
		}
		return nil
	})
}

func (o diffOptions) writePatch(
	ctx context.Context, t target, patch io.Writer, onTerminal bool,
) (workspace.DiffResult, error) {
	paths, err := o.paths.parse(t.Checkout)
	if err != nil {
		return workspace.DiffResult{}, err
	}
	pending, err := openPendingChanges(ctx, t)
	if err != nil {
		return workspace.DiffResult{}, err
	}
	defer pending.Close()
	if onTerminal {
		escaper := terminal.NewEscaper(patch) // The sandbox has written this text.
		defer escaper.Flush()
		patch = escaper
	}
	return pending.Diff(ctx, patch, workspace.DiffOptions{Format: o.gitOptions(onTerminal), Paths: paths})
}

// gitOptions returns the options of `git diff` that select the format.
func (o diffOptions) gitOptions(onTerminal bool) []string {
	switch {
	case o.stat:
		// At the usual width git would cut off the start of a long path, which says where the file is.
		return []string{"--stat=400", "--stat-graph-width=20"}
	case onTerminal:
		return []string{"--patch"}
	}
	return []string{"--binary"}
}

// newDiffDocument returns a document whose lists are never null.
func newDiffDocument(t target, patch string, result workspace.DiffResult) diffDocument {
	return diffDocument{
		Success:   true,
		SessionID: t.ID,
		Diff:      patch,
		Refs:      append([]string{}, result.Git.Refs...),
		Commits:   append([]gitsync.Commit{}, result.Git.Commits...),
		Risky:     audit.GroupRisky(result.Risky),
		Omitted:   result.Omitted,
		Audit:     t.Audit(),
	}
}

// printNotes prints what the patch does not show. A user who has named paths is told only about those.
func (o diffOptions) printNotes(log *terminal.Printer, t target, result workspace.DiffResult) {
	if len(o.paths) == 0 {
		printAuditOrGit(log, t.Audit(), result.Git)
	}
	if len(result.Omitted) > 0 {
		var dirs []string
		for _, dir := range result.Omitted {
			dirs = append(dirs, fmt.Sprintf("%s (%s)", quoteName(dir.Path), countOf(dir.Files, "file")))
		}
		log.Reportf("these pending changes are not shown: %s; `parallel-cc sandbox diff %s -- :/` shows everything",
			workspace.Summarize(dirs), t.ID.Short())
	}
	printRisky(log, audit.GroupRisky(result.Risky))
}

// printAuditOrGit prints the report of an audited run, which includes the run's git work, or else only that work.
func printAuditOrGit(log *terminal.Printer, report *audit.Report, git workspace.GitChanges) {
	if report != nil {
		printAudit(log, report)
	}
	rows := gitRows(audit.DescribeGit(git))
	if len(rows) > 0 && (report == nil || report.Files == nil) {
		log.Infof("pending changes in git\n%s", rows.text())
	}
}
