package sandbox

import (
	"context"
	"fmt"
	"sync/atomic"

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

// OpenGroup takes one snapshot of the checkout for a batch, and records the session that holds that snapshot. tasks is
// the number of tasks, and spec describes each task's sandbox. precheck may be nil.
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
		return fmt.Errorf("cleanup failed: %w; the next run tries again, and so does `parallel-cc sandbox prune`", err)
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
