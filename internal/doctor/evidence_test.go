package doctor

import (
	"os"
	"strings"
	"testing"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// No engine at hand ignores a setting, so here the evidence is made up.
func TestTheCanaryNoticesEachBreach(t *testing.T) {
	mine, err := os.Stat(t.TempDir())
	testrig.Must(t, err)
	for _, c := range []struct {
		breach func(*tunnel.Confinement)
		fails  string
	}{
		{func(*tunnel.Confinement) {}, ""},
		{func(c *tunnel.Confinement) { c.Memory = 0 }, "canary limits"},
		{func(c *tunnel.Confinement) { c.CPUs = 4 }, "canary limits"},
		{func(c *tunnel.Confinement) { c.Pids = 0 }, "canary limits"},
		{func(c *tunnel.Confinement) { c.Capabilities = 1 }, "canary privileges"},
		{func(c *tunnel.Confinement) { c.UID, c.Capabilities = 0, rootCapabilities|1<<21 }, "canary privileges"},
		{func(c *tunnel.Confinement) { c.NoNewPrivileges = false }, "canary privileges"},
		{func(c *tunnel.Confinement) { c.Seccomp = false }, "canary privileges"},
		{func(c *tunnel.Confinement) { c.Interfaces = []string{"eth0"} }, "canary network"},
	} {
		e := evidence{file: mine, mine: mine, inside: tunnel.Confinement{UID: 1, NoNewPrivileges: true, Seccomp: true, Memory: 1 << 30, CPUs: 2, Pids: 99}}
		e.applied.Limits.Memory.Value, e.applied.Limits.CPUs.Value, e.applied.Limits.Pids.Value = 1<<30, 2, 99
		c.breach(&e.inside)
		var failed []string
		for _, check := range e.checks(provider.Spec{}) {
			if check.Status != provider.OK && check.Remedy != "" {
				failed = append(failed, check.Name)
			}
		}
		testrig.Equal(t, "failed checks", strings.Join(failed, ", "), c.fails)
	}
}
