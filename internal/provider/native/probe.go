//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Probe implements provider.Provider.
func (p *Provider) Probe(ctx context.Context, spec provider.Spec) provider.Report {
	bubblewrap, err := p.findBubblewrap(nil)
	if err != nil {
		return provider.Report{Checks: []provider.Check{provider.Failed("bubblewrap", err)}}
	}
	version, err := bubblewrapVersion(ctx, bubblewrap)
	if err != nil {
		return provider.Report{Checks: []provider.Check{provider.Failed("bubblewrap", err)}}
	}
	report := provider.Report{Version: version, Checks: []provider.Check{
		{Name: "bubblewrap", Status: provider.OK, Detail: "bubblewrap " + version + ", at " + bubblewrap},
		p.checkNamespaces(ctx, bubblewrap),
	}}
	if err := validateSpec(spec); err != nil {
		report.Checks = append(report.Checks, provider.Failed("settings", err))
	}
	limiter := p.findLimiter(nil)
	report.Checks = append(report.Checks, checkLimits(limiter, spec.Limits))
	report.EnforcesLimits = len(limiter.missingControllers()) == 0

	_, failed := report.Problem()
	report.Ready = !failed
	report.Slow = !p.options.Guests.Ready(runtime.GOARCH)
	return report
}

func bubblewrapVersion(ctx context.Context, bubblewrap string) (string, error) {
	output, err := exec.CommandContext(ctx, bubblewrap, "--version").Output()
	if err != nil {
		return "", hint.With(fmt.Errorf("cannot run %s: %w", bubblewrap, err), "reinstall bubblewrap")
	}
	return strings.TrimPrefix(strings.TrimSpace(string(output)), "bubblewrap "), nil
}

// checkNamespaces has bubblewrap run a harmless command in new namespaces.
func (p *Provider) checkNamespaces(ctx context.Context, bubblewrap string) provider.Check {
	output, err := exec.CommandContext(ctx, bubblewrap,
		"--unshare-user", "--unshare-pid", "--unshare-net", "--clearenv",
		readOnly, "/", "/", "--proc", "/proc", "--dev", "/dev",
		bubblewrap, "--version",
	).CombinedOutput()
	if err != nil {
		return provider.Failed("namespaces", p.diagnose(strings.TrimSpace(string(output))))
	}
	return provider.Check{Name: "namespaces", Status: provider.OK, Detail: "user namespaces are allowed"}
}

func checkLimits(l limiter, wanted provider.Limits) provider.Check {
	if _, err := l.enforceable(wanted); err != nil {
		return provider.Failed("limits", err)
	}
	if missing := l.missingControllers(); len(missing) > 0 {
		detail := "not enforced: " + strings.Join(missing, ", ")
		return provider.Check{Name: "limits", Status: provider.Warn, Detail: detail, Remedy: limitsRemedy}
	}
	return provider.Check{Name: "limits", Status: provider.OK, Detail: "enforced by " + l.String()}
}
