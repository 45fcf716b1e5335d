package e2e

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// The test holds the lock itself, which to other processes looks the same as a holder that has been stopped.
func TestATimeoutAndAKillBoundTheWaitForALock(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	unlock, err := f.store().Session(f.sessions()[0]).LockKept(t.Context())
	Must(t, err)
	t.Cleanup(unlock)

	const notice = "waiting for another parallel-cc process, which is using sandbox"
	Contains(t, f.refusedExec("--timeout", "1s"), notice, "gave up waiting")
	Contains(t, f.cli(1, "sandbox", "kill", "box"), notice, "gave up waiting")
	unlock()
	f.killAndCheck()
}
