package doctor

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestPrivilegesAreDescribedAsFound(t *testing.T) {
	t.Parallel()
	const hardened = "; no-new-privileges is set; seccomp is on"
	for want, inside := range map[string]tunnel.Confinement{
		"uid 7 with no capabilities":                                             {UID: 7},
		"root with no capabilities":                                              {},
		"root with the capabilities CHOWN":                                       {Capabilities: capChown},
		"root with the capabilities CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID": {Capabilities: rootCapabilities},
	} {
		inside.NoNewPrivileges = true
		inside.Seccomp = true
		Equal(t, "the detail", checkPrivileges(inside, false).Detail, want+hardened)
	}
	Equal(t, "the detail where the runtime hides the rest",
		checkPrivileges(tunnel.Confinement{UID: 7}, true).Detail, "uid 7 with no capabilities")
}
