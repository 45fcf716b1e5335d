package sandbox

import (
	"context"
	"errors"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
)

// ExportOptions says where a task leaves its changes, which also stay pending.
type ExportOptions struct {
	// Dir gets the changed files and a patch.
	Dir string
	// Branch, if set, is the one branch of the sandbox that is imported to the host.
	Branch string
}

// Export says what a task has left.
type Export struct {
	// Files counts the changed files.
	Files int
	// Err is the reason that the directory is incomplete.
	Err error
	// BranchErr is the reason that the branch was not imported.
	BranchErr error
}

// export writes a task's collected changes to its directory.
func (g *Group) export(ctx context.Context, task changeSet, options ExportOptions) *Export {
	result, err := g.snapshot.Export(ctx, task.work, options.Dir)
	for _, warning := range result.Warnings {
		task.manager.Log.Alertf("%s", warning)
	}
	return &Export{Files: result.Files, Err: err}
}

// importBranch gives a task that has used git its own pins, and imports its branch if it has one. It returns result
// with the imported commits added, and records any failure in e.
func (e *Export) importBranch(
	ctx context.Context, task changeSet, branch string, result workspace.ApplyResult,
) workspace.ApplyResult {
	pending := task.pending()
	if !pending.HasGitChanges() {
		return result
	}
	// The task's commits may stay pending for longer than the group's pins last.
	e.Err = errors.Join(e.Err, pending.Pin(ctx))
	if branch == "" {
		return result
	}
	imported, err := pending.ImportBranch(ctx, task.applyOptions(false), branch)
	e.BranchErr = err
	for _, ref := range imported.PendingRefs {
		if ref.Repo == "." {
			e.BranchErr = hint.New(ref.Reason,
				"the changes are saved as a pending ref; "+gitsync.Advice(ref.Ref, ref.Command))
		}
	}
	result.Commits = imported.Commits
	result.PendingRefs = imported.PendingRefs
	return result
}
