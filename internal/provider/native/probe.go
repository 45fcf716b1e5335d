//go:build linux && (amd64 || arm64)

package native

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Probe implements provider.Provider.
func (p *Provider) Probe(ctx context.Context, spec provider.Spec) (report provider.Report) {
	add := func(checks ...provider.Check) { report.Checks = append(report.Checks, checks...) }
	program, err := p.findBubblewrap(nil)
	if err != nil {
		add(provider.Failed("bubblewrap", err))
		return report
	}
	version, err := exec.CommandContext(ctx, program, "--version").Output()
	if err != nil {
		add(provider.Failed("bubblewrap", hint.With(fmt.Errorf("%s does not run: %w", program, err), "install it again")))
		return report
	}
	report.Version = strings.TrimPrefix(string(bytes.TrimSpace(version)), "bubblewrap ")
	add(provider.Check{Name: "bubblewrap", Status: provider.OK, Detail: "bubblewrap " + report.Version + ", at " + program})

	trial := exec.CommandContext(ctx, program, "--unshare-user", "--unshare-pid", "--unshare-net", "--clearenv", readOnly, "/", "/", "--proc", "/proc", "--dev", "/dev", program, "--version")
	if said, err := trial.CombinedOutput(); err != nil {
		add(provider.Failed("namespaces", p.diagnose(strings.TrimSpace(string(said)))))
	} else {
		add(provider.Check{Name: "namespaces", Status: provider.OK, Detail: "you may make your own"})
	}
	if err := check(spec); err != nil {
		add(provider.Failed("settings", err))
	}

	a := p.findAuthority(nil)
	missing := slices.DeleteFunc([]string{memory, cpu, pids}, func(name string) bool { return slices.Contains(a.controllers, name) })
	report.EnforcesLimits = len(missing) == 0
	if _, err := a.fit(spec.Limits); err != nil {
		add(provider.Failed("limits", err))
	} else if report.EnforcesLimits {
		add(provider.Check{Name: "limits", Status: provider.OK, Detail: "enforced by " + a.String()})
	} else {
		add(provider.Check{Name: "limits", Status: provider.Warn, Detail: "not enforced: " + strings.Join(missing, ", "), Remedy: limitsRemedy})
	}
	_, failed := report.Problem()
	report.Ready, report.Slow = !failed, !p.options.Guests.Ready(runtime.GOARCH)
	return report
}

// diagnose finds the cause of what bubblewrap has said.
func (p *Provider) diagnose(complaint string) error {
	setting := func(name string) string { return readText(filepath.Join(p.options.Root, "proc/sys", name)) }
	blocked := func(by, remedy string) error {
		return hint.New("user namespaces are blocked by "+by+" ("+complaint+")", remedy)
	}
	isAboutNamespaces := slices.ContainsFunc([]string{"namespace", "uid map", "gid map", "RTM_NEW", "Operation not permitted"}, func(words string) bool { return strings.Contains(complaint, words) })
	switch {
	case strings.Contains(complaint, "Unknown option"):
		return hint.New("this bubblewrap is too old ("+complaint+")", "install version 0.5 or later")
	case !isAboutNamespaces:
		return hint.With(errors.New(complaint), "see `parallel-cc doctor --provider native`")
	case setting("user/max_user_namespaces") == "0":
		return blocked("the setting user.max_user_namespaces", "sudo sysctl user.max_user_namespaces=15000")
	case setting("kernel/unprivileged_userns_clone") == "0":
		return blocked("the setting kernel.unprivileged_userns_clone", "sudo sysctl kernel.unprivileged_userns_clone=1")
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return blocked("Ubuntu's AppArmor rule", "allow them for bubblewrap alone: "+
			`echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`)
	case strings.Contains(setting("kernel/osrelease"), "Microsoft"):
		return blocked("WSL 1", "convert the distribution: wsl --set-version NAME 2")
	}
	return blocked("the container or the policy that you run under", "run parallel-cc outside it, or use another provider")
}
