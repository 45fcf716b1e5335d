package config

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
)

// bindMounts appends each mount to mounts, where it replaces an earlier mount with the same target.
func bindMounts(mounts *[]provider.Mount, env hostenv.Env) Binding {
	parse := func(v Value) (provider.Mount, error) { return parseMount(env, v) }
	return BindFunc(parse, func(mount provider.Mount) {
		*mounts = slices.DeleteFunc(*mounts, func(earlier provider.Mount) bool {
			return earlier.Target == mount.Target
		})
		*mounts = append(*mounts, mount)
	})
}

// parseMount parses SRC:DST[:ro|rw]. A relative source in a config file is relative to that file.
func parseMount(env hostenv.Env, v Value) (provider.Mount, error) {
	paths, writable := cutMountMode(v.Text)
	source, target, ok := splitMountPaths(paths)
	if !ok {
		remedy := "write SRC:DST, SRC:DST:ro or SRC:DST:rw, where DST starts with /"
		if runtime.GOOS == "windows" {
			remedy += "; " + gitBashRemedy
		}
		return provider.Mount{}, Invalid(v.Text, "a mount", remedy)
	}
	target = path.Clean(target)
	if target == "/" {
		return provider.Mount{}, hint.New(fmt.Sprintf("%q cannot be mounted, because its destination is /", v.Text),
			"choose a destination such as /data")
	}
	source = HostPath(env, source)
	if v.Origin.isFile() && !filepath.IsAbs(source) {
		source = filepath.Join(filepath.Dir(v.Origin.Name), source)
	}
	return provider.Mount{Source: source, Target: target, Writable: writable}, nil
}

// cutMountMode removes a final :ro or :rw, in any letter case.
func cutMountMode(text string) (paths string, writable bool) {
	start := max(0, len(text)-len(":ro"))
	switch strings.ToLower(text[start:]) {
	case ":ro":
		return text[:start], false
	case ":rw":
		return text[:start], true
	default:
		return text, false
	}
}

// splitMountPaths splits SRC:DST at the last colon, because only the source may contain a colon.
func splitMountPaths(paths string) (source, target string, ok bool) {
	colon := strings.LastIndex(paths, ":")
	if colon <= 0 {
		return "", "", false
	}
	source = paths[:colon]
	target = paths[colon+1:]
	// On Windows, C:/data is a single path with no destination.
	isDriveLetter := runtime.GOOS == "windows" && len(source) == 1
	// Git Bash rewrites /a:/b into a list of Windows paths, such as C:/Git/a;C:/Git/b.
	isPathList := strings.Contains(paths, ";") && startsWithDrive(paths[colon-1:])
	return source, target, path.IsAbs(target) && !isDriveLetter && !isPathList
}

// withAbsoluteSource prefixes a mount that has a relative source with the working directory.
// In a config file, the relative source would start from that file's directory instead.
func withAbsoluteSource(env hostenv.Env, v Value) (string, error) {
	mount, err := parseMount(env, v)
	if err != nil {
		return "", err
	}
	if filepath.IsAbs(mount.Source) {
		return v.Text, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return dir + string(filepath.Separator) + v.Text, nil
}
