package agent

import (
	"path"
	"path/filepath"
	"regexp"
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

// WithoutInnerSandbox returns a command line of the agent with the flag that turns the agent's own sandbox off.
func WithoutInnerSandbox(args []string) []string {
	adjusted := []string{args[0], settingsFlag, noInnerSandbox}
	// Only the last of these flags counts, so the user's own needs the setting too.
	for i, arg := range args[1:] {
		if settings, isJoined := strings.CutPrefix(arg, settingsFlag+"="); isJoined {
			arg = settingsFlag + "=" + withSandboxOff(settings)
		} else if args[i] == settingsFlag {
			arg = withSandboxOff(arg)
		}
		adjusted = append(adjusted, arg)
	}
	return adjusted
}

// withSandboxOff adds the setting to a JSON object, as its first key so that the user's own value still overrides it.
// It returns the name of a file unchanged.
func withSandboxOff(settings string) string {
	members, isObject := strings.CutPrefix(strings.TrimSpace(settings), "{")
	switch {
	case !isObject:
		return settings
	case strings.TrimSpace(members) == "}":
		return noInnerSandbox
	}
	return "{" + sandboxOff + "," + members
}

// IsProgram reports whether a command line starts the agent itself, and not a shell or a script that may start it.
func IsProgram(args []string) bool { return len(args) > 0 && path.Base(args[0]) == Program }

// Wrapper returns a script for the sandbox's home directory, which does what WithoutInnerSandbox does when another
// program starts the agent.
func Wrapper() client.File {
	const script = `#!/bin/sh
IFS=:
for dir in $PATH; do
	if [ "$dir" != ` + WrapperDir + ` ] && [ -x "$dir/` + Program + `" ]; then
		exec "$dir/` + Program + `" ` + settingsFlag + ` '` + noInnerSandbox + `' "$@"
	fi
done
echo '` + Program + `: command not found' >&2
exit 127
`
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
