package doctor

import (
	"fmt"
	"strings"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
)

// The capabilities that a sandbox's root may have, as bits of the kernel's mask.
const (
	capChown       = 1 << 0
	capDACOverride = 1 << 1
	capFowner      = 1 << 3
	capSetGID      = 1 << 6
	capSetUID      = 1 << 7

	rootCapabilities = capChown | capDACOverride | capFowner | capSetGID | capSetUID
)

// checkPrivileges reports what a canary's user may do. ownKernel means that the runtime may have a kernel of its own,
// which hides everything except the capabilities.
func checkPrivileges(inside tunnel.Confinement, ownKernel bool) provider.Check {
	const name = "canary privileges"
	extra := inside.Capabilities
	if inside.UID == 0 {
		extra &^= rootCapabilities
	}
	if extra != 0 {
		detail := fmt.Sprintf("the test sandbox has capabilities that it should not have (mask %#x)", extra)
		return failure(name, detail, engineRemedy)
	}
	if !inside.NoNewPrivileges && !ownKernel {
		return failure(name, "no-new-privileges is not set in the test sandbox", engineRemedy)
	}

	detail := describeUser(inside)
	if inside.NoNewPrivileges {
		detail += "; no-new-privileges is set"
	}
	switch {
	case ownKernel:
		return passed(name, detail)
	case inside.Seccomp:
		return passed(name, detail+"; seccomp is on")
	}
	return warning(name, detail+"; seccomp is off",
		"turn on the container engine's default seccomp profile; for Docker, remove seccomp-profile from daemon.json")
}

// describeUser names the sandbox's user, and those of rootCapabilities that the user has.
func describeUser(inside tunnel.Confinement) string {
	user := fmt.Sprint("uid ", inside.UID)
	if inside.UID == 0 {
		user = "root"
	}
	var names []string
	for _, capability := range []struct {
		bit  uint64
		name string
	}{
		{capChown, "CHOWN"},
		{capDACOverride, "DAC_OVERRIDE"},
		{capFowner, "FOWNER"},
		{capSetGID, "SETGID"},
		{capSetUID, "SETUID"},
	} {
		if inside.Capabilities&capability.bit != 0 {
			names = append(names, capability.name)
		}
	}
	if len(names) == 0 {
		return user + " with no capabilities"
	}
	return user + " with the capabilities " + strings.Join(names, ", ")
}
