//go:build linux && (amd64 || arm64)

package native

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/rootfs"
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
	if err := p.validateSpec(spec); err != nil {
		report.Checks = append(report.Checks, provider.Failed("settings", err))
	}
	limiter := p.findLimiter(nil)
	report.Checks = append(report.Checks, checkLimits(limiter, spec.Limits))
	report.EnforcesLimits = len(limiter.missingControllers()) == 0

	_, failed := report.Problem()
	report.Ready = !failed
	// A provider that the user has not chosen would not get the image.
	if spec.Image != "" && !spec.SkipAuth && !failed {
		var check provider.Check
		check, report.Ready = p.checkImage(ctx, spec)
		report.Checks = append(report.Checks, check, p.checkLayer(ctx, bubblewrap))
	}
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

// checkImage also reports whether the image is unpacked.
func (p *Provider) checkImage(ctx context.Context, spec provider.Spec) (provider.Check, bool) {
	_, source, err := p.store().Find(ctx, spec.Image, spec.Pull)
	if err != nil {
		return provider.Failed("image", err), false
	}
	if source == rootfs.SourceStore {
		return provider.Check{Name: "image", Status: provider.OK, Detail: spec.Image + " is unpacked"}, true
	}
	detail := fmt.Sprintf("the next run will take %s from the %s, and unpack it", spec.Image, source)
	return provider.Check{Name: "image", Status: provider.Info, Detail: detail}, false
}

// checkLayer ignores the cached answer, because a user who runs the doctor may just have changed something.
func (p *Provider) checkLayer(ctx context.Context, bubblewrap string) provider.Check {
	dir := p.options.StateDir
	for !fsutil.IsDir(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	support, err := p.tryOverlay(ctx, bubblewrap, dir)
	if err != nil {
		return provider.Failed("writable layer", err)
	}
	return support.check()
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
