package docker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Probe implements provider.Provider.
func (p *Provider) Probe(ctx context.Context, spec provider.Spec) provider.Report {
	var report provider.Report
	add := func(checks ...provider.Check) { report.Checks = append(report.Checks, checks...) }
	e, err := p.connect(ctx)
	var t traits
	if err == nil {
		t, err = e.traits(ctx)
	}
	if err != nil {
		add(provider.Failed("engine", p.explainHang(err)))
		return report
	}
	report.Version, report.EnforcesLimits = t.version, t.enforces.memory && t.enforces.cpu && t.enforces.pids
	add(provider.Check{Name: "engine", Status: provider.OK,
		Detail: fmt.Sprintf("%s %s, API %s, at %s", t.product(), t.version, e.ClientVersion(), e.endpoint)})
	add(t.identityCheck(e.machine))
	add(t.limitChecks(spec.Limits)...)
	add(e.capacityChecks(t, spec.Limits.Memory.Value)...)
	add(t.selinuxCheck())
	if e.machine.OS == "windows" || e.machine.inWSL() {
		add(t.wslCheck())
	}
	if err := t.checkRuntime(spec.Runtime); err != nil {
		add(provider.Failed("runtime", err))
	}
	if spec.Network != provider.NetworkBridge { // ours would be made
		if _, err := p.resolveNetwork(ctx, e, spec.Network); err != nil {
			add(provider.Failed("network", err))
		}
	}
	image, present, err := e.findImage(ctx, spec.Image)
	if !present {
		image.arch = t.arch
	}
	add(p.guestCheck(e.machine, image.arch), imageCheck(spec, present, p.explainHang(err)))
	_, failed := report.Problem()
	report.Ready = present && !failed
	// Podman may copy the whole image to give it to the user.
	report.Slow = !p.options.Guests.Ready(image.arch) || (t.podman && t.rootless)
	return report
}

// explainHang names the engine when the caller's own deadline ran out first.
func (p *Provider) explainHang(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	endpoints, findErr := p.options.Machine.endpoints(p.options.Log)
	if findErr != nil {
		return findErr
	}
	return p.options.Machine.diagnose(endpoints[0], errTimeout)
}

func (t traits) product() string {
	switch {
	case t.podman:
		return "Podman"
	case t.desktop:
		return "Docker Desktop, engine"
	}
	return "Docker Engine"
}

func (t traits) identityCheck(m Machine) provider.Check {
	mode := "no"
	switch {
	case t.rootless:
		mode = "yes"
	case t.remapped:
		mode = "no, and sandboxes opt out of its user remapping"
	}
	return provider.Check{Name: "rootless", Status: provider.Info, Detail: fmt.Sprintf("%s; you are %s inside", mode, t.hostIdentity(m))}
}

func (t traits) limitChecks(limits provider.Limits) []provider.Check {
	check := func(name string, enforced bool, only provider.Limits) provider.Check {
		if _, _, err := t.fit(only); err != nil {
			return provider.Failed(name, err)
		}
		if !enforced {
			return provider.Check{Name: name, Status: provider.Warn, Detail: "not enforced by this engine", Remedy: t.limitsRemedy()}
		}
		return provider.Check{Name: name, Status: provider.OK, Detail: "supported"}
	}
	return []provider.Check{
		check("memory limit", t.enforces.memory, provider.Limits{Memory: limits.Memory}),
		check("swap limit", t.enforces.swap, provider.Limits{}),
		check("cpu limit", t.enforces.cpu, provider.Limits{CPUs: limits.CPUs}),
		check("process limit", t.enforces.pids, provider.Limits{Pids: limits.Pids}),
	}
}

func (t traits) selinuxCheck() provider.Check {
	check := provider.Check{Name: "selinux", Status: provider.Info, Detail: "not used by the engine"}
	if t.selinux {
		check.Detail = "SELinux is on; sandboxes run with label=disable, so none of your files is relabelled"
	}
	return check
}

func (t traits) wslCheck() provider.Check {
	if strings.Contains(strings.ToLower(t.kernel), "microsoft") {
		return provider.Check{Name: "wsl2", Status: provider.OK, Detail: "the engine runs in WSL 2"}
	}
	return provider.Check{Name: "wsl2", Status: provider.Warn, Detail: "the engine does not run in WSL 2, so it may not see your drives",
		Remedy: `run wsl --install, then turn on "Use the WSL 2 based engine" in Docker Desktop`}
}

func (p *Provider) guestCheck(m Machine, arch string) provider.Check {
	switch {
	case arch != "amd64" && arch != "arm64":
		return provider.Failed("guest", hint.New("there is none for "+arch, "use an amd64 or arm64 engine and image"))
	case p.options.Guests.Ready(arch):
		return provider.Check{Name: "guest", Status: provider.OK, Detail: "ready for linux/" + arch}
	case m.Installed("go"):
		return provider.Check{Name: "guest", Status: provider.Info, Detail: "will be compiled for linux/" + arch + " on first use"}
	}
	return provider.Failed("guest", hint.New("this build compiles it on first use, and `go` is not on PATH", "add Go to PATH, or reinstall with `make install`"))
}

func imageCheck(spec provider.Spec, present bool, err error) provider.Check {
	missing := func(verb, command string) provider.Check {
		detail := strings.Join([]string{spec.Image, "is missing, and will be", verb, "on first use"}, " ")
		return provider.Check{Name: "image", Status: provider.Warn, Detail: detail, Remedy: "to do that now: " + command}
	}
	switch {
	case err != nil:
		return provider.Failed("image", err)
	case present:
		return provider.Check{Name: "image", Status: provider.OK, Detail: spec.Image}
	case spec.Pull == provider.PullNever:
		return provider.Failed("image", missingImage(spec.Image))
	case provider.IsDefaultImage(spec.Image):
		return missing("built", "parallel-cc image build")
	}
	return missing("pulled", "docker pull "+spec.Image)
}
