package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

func (d Doctor) checkConfig() provider.Check {
	const name = "config"
	if d.ConfigError != nil {
		return provider.Failed(name, d.ConfigError)
	}
	for _, mount := range d.Config.Sandbox.Mounts {
		if _, err := os.Stat(mount.Source); err != nil {
			err = hint.With(err, "create the mount's source on the host, or correct its path")
			return provider.Failed(name, d.Config.Blame(&provider.SettingError{Setting: "mount", Err: err}))
		}
	}
	if len(d.Config.Files) == 0 {
		return passed(name, "no config file; using the defaults")
	}
	return passed(name, strings.Join(d.Config.Files, ", "))
}

func checkStateDir(state session.StateDir) provider.Check {
	const name = "state"
	tempDir, err := createTempDir(state)
	if err != nil {
		err = fmt.Errorf("cannot write to the state directory %s: %w", state.Path, err)
		return provider.Failed(name, hint.With(err,
			"fix the directory's owner and permissions, or set "+session.HomeVariable+" to a writable directory"))
	}
	_ = os.Remove(tempDir)
	return passed(name, state.Path)
}

// createTempDir makes a directory in the state directory, or in its nearest parent that exists. It avoids the system's
// temporary directory, which an engine in a virtual machine may be unable to see.
func createTempDir(state session.StateDir) (string, error) {
	parent := state.Path
	for !fsutil.Exists(parent) && parent != filepath.Dir(parent) {
		parent = filepath.Dir(parent)
	}
	return os.MkdirTemp(parent, ".parallel-cc-doctor-")
}

func checkGit(ctx context.Context) provider.Check {
	const name = "git"
	const timeout = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	command := exec.CommandContext(ctx, "git", "version")
	command.WaitDelay = time.Second
	output, err := command.Output()
	const consequence = "; git will not work in sandboxes, and checkouts cannot be copied"
	remedy := "install git with `" + gitInstallCommand() + "`"
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return warning(name, "not found on PATH"+consequence, remedy)
	case err != nil && ctx.Err() != nil:
		return warning(name, fmt.Sprintf("unknown: `git version` did not finish within %s", timeout), "")
	case err != nil:
		return warning(name, fmt.Sprintf("`git version` failed: %v%s", err, consequence), remedy)
	}
	return passed(name, strings.TrimPrefix(strings.TrimSpace(string(output)), "git version "))
}

func gitInstallCommand() string {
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
