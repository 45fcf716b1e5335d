package doctor

import (
	"context"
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
			err = hint.With(err, "create the source, or correct its path")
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
		return provider.Failed(name, hint.With(fmt.Errorf("%s cannot be written: %w", state.Path, err),
			"make it yours, or set "+session.HomeVariable+" to a directory that is"))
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
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	command := exec.CommandContext(ctx, "git", "version")
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return warning(name, "not found, so sandboxes have no git, and no checkout can be copied", gitInstallCommand())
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
