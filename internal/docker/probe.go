package docker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// probePingTimeout is how long Probe waits for the engine's first answer. Even a busy engine answers a ping at once, so
// a hung one can be reported early. The later requests may take as long as the caller allows.
const probePingTimeout = 5 * time.Second

// Probe implements provider.Provider.
func (p *Provider) Probe(ctx context.Context, spec provider.Spec) provider.Report {
	pingCtx, cancel := context.WithTimeout(ctx, probePingTimeout)
	defer cancel()
	e, err := p.connector.connect(pingCtx)
	if err != nil {
		return engineFailure(explainDeadline(p.options, err))
	}
	info, err := e.info(ctx)
	if err != nil {
		return engineFailure(explainDeadline(p.options, err))
	}
	checks := engineChecks(e.api, info, spec.Limits)
	checks = append(checks, settingFailures(ctx, e, info, spec)...)

	image, present, err := e.images.find(ctx, spec.Image)
	arch := info.Arch
	if present {
		arch = image.arch
	}
	checks = append(checks,
		guestCheck(p.options.Guests, p.options.Machine, arch),
		imageCheck(spec, present, explainDeadline(p.options, err)))

	report := provider.Report{
		Version:        info.Version,
		Checks:         checks,
		EnforcesLimits: info.Enforces.Memory && info.Enforces.CPU && info.Enforces.Pids,
		// Rootless Podman may copy the whole image in order to give its files to the user.
		Slow: !p.options.Guests.Ready(arch) || (info.Podman && info.Rootless),
	}
	_, failed := report.Problem()
	report.Ready = present && !failed
	return report
}

func engineFailure(err error) provider.Report {
	return provider.Report{Checks: []provider.Check{provider.Failed("engine", err)}}
}

// explainDeadline turns the expiry of the caller's own deadline into an error that names the engine.
// It returns any other error unchanged.
func explainDeadline(options Options, err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	endpoints, err := findEndpoints(options.Machine, options.Log)
	if err != nil {
		return err
	}
	return diagnose(options.Machine, endpoints[0], fmt.Errorf("%w in time", errTimeout))
}

// engineChecks returns the checks that need no request beyond the engine's info.
func engineChecks(api *apiClient, info engineInfo, limits provider.Limits) []provider.Check {
	description := fmt.Sprintf("%s %s, API %s, at %s",
		productName(info), info.Version, api.sdk.ClientVersion(), api.endpoint)
	checks := []provider.Check{okCheck("engine", description), rootlessCheck(info, api.machine)}
	checks = append(checks, limitChecks(info, limits)...)
	checks = append(checks, capacityChecks(api, info, limits.Memory.Value)...)
	checks = append(checks, selinuxCheck(info))
	if api.machine.OS == "windows" || api.machine.inWSL() {
		checks = append(checks, wslCheck(info))
	}
	return checks
}

// settingFailures returns a failed check for a runtime or a network that the engine does not have.
func settingFailures(ctx context.Context, e *engine, info engineInfo, spec provider.Spec) []provider.Check {
	var failures []provider.Check
	if err := info.checkRuntime(spec.Runtime); err != nil {
		failures = append(failures, provider.Failed("runtime", err))
	}
	// Resolving the bridge network would create it, and Probe must change nothing.
	if spec.Network == provider.NetworkBridge {
		return failures
	}
	if _, err := e.networks.resolve(ctx, spec.Network); err != nil {
		failures = append(failures, provider.Failed("network", err))
	}
	return failures
}

func productName(info engineInfo) string {
	switch {
	case info.Podman:
		return "Podman"
	case info.Desktop:
		return "Docker Desktop, engine"
	}
	return "Docker Engine"
}

func rootlessCheck(info engineInfo, m Machine) provider.Check {
	answer := "no"
	switch {
	case info.Rootless:
		answer = "yes"
	case info.Remapped:
		answer = "no; sandboxes do not use the engine's userns-remap"
	}
	return infoCheck("rootless", fmt.Sprintf("%s; the default user in a sandbox is %s", answer, hostIdentity(info, m)))
}

func limitChecks(info engineInfo, limits provider.Limits) []provider.Check {
	return []provider.Check{
		limitCheck(info, "memory limit", info.Enforces.Memory, provider.Limits{Memory: limits.Memory}),
		limitCheck(info, "swap limit", info.Enforces.Swap, provider.Limits{}),
		limitCheck(info, "cpu limit", info.Enforces.CPU, provider.Limits{CPUs: limits.CPUs}),
		limitCheck(info, "process limit", info.Enforces.Pids, provider.Limits{Pids: limits.Pids}),
	}
}

// limitCheck checks one kind of limit. wanted holds the user's limit of that kind, and no other.
func limitCheck(info engineInfo, name string, enforced bool, wanted provider.Limits) provider.Check {
	if _, _, err := fitLimits(info, wanted); err != nil {
		return provider.Failed(name, err)
	}
	if !enforced {
		return warnCheck(name, "not enforced by the container engine", enableLimitsHint(info))
	}
	return okCheck(name, "supported")
}

func selinuxCheck(info engineInfo) provider.Check {
	if !info.SELinux {
		return infoCheck("selinux", "not used by the container engine")
	}
	return infoCheck("selinux", "on; sandboxes run with label=disable, so your files are not relabelled")
}

func wslCheck(info engineInfo) provider.Check {
	if strings.Contains(strings.ToLower(info.Kernel), "microsoft") {
		return okCheck("wsl2", "the engine runs in WSL 2")
	}
	return warnCheck("wsl2", "the engine does not run in WSL 2, so it may not see your drives",
		"run `wsl --install`, then turn on \"Use the WSL 2 based engine\" in Docker Desktop")
}

func guestCheck(guests binary.Store, m Machine, arch string) provider.Check {
	switch {
	case arch != "amd64" && arch != "arm64":
		return provider.Failed("guest", hint.New("the architecture "+arch+" is not supported",
			"use an amd64 or arm64 container engine and image"))
	case guests.Ready(arch):
		return okCheck("guest", "parallel-cc's helper program is ready for linux/"+arch)
	case m.Installed("go"):
		return infoCheck("guest", "parallel-cc's helper program will be compiled for linux/"+arch+" on first use")
	}
	return provider.Failed("guest", hint.New(
		"this build of parallel-cc compiles its helper program on first use, but `go` is not on PATH",
		"add Go to PATH, or reinstall with `make install`"))
}

// imageCheck reports the result of looking for the sandbox's image.
func imageCheck(spec provider.Spec, present bool, findErr error) provider.Check {
	switch {
	case findErr != nil:
		return provider.Failed("image", findErr)
	case present:
		return okCheck("image", spec.Image)
	case spec.Pull == provider.PullNever:
		return provider.Failed("image", missingImageError(spec.Image))
	case provider.IsDefaultImage(spec.Image):
		return warnCheck("image", spec.Image+" is missing, and will be built on first use",
			"to build it now, run `parallel-cc image build`")
	}
	return warnCheck("image", spec.Image+" is missing, and will be pulled on first use",
		"to pull it now, run `docker pull "+spec.Image+"`")
}

func okCheck(name, detail string) provider.Check {
	return provider.Check{Name: name, Status: provider.OK, Detail: detail}
}

func infoCheck(name, detail string) provider.Check {
	return provider.Check{Name: name, Status: provider.Info, Detail: detail}
}

func warnCheck(name, detail, remedy string) provider.Check {
	return provider.Check{Name: name, Status: provider.Warn, Detail: detail, Remedy: remedy}
}
