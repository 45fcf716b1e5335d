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
		return strings.Contains(w.output(), "waiting for another parallel-cc process, which is using sandbox")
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
	Contains(t, fmt.Sprint(err), "changes are kept", "gave up waiting")

	unlock()
	_, err = w.run(w.options(config.WorkspaceBind, "true"))
	Must(t, err)
	Equal(t, "the changes arrived", w.hasChanges(), true)
	w.expectNothingLeft()
}

func TestAWaitForASandboxThatIsStartingIsBounded(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	job, err := w.runner.Resolve(t.Context(), w.options(config.WorkspaceBind, "true"))
	Must(t, err)
	owned, err := w.manager().Begin(t.Context(), job.Sandbox, nil)
	Must(t, err)
	defer owned.Close()
	err = w.open(owned.ID()).WithLockTimeout(50 * time.Millisecond).WaitReady(t.Context())
	Contains(t, fmt.Sprint(err), "gave up waiting for another parallel-cc process")
}

func TestARunDoesNotWaitForAnotherSessionsLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	handle := w.keep(config.WorkspaceBind)
	unlock, err := handle.Dir().LockKept(t.Context())
	Must(t, err)
	defer unlock()
	Must(t, handle.Dir().RequestKill()) // This is what a kill leaves when it gives up.
	result, err := w.run(w.options(config.WorkspaceBind, "true"))
	Must(t, err)
	Equal(t, "succeeded", result.Succeeded(), true)
}
