package run_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/test/faulty"
	. "parallel-cc/internal/test/testrig"
)

func TestAWaitForALockIsAnnouncedAndThenGoesOn(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	handle := w.keep(config.WorkspaceBind)
	unlock, err := handle.Dir().LockKept(t.Context())
	Must(t, err)
	done := make(chan error)
	go func() {
		_, err := w.exec(handle, w.options(config.WorkspaceBind, changeAndExit))
		done <- err
	}()
	Eventually(t, "the notice", func() bool {
		return strings.Contains(w.output(), "waiting for another parallel-cc process, which is using the sandbox")
	})
	unlock()
	Must(t, <-done)
	Equal(t, "the changes arrived", w.hasChanges(), true)
}

func TestAttachGivesUpOnALockThatIsNeverReleased(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	handle := w.keep(config.WorkspaceBind)
	unlock, err := handle.Dir().LockKept(t.Context())
	Must(t, err)
	defer unlock()
	_, err = handle.WithLockTimeout(50*time.Millisecond).Attach(t.Context(), sandbox.AttachOptions{})
	Contains(t, fmt.Sprint(err), "gave up waiting for another parallel-cc process")
}

func TestChangesThatMissedALockAreAppliedByTheNextRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	unlock, err := fsutil.Lock(t.Context(), w.manager().State.LockFile(w.checkout+"/.git"))
	Must(t, err)
	job, err := w.runner.Resolve(t.Context(), w.options(config.WorkspaceCopy, ""))
	Must(t, err)
	manager := w.manager()
	manager.LockTimeout = 50 * time.Millisecond
	owned, err := manager.Begin(t.Context(), job.Sandbox, nil)
	Must(t, err)
	Must(t, owned.Start(t.Context()))
	Must(t, owned.Provision(t.Context()))
	command := client.Command{Args: []string{"sh", "-ec", makeChanges}, Dir: provider.WorkspaceDir, Umask: 0o022}
	_, err = owned.Exec(t.Context(), command).Wait()
	Must(t, err)
	_, err = owned.Finish(t.Context(), sandbox.FinishOptions{})
	owned.Close()
	Contains(t, fmt.Sprint(err), "work is kept", "gave up waiting")

	unlock()
	_, err = w.run(w.options(config.WorkspaceBind, "true"))
	Must(t, err)
	Equal(t, "the changes arrived", w.hasChanges(), true)
	w.expectNothingLeft()
}

// renamed is the same provider under another name.
type renamed struct{ provider.Provider }

func (renamed) Name() string { return "other" }

func TestARunRecoversTheChangesOfAKilledRunOnAnotherProvider(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	// A run that can neither collect nor remove its sandbox leaves the same state as one that was killed.
	w.provider.When(changesMade, func() {
		w.provider.At(faulty.BeforeRemove, faulty.Fail)
		w.provider.CutTunnels()
	})
	_, err := w.run(w.options(config.WorkspaceCopy, changeAndRemain))
	Contains(t, fmt.Sprint(err), "work is kept")
	Equal(t, "the checkout is untouched", w.isUntouched(), true)

	w.provider.Repair()
	other := renamed{Provider: w.provider}
	w.runner.Sandboxes.Provider = other
	w.runner.Sandboxes.Providers = provider.Registry{other, w.provider}
	result, err := w.run(w.options(config.WorkspaceCopy, "grep -q new file"))
	Must(t, err)
	Equal(t, "the new run saw the changes", result.ExitCode, 0)
	Equal(t, "the changes arrived", w.hasChanges(), true)
	w.expectNothingLeft()
}
