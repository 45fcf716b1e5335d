package doctor

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

func (d Doctor) configCheck() provider.Check {
	if d.ConfigError != nil {
		return provider.Failed("config", d.ConfigError)
	}
	for _, m := range d.Config.Sandbox.Mounts {
		if _, err := os.Stat(m.Source); err != nil {
			return provider.Failed("config", d.Config.Blame(&provider.SettingError{Setting: "mount", Err: hint.With(err, "create the source, or correct its path")}))
		}
	}
	detail := "no config file; using the defaults"
	if len(d.Config.Files) > 0 {
		detail = strings.Join(d.Config.Files, ", ")
	}
	return provider.Check{Name: "config", Status: provider.OK, Detail: detail}
}

func stateCheck(store session.StateDir) provider.Check {
	scratch, err := scratchDir(store)
	if err != nil {
		return provider.Failed("state", hint.With(fmt.Errorf("%s cannot be written: %w", store.Path, err),
			"make it yours, or set "+session.HomeVariable+" to a directory that is"))
	}
	_ = os.Remove(scratch)
	return provider.Check{Name: "state", Status: provider.OK, Detail: store.Path}
}

// scratchDir makes a directory in the state directory, or where that would be.
// An engine in a virtual machine may not see the system's temporary directory.
func scratchDir(store session.StateDir) (string, error) {
	dir := store.Path
	for !fsutil.Exists(dir) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return os.MkdirTemp(dir, ".parallel-cc-doctor-")
}

func gitCheck(ctx context.Context) provider.Check {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, "git", "version")
	command.WaitDelay = time.Second
	version, err := command.Output()
	if err != nil {
		return provider.Check{Name: "git", Status: provider.Warn, Detail: "not found, so sandboxes have no git, and no checkout can be copied", Remedy: installGit()}
	}
	return provider.Check{Name: "git", Status: provider.OK, Detail: strings.TrimPrefix(strings.TrimSpace(string(version)), "git version ")}
}

func installGit() string {
	switch runtime.GOOS {
	case "darwin":
		return "xcode-select --install"
	case "windows":
		return "winget install Git.Git"
	}
	if _, err := exec.LookPath("dnf"); err == nil {
		return "sudo dnf install git"
	}
	return "sudo apt-get install git"
}

func leftoversCheck(ctx context.Context, p provider.Provider, store session.StateDir) provider.Check {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	check := provider.Check{Name: "leftovers", Status: provider.Warn}
	left, err := sandbox.Manager{Provider: p, State: store}.Leftovers(ctx)
	killed := slices.DeleteFunc(slices.Clone(left), func(l sandbox.Leftover) bool { return l.Checkout != "" })
	switch {
	case err != nil:
		check.Detail, check.Remedy = "unknown: "+err.Error(), hint.Of(err)
	case len(killed) > 0:
		check.Detail, check.Remedy = fmt.Sprintf("remains of killed runs: %d", len(killed)), "parallel-cc sandbox prune"
	case len(left) > 0:
		check.Detail = fmt.Sprintf("runs whose work waits: %d", len(left))
		check.Remedy = "parallel-cc sandbox diff " + left[0].ID.Short() + ", and then apply or discard"
	default:
		check.Status, check.Detail = provider.OK, "none"
	}
	return check
}
