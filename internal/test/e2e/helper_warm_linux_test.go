package e2e

import (
	"encoding/json"
	"slices"

	. "parallel-cc/internal/test/testrig"
)

// warmSandboxes returns the session ids of the warm sandboxes that are running, oldest first.
func (f *fixture) warmSandboxes() (ids []string) {
	f.Helper()
	var list struct {
		Sessions []struct {
			ID, State string
			Spare     bool
		}
	}
	Must(f, json.Unmarshal([]byte(f.sh("parallel-cc sandbox list --json")), &list))
	for _, s := range list.Sessions {
		if s.Spare && s.State == "running" {
			ids = append(ids, s.ID)
		}
	}
	slices.Reverse(ids)
	return ids
}

// awaitWarmSandbox waits until every session and every container is a warm sandbox, and returns the id of the oldest,
// which the next run gets.
func (f *fixture) awaitWarmSandbox() string {
	f.Helper()
	var ids []string
	Eventually(f, "only warm sandboxes", func() bool {
		ids = f.warmSandboxes()
		return len(ids) > 0 && len(f.sessions()) == len(ids) && len(f.containers("--all")) == len(ids)
	})
	return ids[0]
}

// emptyWarmPool kills the warm sandboxes, and waits until their worker has removed its files.
func (f *fixture) emptyWarmPool() {
	f.Helper()
	Eventually(f, "an empty pool", func() bool {
		f.cli(0, "sandbox", "kill", "--all")
		return len(f.sessions()) == 0 && f.sh("ls ~/.parallel-cc/spares") == ""
	})
}

// enableWarmPool makes every later run leave a warm sandbox, does a first run with flags, and returns the id of that
// run's warm sandbox. The pool is emptied when the test ends.
func (f *fixture) enableWarmPool(flags ...string) (id string) {
	f.Helper()
	f.setenv("PARALLEL_CC_WARM=10m")
	f.Cleanup(func() {
		f.awaitWarmSandbox()
		f.emptyWarmPool()
		f.assertNoLeftovers()
	})
	f.runInSandbox("true", flags...)
	return f.awaitWarmSandbox()
}
