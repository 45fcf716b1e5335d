package e2e

import (
	"encoding/json"
	"strings"

	. "parallel-cc/internal/test/testrig"
)

// warmSandboxes returns the session ids of the warm sandboxes that are running.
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
	return ids
}

// awaitWarmSandbox waits until a single warm sandbox is the only session and the only container, and returns its id.
func (f *fixture) awaitWarmSandbox() (id string) {
	f.Helper()
	Eventually(f, "a single warm sandbox", func() bool {
		ids := f.warmSandboxes()
		id = strings.Join(ids, "")
		return len(ids) == 1 && len(f.sessions()) == 1 && len(f.containers("--all")) == 1
	})
	return id
}

// enableWarmPool makes every later run leave a warm sandbox, does a first run with flags, and returns the id of that
// run's warm sandbox. The last warm sandbox is removed when the test ends.
func (f *fixture) enableWarmPool(flags ...string) (id string) {
	f.Helper()
	f.setenv("PARALLEL_CC_WARM=10m")
	f.Cleanup(func() {
		f.cli(0, "sandbox", "kill", f.awaitWarmSandbox())
		f.assertNoLeftovers()
		Equal(f, "the pool worker's files", f.sh("ls ~/.parallel-cc/spares"), "")
	})
	f.runInSandbox("true", flags...)
	return f.awaitWarmSandbox()
}
