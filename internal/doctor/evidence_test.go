package doctor

import (
	"os"
	"strings"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// No engine that the tests can start ignores a setting, so the evidence is made up.
func TestTheCanaryNoticesEachBreach(t *testing.T) {
	t.Parallel()
	ownFile, err := os.Stat(t.TempDir())
	Must(t, err)
	rootWithSysAdmin := func(c *tunnel.Confinement) {
		c.UID = 0
		c.Capabilities = rootCapabilities | 1<<21
	}
	for _, c := range []struct {
		breach func(*tunnel.Confinement)
		fails  string
	}{
		{func(*tunnel.Confinement) {}, ""},
		{func(c *tunnel.Confinement) { c.Memory = 0 }, "canary limits"},
		{func(c *tunnel.Confinement) { c.CPUs = 4 }, "canary limits"},
		{func(c *tunnel.Confinement) { c.Pids = 0 }, "canary limits"},
		{func(c *tunnel.Confinement) { c.Capabilities = 1 }, "canary privileges"},
		{rootWithSysAdmin, "canary privileges"},
		{func(c *tunnel.Confinement) { c.NoNewPrivileges = false }, "canary privileges"},
		{func(c *tunnel.Confinement) { c.Seccomp = false }, "canary privileges"},
		{func(c *tunnel.Confinement) { c.Interfaces = []string{"eth0"} }, "canary network"},
	} {
		e := evidence{
			sandboxFile: ownFile,
			hostFile:    ownFile,
			inside: tunnel.Confinement{
				UID: 1, NoNewPrivileges: true, Seccomp: true, Memory: 1 << 30, CPUs: 2, Pids: 99,
			},
		}
		e.applied.Limits.Memory.Value = 1 << 30
		e.applied.Limits.CPUs.Value = 2
		e.applied.Limits.Pids.Value = 99
		c.breach(&e.inside)
		Equal(t, "failed checks", failedChecks(e.checks(provider.Spec{})), c.fails)
	}
}

func TestARuntimeWithItsOwnKernelMayHideAllButCapabilities(t *testing.T) {
	t.Parallel()
	var e evidence
	e.applied.Limits.Pids.Value = 99
	spec := provider.Spec{Runtime: "runsc"}
	Equal(t, "failed checks", failedChecks(e.checks(spec)), "")
	e.inside.Capabilities = 1 << 21
	Equal(t, "failed checks with a capability", failedChecks(e.checks(spec)), "canary privileges")
}

func failedChecks(checks []provider.Check) string {
	var names []string
	for _, check := range checks {
		if check.Status != provider.OK && check.Remedy != "" {
			names = append(names, check.Name)
		}
	}
	return strings.Join(names, ", ")
}
