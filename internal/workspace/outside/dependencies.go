// Package outside finds the host paths outside a checkout that the checkout's files depend on, so that a failed command
// can be explained.
//
// The checkout's files are not trusted. So a result is only ever suggested to the user, and a path is returned only if
// it looks like what the file says it is: a package or a Python installation, and not, for example, ~/.ssh.
package outside

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/textfile"
)

// maxDependencies bounds the result of Dependencies, and so the manifests that are read.
const maxDependencies = 10

// Dependency is a package outside the checkout that a manifest names by its path.
type Dependency struct {
	// Manifest is the host path of the file that names the package.
	Manifest string
	// Written is the path as the manifest has it, which is absolute or relative to the manifest's directory.
	Written string
	// Path is the absolute host path.
	Path string
	// Marker is a file that the package has, relative to Path. It is "." for a package that is an archive.
	Marker string
}

// manifestFormat describes one kind of manifest.
type manifestFormat struct {
	name string
	// pattern matches a dependency. Its last group that is not empty is the path.
	pattern string
	// markers are the files of which a package must have one.
	markers []string
}

func manifestFormats() []manifestFormat {
	const (
		goPath   = `(?:"([^"\n]+)"|([./][^\s)]*))`
		tomlPath = `(?m)^[^#\n]*\bpath\s*=\s*["']([^"'\n]+)["']`
	)
	python := []string{"pyproject.toml", "setup.py"}
	return []manifestFormat{
		{"package.json", `:\s*"(?:(?:file|link|portal):([^"\n]+)|(\.\./[^"\n]*))"`, []string{"package.json"}},
		{"go.mod", `(?m)^(?:[^/\n]|/[^/\n])*?=>[ \t]*` + goPath, []string{"go.mod"}},
		{"go.work", `(?m)(?:^[ \t]*(?:use[ \t]+)?|=>[ \t]*)` + goPath, []string{"go.mod"}},
		{"Cargo.toml", tomlPath, []string{"Cargo.toml"}},
		{"pyproject.toml", tomlPath, python},
		{"requirements.txt", `(?m)^(?:-e[ \t]+|--editable[ \t=]+)?([./][^\s\[]*)`, python},
	}
}

// Dependencies returns the packages outside the checkout that the manifests in dir, and in the directories above it in
// the checkout, depend on. It includes the dependencies of those packages. Both arguments are resolved host paths.
func Dependencies(checkout, dir string) []Dependency {
	var found []Dependency
	queue := dirsUpTo(checkout, dir)
	for i := 0; i < len(queue); i++ {
		for _, dependency := range dependenciesIn(queue[i]) {
			_, inCheckout := fsutil.Within(checkout, dependency.Path)
			if inCheckout || slices.Contains(queue, dependency.Path) || len(found) == maxDependencies {
				continue
			}
			found = append(found, dependency)
			queue = append(queue, dependency.Path)
		}
	}
	return found
}

// dirsUpTo returns dir and the directories above it, as far as they are in the checkout.
func dirsUpTo(checkout, dir string) []string {
	var dirs []string
	for {
		relative, inside := fsutil.Within(checkout, dir)
		if !inside {
			return dirs
		}
		dirs = append(dirs, dir)
		if relative == "." {
			return dirs
		}
		dir = filepath.Dir(dir)
	}
}

func dependenciesIn(dir string) []Dependency {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil
	}
	defer root.Close()
	var found []Dependency
	for _, format := range manifestFormats() {
		// A sandbox may have replaced the manifest with a link or a pipe.
		content, err := fsutil.ReadRegular(root, format.name, textfile.MaxSize)
		if err != nil {
			continue
		}
		text, _ := textfile.Decode(format.name, content) // A file that cannot be decoded names nothing.
		for _, written := range format.pathsIn(text) {
			dependency := Dependency{Manifest: filepath.Join(dir, format.name), Written: written}
			dependency.Path = absolute(dir, written)
			dependency.Marker = format.markerOf(dependency.Path)
			if dependency.Marker != "" {
				found = append(found, dependency)
			}
		}
	}
	return found
}

func (f manifestFormat) pathsIn(text string) []string {
	var paths []string
	for _, match := range regexp.MustCompile(f.pattern).FindAllStringSubmatch(text, -1) {
		groups := slices.DeleteFunc(match[1:], func(group string) bool { return group == "" })
		paths = append(paths, groups[len(groups)-1])
	}
	return paths
}

// markerOf returns the Dependency.Marker of a package, or "" if the path is no package.
func (f manifestFormat) markerOf(file string) string {
	isArchive := strings.HasSuffix(file, ".tgz") || strings.HasSuffix(file, ".whl")
	if isArchive && fsutil.IsRegular(file) {
		return "."
	}
	if containsHomeDir(file) {
		return ""
	}
	for _, marker := range f.markers {
		if fsutil.IsRegular(filepath.Join(file, marker)) {
			return marker
		}
	}
	return ""
}

func containsHomeDir(dir string) bool {
	home, err := os.UserHomeDir()
	if err != nil {
		return false
	}
	home, _ = fsutil.Resolve(home)
	dir, _ = fsutil.Resolve(dir)
	_, contains := fsutil.Within(dir, home)
	return contains
}

// absolute returns the clean form of a path that is absolute, or relative to dir.
func absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}
