package run_test

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"testing"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/test/faulty"
	. "parallel-cc/internal/test/testrig"
)

// changesMade is printed by the command once it has made its changes. The script spells it in two parts, so that the
// script itself does not set off a trigger.
const (
	changesMade     = "CHANGES-MADE"
	changeAndExit   = makeChanges + `; echo CHANGES-"MADE"`
	changeAndRemain = changeAndExit + "; exec sleep 600"
)

// failure is one way in which a run can go wrong.
type failure struct {
	name   string
	script string
	inject func(w *world, options *run.Options)
	// isErr, if set, recognises the error of the run. Otherwise there must be none.
	isErr  func(error) bool
	reason session.EndReason
	// needsRepair means that the changes may stay behind until the provider works again.
	needsRepair bool
}

func is(target error) func(error) bool {
	return func(err error) bool { return errors.Is(err, target) }
}

func failAt(point faulty.Point) func(*world, *run.Options) {
	return func(w *world, _ *run.Options) { w.provider.At(point, faulty.Fail) }
}

func failuresBeforeTheCommand() []failure {
	return []failure{
		{name: "create fails", inject: failAt(faulty.BeforeCreate), isErr: is(faulty.ErrInjected)},
		{name: "create fails late", inject: failAt(faulty.AfterCreate), isErr: is(faulty.ErrInjected)},
		{name: "dial fails", inject: failAt(faulty.BeforeDial), isErr: is(faulty.ErrInjected)},
		{name: "tunnel breaks during the checks", isErr: is(client.ErrLost), inject: func(w *world, _ *run.Options) {
			w.provider.When(`"examine"`, w.provider.CutTunnels)
		}},
		{name: "signal during create", isErr: signals.IsInterrupted, inject: func(w *world, _ *run.Options) {
			w.provider.At(faulty.AfterCreate, func(ctx context.Context) error {
				w.signals.Send(syscall.SIGINT)
				<-ctx.Done()
				return ctx.Err()
			})
		}},
		{name: "kill during create", isErr: signals.IsInterrupted, inject: func(w *world, _ *run.Options) {
			w.provider.At(faulty.AfterCreate, func(ctx context.Context) error {
				Must(w, w.manager().State.Session(w.sessions()[0]).RequestKill())
				<-ctx.Done()
				return ctx.Err()
			})
		}},
	}
}

func failuresAfterTheStart() []failure {
	return []failure{
		{name: "nothing fails", script: changeAndExit, reason: session.Exited},
		{name: "command fails", script: changeAndExit + "; exit 3", reason: session.Exited},
		{name: "signal", script: changeAndRemain, reason: session.Interrupted, inject: func(w *world, _ *run.Options) {
			w.provider.When(changesMade, func() { w.signals.Send(syscall.SIGTERM) })
		}},
		{
			name: "tunnel breaks", script: changeAndRemain, reason: session.SandboxStopped,
			isErr: is(client.ErrLost), needsRepair: true,
			inject: func(w *world, _ *run.Options) { w.provider.When(changesMade, w.provider.CutTunnels) },
		},
		{
			name: "engine goes away", script: changeAndRemain, reason: session.SandboxStopped,
			isErr: is(client.ErrLost), needsRepair: true,
			inject: func(w *world, _ *run.Options) {
				w.provider.When(changesMade, func() {
					for _, point := range []faulty.Point{faulty.BeforeCreate, faulty.BeforeDial, faulty.BeforeRemove} {
						w.provider.At(point, faulty.Fail)
					}
					w.provider.CutTunnels()
				})
			},
		},
	}
}

func workspaceModes() []config.WorkspaceMode {
	return []config.WorkspaceMode{config.WorkspaceBind, config.WorkspaceCopy}
}

type lifetime string

const (
	ephemeral lifetime = "ephemeral"
	detached  lifetime = "detached"
	kept      lifetime = "kept"
)

func (l lifetime) apply(options *run.Options) {
	options.Detach = l == detached
	options.Keep = l == kept
}

// forEachKindOfRun runs a parallel subtest for each lifetime and workspace mode.
func forEachKindOfRun(t *testing.T, name string, test func(*world, lifetime, config.WorkspaceMode)) {
	for _, life := range []lifetime{ephemeral, detached, kept} {
		for _, mode := range workspaceModes() {
			t.Run(fmt.Sprintf("%s/%s/%s", life, mode, name), func(t *testing.T) {
				t.Parallel()
				test(newWorld(t), life, mode)
			})
		}
	}
}

func (w *world) expectError(err error, isErr func(error) bool) {
	w.Helper()
	if isErr == nil {
		Must(w, err)
	} else if !isErr(err) {
		w.Fatalf("got the wrong error: %v", err)
	}
}

// cleanUpAsAUser does what the messages tell a user to do once the provider works again.
func (w *world) cleanUpAsAUser() {
	w.Helper()
	w.provider.Repair()
	_, err := w.manager().Prune(w.Context())
	Must(w, err)
	for _, id := range w.sessions() {
		killed, err := w.open(id).Kill(w.Context())
		Must(w, err)
		Equal(w, "the kill cleaned up", killed.CleanedUp, true)
	}
}

func TestAFailedStartLeavesNothing(t *testing.T) {
	t.Parallel()
	for _, f := range failuresBeforeTheCommand() {
		forEachKindOfRun(t, f.name, func(w *world, life lifetime, mode config.WorkspaceMode) {
			options := w.options(mode, changeAndExit)
			life.apply(&options)
			f.inject(w, &options)
			result, err := w.run(options)
			w.expectError(err, f.isErr)
			Equal(w, "kept", result.Changes.Kept, false)
			Equal(w, "the checkout is untouched", w.isUntouched(), true)
			w.expectNothingLeft()
		})
	}
}

func TestChangesSurviveEveryEndOfARun(t *testing.T) {
	t.Parallel()
	for _, f := range failuresAfterTheStart() {
		forEachKindOfRun(t, f.name, func(w *world, life lifetime, mode config.WorkspaceMode) {
			options := w.options(mode, f.script)
			life.apply(&options)
			if f.inject != nil {
				f.inject(w, &options)
			}
			result, err := w.run(options)
			w.expectError(err, f.isErr)
			Equal(w, "reason", result.Reason, f.reason)
			Equal(w, "kept", result.Changes.Kept, life == kept)
			if !f.needsRepair {
				Equal(w, "the changes arrived with the run", w.hasChanges(), true)
			}
			if life != kept && !f.needsRepair {
				w.expectNothingLeft()
			}
			w.cleanUpAsAUser()
			Equal(w, "the changes arrived", w.hasChanges(), true)
			w.expectNothingLeft()
		})
	}
}

func TestChangesSurviveEveryEndOfAnExec(t *testing.T) {
	t.Parallel()
	for _, f := range failuresAfterTheStart() {
		for _, mode := range workspaceModes() {
			t.Run(fmt.Sprintf("%s/%s", mode, f.name), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				handle := w.keep(mode)
				options := w.options(mode, f.script)
				if f.inject != nil {
					f.inject(w, &options)
				}
				result, err := w.exec(handle, options)
				w.expectError(err, f.isErr)
				Equal(w, "reason", result.Reason, f.reason)
				Equal(w, "sandboxes", len(w.sandboxes()), 1)
				if !f.needsRepair {
					Equal(w, "the changes arrived with the exec", w.hasChanges(), true)
				}
				w.cleanUpAsAUser()
				Equal(w, "the changes arrived", w.hasChanges(), true)
				w.expectNothingLeft()
			})
		}
	}
}

func TestKillEndsARunAndAppliesItsChanges(t *testing.T) {
	t.Parallel()
	forEachKindOfRun(t, "kill", func(w *world, life lifetime, mode config.WorkspaceMode) {
		killErr := make(chan error, 1)
		w.provider.When(changesMade, func() {
			go func() {
				_, err := w.open(w.sessions()[0]).Kill(w.Context())
				killErr <- err
			}()
		})
		options := w.options(mode, changeAndRemain)
		life.apply(&options)
		result, err := w.run(options)
		Must(w, err)
		Must(w, <-killErr)
		Equal(w, "reason", result.Reason, session.Killed)
		Equal(w, "the changes arrived", w.hasChanges(), true)
		w.expectNothingLeft()
	})
}

func TestASandboxThatCannotBeRemovedIsLeftToTheNextRun(t *testing.T) {
	t.Parallel()
	for _, mode := range workspaceModes() {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.provider.At(faulty.BeforeRemove, faulty.Fail)
			result, err := w.run(w.options(mode, changeAndExit))
			Must(w, err)
			Equal(w, "succeeded", result.Succeeded(), true)
			Equal(w, "the changes arrived", w.hasChanges(), true)
			Contains(w, w.output(), "the next run tries again")

			w.provider.Repair()
			_, err = w.run(w.options(mode, "true"))
			Must(w, err)
			w.expectNothingLeft()
		})
	}
}

func TestATimeoutEndsTheCommandAndKeepsItsChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// The changes are made on the way out, so that the test does not depend on how soon the command starts.
	options := w.options(config.WorkspaceCopy, "trap '"+makeChanges+"; exit 0' TERM; sleep 600 & wait")
	options.Config.Sandbox.Timeout = 2 * time.Second
	result, err := w.run(options)
	Must(w, err)
	Equal(w, "reason", result.Reason, session.TimedOut)
	Equal(w, "exit code", result.ExitCode, 124)
	Equal(w, "the changes arrived", w.hasChanges(), true)
	w.expectNothingLeft()
}

func TestHeldChangesOutlastEveryTeardownUntilTheUserDecides(t *testing.T) {
	t.Parallel()
	for _, life := range []lifetime{ephemeral, detached, kept} {
		for _, decision := range []string{"apply", "discard"} {
			t.Run(fmt.Sprintf("%s/%s", life, decision), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				options := w.options(config.WorkspaceAuto, changeAndExit)
				options.NoApply = true
				life.apply(&options)
				result, err := w.run(options)
				Must(w, err)
				killed, err := w.open(result.Session).Kill(w.Context())
				Must(w, err)
				Equal(w, "pending after a kill", killed.Changes.Pending, true)
				_, err = w.manager().Prune(w.Context())
				Must(w, err)
				Equal(w, "the checkout is untouched", w.isUntouched(), true)

				changes, err := w.open(result.Session).PendingChanges(w.Context())
				Must(w, err)
				defer changes.Close()
				if decision == "apply" {
					_, err = changes.Apply(w.Context(), false)
				} else {
					err = changes.Discard(w.Context())
				}
				Must(w, err)
				Equal(w, "the changes arrived", w.hasChanges(), decision == "apply")
				w.expectNothingLeft()
			})
		}
	}
}
