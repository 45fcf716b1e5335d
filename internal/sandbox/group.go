package sandbox

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

// Group is what the sandboxes of a batch share: one snapshot of the checkout, and the pins on its commits. A group has
// a session of its own, with no sandbox, so that a sweep removes the snapshot and the pins after a kill.
type Group struct {
	manager  Manager
	session  *session.Session
	work     *workspace.Record
	snapshot *workspace.Snapshot
	sweep    *backgroundSweep
	// remote is set once a task has found that the provider cannot mount the host's files, so that later tasks need
	// not find out again.
	remote atomic.Bool
}

// OpenGroup takes the snapshot for a number of tasks that each have a sandbox like spec. precheck may be nil.
func (m Manager) OpenGroup(ctx context.Context, spec Spec, tasks int, precheck Precheck) (*Group, error) {
	if _, err := mountStrategies(m.Provider, spec.Workspace); err != nil {
		return nil, err
	}
	m.recoverCheckout(ctx, spec)
	owned, err := m.locks().beginSession(ctx, session.Record{
		Provider: m.Provider.Name(),
		Engine:   spec.record(ctx, m.Provider).Engine,
		Checkout: spec.Checkout,
		Name:     spec.Description.Name,
		Labels:   spec.Settings.Labels,
		Program:  fmt.Sprintf("(a batch of %d)", tasks),
		Tasks:    tasks,
		Detached: spec.Description.Detached,
		Logged:   spec.Description.Detached,
	})
	if err != nil {
		return nil, err
	}
	g := &Group{manager: m, session: owned}
	if err := g.takeSnapshot(ctx, spec, precheck); err != nil {
		_ = g.remove(ctx) // If this fails, the next sweep removes the session.
		return nil, err
	}
	g.sweep = m.startSweep(ctx)
	return g, nil
}

func (g *Group) takeSnapshot(ctx context.Context, spec Spec, precheck Precheck) error {
	planner := planner{state: g.manager.State, spec: spec, precheck: precheck}
	plan, err := planner.plan(ctx, g.session.ID, mountStrategy{Copy: true})
	if err != nil {
		return err
	}
	g.snapshot, err = plan.provisioner.Snapshot(ctx, spec.Workdir, g.manager.Log)
	if err != nil {
		return err
	}
	printWorkspaceWarnings(g.manager.Log, plan.provisioner, spec.Agent)
	g.work = plan.provisioner.Record()
	return workspace.NewPending(g.work, string(g.session.ID)).Pin(ctx)
}

// Dir returns the files of the group's own session.
func (g *Group) Dir() session.Dir { return g.session.Dir }

// RecordResultsDir stores where the batch writes its results, so that a sweep can clean up there after a kill.
func (g *Group) RecordResultsDir(path string) error { return g.session.RecordResultsDir(path) }

// Close records how the batch ended, and removes the group. Call it after the last task has ended.
func (g *Group) Close(ctx context.Context, end session.End) error {
	g.sweep.wait(ctx)
	g.session.End = &end
	if g.session.Logged {
		_ = g.session.Save() // Without a recorded end, the batch shows as failed.
	}
	if err := g.remove(ctx); err != nil {
		return errors.Join(errors.New("clean-up is left to the next run"), err)
	}
	return nil
}

func (g *Group) remove(ctx context.Context) error {
	if g.snapshot != nil {
		g.snapshot.Close()
	}
	t := g.manager.newTeardown(g.session, g.work)
	t.hasSandbox = false
	return t.runAndClose(ctx, discardChanges)
}

// taskSource is a freshSource that remembers, for the whole group, whether the provider can mount the host's files.
type taskSource struct {
	fresh freshSource
	group *Group
}

func (g *Group) taskSource(m Manager, planner planner, strategies []mountStrategy) source {
	if g.remote.Load() {
		strategies = []mountStrategy{{Copy: true, Remote: true}}
	}
	return taskSource{fresh: freshSource{manager: m, planner: planner, strategies: strategies}, group: g}
}

func (s taskSource) start(ctx context.Context, id provider.ID) (connection, error) {
	conn, err := s.fresh.start(ctx, id)
	if err != nil {
		return conn, err
	}
	s.group.remote.Store(conn.provisioner.Record().Sandbox.Remote)
	return conn, nil
}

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
	for _, ref := range imported.Parked {
		if ref.Repo == "." {
			e.BranchErr = hint.New(ref.Reason, "take the work with: "+ref.Command)
		}
	}
	result.Commits = imported.Commits
	result.Parked = imported.Parked
	return result
}
