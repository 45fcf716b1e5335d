package config

import (
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"parallel-cc/internal/hostenv"
)

// gitBashRemedy is the hint for a sandbox path that looks like a Windows path.
const gitBashRemedy = "if Git Bash rewrote the path, set MSYS_NO_PATHCONV=1"

// HostPath expands a leading ~ in name, because no shell does that in a config file or after "=".
// Under WSL it also converts a Windows path, such as C:\data, to the path below /mnt.
func HostPath(env hostenv.Env, name string) string {
	rest, hasTilde := strings.CutPrefix(name, "~")
	home := homeDir(env)
	if hasTilde && home != "" && (rest == "" || os.IsPathSeparator(rest[0])) {
		return home + rest
	}
	if runtime.GOOS == "linux" && env.Get("WSL_DISTRO_NAME") != "" && startsWithDrive(name) {
		return path.Join("/mnt", strings.ToLower(name[:1]), strings.ReplaceAll(name[2:], `\`, "/"))
	}
	return name
}

// homeDir reads from env the variable that os.UserHomeDir reads.
func homeDir(env hostenv.Env) string {
	if runtime.GOOS == "windows" {
		return env.Get("USERPROFILE")
	}
	return env.Get("HOME")
}

// startsWithDrive reports whether name starts like C:\ or C:/.
func startsWithDrive(name string) bool {
	return len(name) >= 3 && IsName(name[:1]) && name[1] == ':' && (name[2] == '/' || name[2] == '\\')
}

func parseWorkdir(text string) (string, error) {
	if text == "" || startsWithDrive(text) {
		return "", Invalid(text, "a directory inside the sandbox", "write it as /workspace/sub or sub; "+gitBashRemedy)
	}
	return text, nil
}

func parseGlob(text string) (string, error) {
	if strings.TrimSpace(text) == "" || strings.HasPrefix(text, "../") || !doublestar.ValidatePattern(text) {
		return "", Invalid(text, "a pattern",
			"write a .gitignore pattern, relative to the top of the checkout, such as *.pem, secrets/ or /.env")
	}
	return text, nil
}

// bindPatterns stores the patterns from files apart from the values of the flag,
// because a flag's value may also be a path relative to the working directory.
func bindPatterns(patterns, flagValues *[]string, env hostenv.Env) Binding {
	fromFile := BindList(patterns, parseGlob)
	fromFlag := BindList(flagValues, func(text string) (string, error) { return HostPath(env, text), nil })
	return Binding{parse: func(v Value) (func(), error) {
		// An argument of `config set` has the layer Flag too, but is named after its key and ends up in a file.
		if v.Origin.Layer == Flag && strings.HasPrefix(v.Origin.Name, "--") {
			return fromFlag.parse(v)
		}
		return fromFile.parse(v)
	}}
}
