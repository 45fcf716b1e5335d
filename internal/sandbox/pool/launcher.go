package pool

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"parallel-cc/internal/background"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/session"
)

// WorkerCommand is the hidden command that runs a pool worker. It reads its order from stdin.
const WorkerCommand = "keep-spare"

// Launcher starts pool workers.
type Launcher interface {
	// ID changes whenever a new worker could create a different sandbox from the same order.
	ID() string
	// Launch starts a worker, and does not wait for it. The worker needs the named variables to reach its provider.
	Launch(order []byte, providerVariables []string) error
}

// ProcessLauncher starts each pool worker as a detached copy of this program.
type ProcessLauncher struct {
	Env   hostenv.Env
	State session.StateDir
	// ProviderSettings returns the provider's own settings as text. A worker reads them from the config files itself.
	ProviderSettings func() string
}

// ID covers the provider's settings and the program, whose guest the sandbox has. It uses the program's size and time,
// because a rebuild need not change the version.
func (l ProcessLauncher) ID() string {
	program, _ := os.Executable()
	info, err := os.Stat(program)
	if err != nil {
		return fmt.Sprint(program, l.ProviderSettings())
	}
	return fmt.Sprint(program, info.Size(), info.ModTime().UnixNano(), l.ProviderSettings())
}

// Launch passes on none of this process's arguments, and only the variables that lead to the provider and to git's
// configuration. The worker outlives the run, and so must hold none of its secrets.
func (l ProcessLauncher) Launch(order []byte, providerVariables []string) error {
	needed := slices.Concat(providerVariables, []string{
		"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME",
		"USERNAME", "USERPROFILE", "SYSTEMROOT", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "TEMP", "WSL_DISTRO_NAME",
		"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GORACE",
	})
	env := l.Env.Select(func(name string) bool { return slices.Contains(needed, strings.ToUpper(name)) })
	env = append(env, session.HomeVariable+"="+l.State.Path)
	return background.Spawn([]string{WorkerCommand}, env, order)
}
