package agent

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/textfile"
)

// Claude Code has a sandbox of its own for shell commands, which a project's settings can turn on. It needs new
// namespaces, which no process in parallel-cc's sandbox can create, so every such command would fail. Only the command
// line overrides a project's settings.

const (
	settingsFlag     = "--settings"
	sandboxOff       = `"sandbox":{"enabled":false}`
	noInnerSandbox   = "{" + sandboxOff + "}"
	wrapperDirInHome = ".parallel-cc/agent"
	// WrapperDir must be first on the PATH of a command that is to use Wrapper.
	WrapperDir = provider.HomeDir + "/" + wrapperDirInHome
)

// startScript runs the command line in its arguments with the agent's own sandbox turned off. Only the last --settings
// flag counts, so the setting is added to each of the user's too, as the last key, which overrides an earlier one. It
// runs in the sandbox, because only there can a settings file be found. A file's settings go to another file and not
// into the arguments, since they may be secret.
const startScript = `
with_sandbox_off() (
	settings=$1
	[ ! -r "$1" ] || settings=$(cat -- "$1")
	case $settings in
	*'"'*'}'*) settings=${settings%'}'*}',` + sandboxOff + `}' ;;
	*'}'*) settings='` + noInnerSandbox + `' ;;
	*) printf %s "$1"; exit ;; # The agent reports the mistake.
	esac
	[ -r "$1" ] || { printf %s "$settings"; exit; }
	copy=$(mktemp) && printf %s "$settings" >"$copy" && printf %s "$copy"
)
agent_program=$1
agent_previous=
shift
for agent_arg do
	shift
	case $agent_previous,$agent_arg in
	,` + settingsFlag + `=*) agent_arg=` + settingsFlag + `=$(with_sandbox_off "${agent_arg#*=}") ;;
	flag,*) agent_arg=$(with_sandbox_off "$agent_arg") ;;
	esac
	agent_previous=
	[ "$agent_arg" != ` + settingsFlag + ` ] || agent_previous=flag
	set -- "$@" "$agent_arg"
done
exec "$agent_program" ` + settingsFlag + ` '` + noInnerSandbox + `' "$@"
`

// HasOwnSettings reports whether a command line of the agent has the flag that gives it settings.
func HasOwnSettings(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return arg == settingsFlag || strings.HasPrefix(arg, settingsFlag+"=")
	})
}

// WithoutInnerSandbox returns a command line that starts the agent as args do, but with its own sandbox turned off.
func WithoutInnerSandbox(args []string) []string {
	if HasOwnSettings(args) {
		return slices.Concat([]string{"sh", "-c", startScript, "sh"}, args)
	}
	return slices.Concat([]string{args[0], settingsFlag, noInnerSandbox}, args[1:])
}

// IsProgram reports whether a command line starts the agent itself, and not a shell or a script that may start it.
func IsProgram(args []string) bool { return len(args) > 0 && path.Base(args[0]) == Program }

// Wrapper returns a script for the sandbox's home directory, which does what WithoutInnerSandbox does when another
// program starts the agent.
func Wrapper() client.File {
	const script = `#!/bin/sh
find_agent() (
	IFS=:
	for dir in $PATH; do
		if [ "$dir" != ` + WrapperDir + ` ] && [ -x "$dir/` + Program + `" ]; then
			echo "$dir/` + Program + `"
			exit
		fi
	done
	echo '` + Program + `: command not found' >&2
	exit 127
)
agent_program=$(find_agent) || exit
set -- "$agent_program" "$@"` + startScript
	return client.File{Name: wrapperDirInHome + "/" + Program, Content: script, Executable: true}
}

// ConfiguresInnerSandbox reports whether the project settings in a host directory mention the agent's own sandbox.
func ConfiguresInnerSandbox(dir string) bool {
	return len(settingsThatMatch(dir, regexp.MustCompile(`"sandbox"\s*:`))) > 0
}

// settingsThatMatch returns the project settings files in a host directory whose text matches a pattern.
func settingsThatMatch(dir string, pattern *regexp.Regexp) []string {
	var files []string
	for _, name := range []string{"settings.json", "settings.local.json"} {
		file := filepath.Join(dir, configDir, name)
		if !fsutil.IsRegular(file) {
			continue
		}
		text, _ := textfile.ReadForeign(file) // A file that cannot be read sets nothing.
		if pattern.MatchString(text) {
			files = append(files, file)
		}
	}
	return files
}
