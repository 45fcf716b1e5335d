package run_test

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"
	"syscall"
	"testing"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/test/faulty"
	. "parallel-cc/internal/test/testrig"
)

// goroutineLauncher runs each pool worker in a goroutine of this process.
type goroutineLauncher struct {
	world   *world
	workers sync.WaitGroup
	// stop ends the latest worker.
	stop func()
}

func (l *goroutineLauncher) ID() string { return "test" }

func (l *goroutineLauncher) Launch(encoded []byte, _ []string) error {
	var order sandbox.WarmOrder
	if err := json.Unmarshal(encoded, &order); err != nil {
		return err
	}
	source := signals.NewRelay()
	l.stop = func() { source.Send(syscall.SIGTERM) }
	l.workers.Go(func() { _ = l.world.manager().RunPoolWorker(l.world.Context(), order, source) })
	return nil
}

// awaitWarmSandbox returns the id of the warm sandbox that waits for a run.
func (w *world) awaitWarmSandbox() provider.ID {
	w.Helper()
	var id provider.ID
	Eventually(w, "a warm sandbox", func() bool {
		listing, _ := w.manager().List(w.Context())
		for _, status := range listing.Sessions {
			if status.IsWarm() && status.State == sandbox.Running {
				id = status.ID
			}
		}
		return id != ""
	})
	return id
}

func TestAWarmSandboxServesOneRun(t *testing.T) {
	t.Parallel()
	for _, mode := range workspaceModes() {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			launcher := &goroutineLauncher{world: w}
			w.runner.Launcher = launcher
			runWarm := func(script string) run.Result {
				options := w.options(mode, script)
				options.Config.Sandbox.Warm = time.Minute
				result, err := w.run(options)
				Must(t, err)
				return result
			}
			runWarm("true")
			warm := w.awaitWarmSandbox()
			Equal(t, "the second run's sandbox", runWarm(changeAndExit).Session, warm)
			Equal(t, "the changes arrived", w.hasChanges(), true)

			w.awaitWarmSandbox()
			launcher.stop()
			launcher.workers.Wait()
			w.expectNothingLeft()
		})
	}
}

// openGroup opens a batch of shell commands.
func (w *world) openGroup(tasks int) *run.Group {
	w.Helper()
	options := w.options(config.WorkspaceAuto, "")
	options.Args = nil
	options.Batch = &run.BatchOptions{Commands: true, FirstTask: "true"}
	job, err := w.runner.Resolve(w.Context(), options)
	Must(w, err)
	group, err := w.runner.OpenGroup(w.Context(), job, run.GroupOptions{Tasks: tasks})
	Must(w, err)
	return group
}

func (w *world) runTask(group *run.Group, number int, script string) (result run.Result, dir string, err error) {
	dir = fmt.Sprint(w.checkout, "-task-", number)
	output := &Buffer{}
	result, err = group.RunTask(w.Context(), run.Task{
		Number:    number,
		Text:      script,
		Log:       w.runner.Log,
		Stdout:    output,
		Stderr:    output,
		Signals:   w.signals,
		OnCreated: func(provider.ID) (string, error) { return dir, os.Mkdir(dir, 0o700) },
	})
	result.Close()
	return result, dir, err
}

func TestEachTaskExportsItsChangesAndLeavesThemPending(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	group := w.openGroup(4)
	w.sh("echo later >file") // The tasks see the snapshot, and not this.

	changed, dir, err := w.runTask(group, 1, "grep -q old file && echo one >added")
	Must(t, err)
	Equal(t, "pending", changed.Changes.Pending, true)
	Contains(t, Read(t, dir+"/changes.patch"), "+one")

	unchanged, _, err := w.runTask(group, 2, "true")
	Must(t, err)
	Equal(t, "pending", unchanged.Changes.Pending, false)

	w.provider.When(changesMade, w.provider.CutTunnels)
	lost, dir, err := w.runTask(group, 3, `echo three >added; echo CHANGES-"MADE"; sleep 600`)
	w.expectError(err, is(client.ErrLost))
	Contains(t, Read(t, dir+"/changes.patch"), "+three")

	w.provider.At(faulty.AfterCreate, faulty.Fail)
	_, _, err = w.runTask(group, 4, "true")
	w.expectError(err, is(faulty.ErrInjected))

	Must(t, group.Close(t.Context(), 1))
	Equal(t, "the checkout", w.sh("git status --short"), "M file")
	for _, result := range []run.Result{changed, lost} {
		changes, err := w.open(result.Session).PendingChanges(t.Context())
		Must(t, err)
		Must(t, changes.Discard(t.Context()))
	}
	w.expectNothingLeft()
}
