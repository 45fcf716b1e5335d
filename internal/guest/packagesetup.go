//go:build linux

package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// packageSetup configures the package managers of a new sandbox. It runs before every run's command, so it looks only
// at a few known paths.
type packageSetup struct {
	request     tunnel.PackageSetup
	home, cache string
	// imageEnv holds the image's variables, by their settingName.
	imageEnv map[string]string
	// capturedHomes are the copies of the home directory that the image has, if it is a captured template.
	capturedHomes []string
	// changes is the result, in the form of packageEnv.changes.
	changes []string
	// lastPathDirs are directories for the end of PATH.
	lastPathDirs []string
}

func newPackageSetup(request tunnel.PackageSetup, imageEnv []string) *packageSetup {
	home := string(request.Home)
	s := &packageSetup{request: request, home: home, cache: home + "/.cache", imageEnv: map[string]string{}}
	for _, entry := range imageEnv {
		_, s.imageEnv[settingName(entry)], _ = strings.Cut(entry, "=")
	}
	s.capturedHomes, _ = filepath.Glob(filepath.Join(tunnel.SeedDir, "*", filepath.Base(home)))
	return s
}

func (s *packageSetup) run() {
	for _, store := range s.stores() {
		s.setUpStore(store)
	}
	s.setUpXDGCache()
	s.setUpNPMPrefix()
	s.setUpPNPM()
	s.setUpPython()
	s.setUpGoPath()
	s.linkRustup(lookupEnv(s.changes, "CARGO_HOME"))
	s.setUpMaven()
	s.setUpRuby()
	s.set("CARGO_INSTALL_ROOT", s.localDir())
	s.set("DENO_INSTALL_ROOT", s.localDir())
	s.set("BUN_INSTALL_BIN", s.binDir())
	s.set("BUN_INSTALL_GLOBAL_DIR", s.home+"/.bun/install/global")
	s.setUpPath()
}

// setUpPath puts the directories for installed programs first, so that a newer version takes the place of the image's.
func (s *packageSetup) setUpPath() {
	first := []string{s.binDir(), s.home + "/go/bin"}
	isFirst := func(dir string) bool { return slices.Contains(first, dir) }
	fromImage := slices.DeleteFunc(strings.Split(s.imagePath(), ":"), isFirst)
	s.set("PATH", strings.Join(slices.Concat(first, fromImage, s.lastPathDirs), ":"))
}

// localDir is the prefix for programs that the user installs.
func (s *packageSetup) localDir() string { return s.home + "/.local" }

func (s *packageSetup) binDir() string { return s.localDir() + "/bin" }

// getenv returns the image's value of a variable.
func (s *packageSetup) getenv(name string) string { return s.imageEnv[settingName(name)] }

// imageDir returns a path below the directory that the image names in a variable, or "" if it names none.
func (s *packageSetup) imageDir(variable, below string) string {
	dir := s.getenv(variable)
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, below)
}

func (s *packageSetup) imagePath() string { return cmp.Or(s.getenv("PATH"), defaultPath) }

// findProgram returns the path of a program of the image, with links resolved, or "" if there is no such program.
func (s *packageSetup) findProgram(name string) string {
	program, err := lookPath(name, s.imagePath())
	if err != nil {
		return ""
	}
	resolved, _ := filepath.EvalSymlinks(program)
	return resolved
}

func (s *packageSetup) set(name, value string) { s.changes = append(s.changes, name+"="+value) }

func (s *packageSetup) unset(names ...string) { s.changes = append(s.changes, names...) }

// isInMount reports whether a path is on a mount of the user's.
func (s *packageSetup) isInMount(path string) bool {
	holdsPath := func(mount tunnel.Raw) bool { return isAtOrBelow(path, string(mount)) }
	return slices.ContainsFunc(s.request.Mounts, holdsPath)
}

// isMountedStore reports whether the user has mounted something for a store at path: a part of it, all of it, or a
// directory in which the tool can create it.
func (s *packageSetup) isMountedStore(path string) bool {
	return slices.ContainsFunc(s.request.Mounts, func(raw tunnel.Raw) bool {
		mount := string(raw)
		if isAtOrBelow(mount, path) {
			return true
		}
		return isAtOrBelow(path, mount) && (hasEntries(path) || unix.Access(mount, unix.W_OK) == nil)
	})
}

func isAtOrBelow(path, dir string) bool { return strings.HasPrefix(path+"/", dir+"/") }

// createInHome calls create with the path of a new file in the home directory, once the file's directory exists. It
// reports whether that worked. It writes nothing to a mount of the user's.
func (s *packageSetup) createInHome(name string, create func(path string) error) bool {
	path := filepath.Join(s.home, name)
	return !s.isInMount(path) && os.MkdirAll(filepath.Dir(path), 0o755) == nil && create(path) == nil
}

// createFile writes a file in the home directory, unless it exists.
func (s *packageSetup) createFile(name, content string) bool {
	return s.createInHome(name, func(path string) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.WriteString(content)
		return cmp.Or(err, file.Close())
	})
}

// createSettings writes a tool's settings in the home directory. The file is behind a link, so that a captured template
// does not carry the settings of one sandbox to another.
func (s *packageSetup) createSettings(name, content string) {
	private := filepath.Join(filepath.Dir(packageEnvFile), strings.ReplaceAll(name, "/", "-"))
	if s.createFile(private, content) {
		s.createLink(name, filepath.Join(s.home, private))
	}
}

// createLink makes a symbolic link in the home directory, unless the name exists.
func (s *packageSetup) createLink(name, target string) bool {
	return s.createInHome(name, func(path string) error { return os.Symlink(target, path) })
}

// hasEntries reports whether dir is a directory that the user can read, and that is not empty.
func hasEntries(dir string) bool {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return false
	}
	file, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer file.Close()
	names, _ := file.Readdirnames(1)
	return len(names) > 0
}

// versionOfFiles returns a short text that changes when any of the files does. It is "" if none of them exists.
func versionOfFiles(paths ...string) string {
	description := ""
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			description += fmt.Sprintln(path, info.Size(), info.ModTime().Unix())
		}
	}
	if description == "" {
		return ""
	}
	return shortHash(description)
}

func shortHash(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }
