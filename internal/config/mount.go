package config

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
)

// bindMounts appends each mount to mounts, where it replaces an earlier mount with the same target.
func bindMounts(mounts *[]provider.Mount, env hostenv.Env) Binding {
	parse := func(v Value) (provider.Mount, error) { return parseMount(env, v) }
	return BindFunc(parse, func(parsed provider.Mount) {
		for _, mount := range withResolvedTarget(parsed) {
			*mounts = slices.DeleteFunc(*mounts, func(earlier provider.Mount) bool {
				return earlier.Target == mount.Target
			})
			*mounts = append(*mounts, mount)
		}
	})
}

// withResolvedTarget returns a mount, and for one at a host path that goes through a symbolic link, the same mount
// at the resolved path. That is where a relative path from the checkout leads.
func withResolvedTarget(mount provider.Mount) []provider.Mount {
	if !mount.AtHostPath {
		return []provider.Mount{mount}
	}
	dir, err := fsutil.Resolve(path.Dir(mount.Target))
	if err != nil || dir == path.Dir(mount.Target) {
		return []provider.Mount{mount}
	}
	resolved := mount
	resolved.Target = path.Join(dir, path.Base(mount.Target))
	return []provider.Mount{mount, resolved}
}

// parseMount parses SRC[:DST][:ro|rw]. A relative source in a config file is relative to that file.
func parseMount(env hostenv.Env, v Value) (provider.Mount, error) {
	paths, writable := cutMountMode(v.Text)
	source, target, ok := splitMountPaths(paths)
	if !ok {
		return parseMountAtHostPath(env, v)
	}
	target = path.Clean(target)
	if target == "/" {
		return provider.Mount{}, rootTargetError(v)
	}
	return provider.Mount{Source: mountSource(env, v, source), Target: target, Writable: writable}, nil
}

// parseMountAtHostPath parses a mount that has no destination, or that repeats its relative source as the destination.
func parseMountAtHostPath(env hostenv.Env, v Value) (provider.Mount, error) {
	source, writable := cutMountMode(v.Text)
	first, second, hasColon := strings.Cut(source, ":")
	isRepeated := hasColon && first != "" && second != "" && path.Clean(first) == path.Clean(second)
	if isRepeated {
		source = first
	}
	if runtime.GOOS == "windows" {
		return provider.Mount{}, Invalid(v.Text, "a mount",
			"write SRC:DST, SRC:DST:ro or SRC:DST:rw, where DST starts with /; "+gitBashRemedy)
	}
	if source == "" || strings.Contains(HostPath(env, source), ":") {
		return provider.Mount{}, Invalid(v.Text, "a mount",
			"write SRC to mount a path where the host has it, as in `--mount ../lib`, or SRC:DST, "+
				"where DST starts with /; either can end in :ro or :rw")
	}
	source, err := fromWorkingDir(mountSource(env, v, source))
	if err != nil {
		return provider.Mount{}, err
	}
	if source == "/" {
		return provider.Mount{}, rootTargetError(v)
	}
	return provider.Mount{Source: source, Target: source, Writable: writable, AtHostPath: true}, nil
}

// mountSource expands ~, and starts a relative source in a config file at the directory of that file.
func mountSource(env hostenv.Env, v Value, source string) string {
	source = HostPath(env, source)
	if v.Origin.isFile() && !filepath.IsAbs(source) {
		return filepath.Join(filepath.Dir(v.Origin.Name), source)
	}
	return source
}

// fromWorkingDir makes a path absolute. Unlike filepath.Abs it ignores $PWD, because ".." leads to the parent of the
// resolved working directory.
func fromWorkingDir(name string) (string, error) {
	if filepath.IsAbs(name) {
		return filepath.Clean(name), nil
	}
	dir, err := fsutil.Resolve(".")
	if err != nil {
		return "", fmt.Errorf("find the working directory: %w", err)
	}
	return filepath.Join(dir, name), nil
}

func rootTargetError(v Value) error {
	return hint.New(fmt.Sprintf("%q cannot be mounted, because its destination is /", v.Text),
		"choose a destination such as /data")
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
	if mount.AtHostPath && !strings.HasPrefix(v.Text, "~") {
		paths, _ := cutMountMode(v.Text)
		return mount.Source + strings.TrimPrefix(v.Text, paths), nil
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
