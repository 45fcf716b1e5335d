//go:build linux

package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// This file sets up the tools that need more than one variable. Those of Node are in packagenode.go.

func (s *packageSetup) setUpPython() {
	s.unset("PIP_NO_CACHE_DIR", "UV_NO_CACHE", "UV_TOOL_BIN_DIR", "PIPX_BIN_DIR")
	// The cache and the checkout are different mounts, so uv would warn that it cannot link files.
	if s.getenv("UV_LINK_MODE") == "" {
		s.set("UV_LINK_MODE", "copy")
	}
	if base := s.imageDir("PYTHONUSERBASE", ""); base != "" && !hasEntries(base) && !s.isMountedStore(base) {
		s.unset("PYTHONUSERBASE")
	}
	// Poetry names a virtualenv after the project's path, which is the same in the sandboxes of all worktrees.
	if s.request.Worktree != "" && s.getenv("POETRY_VIRTUALENVS_PATH") == "" {
		s.set("POETRY_VIRTUALENVS_PATH", s.cache+"/pypoetry/virtualenvs-"+s.request.Worktree)
	}
}

// setUpGoPath makes `go install` write to ~/go/bin. GOBIN could do that, but Go then refuses to install a program for
// another system, and scripts look for programs in $(go env GOPATH)/bin.
func (s *packageSetup) setUpGoPath() {
	s.unset("GOBIN")
	if s.getenv("GOPATH") == "" {
		return
	}
	goPath := []string{s.home + "/go"}
	for dir := range strings.SplitSeq(s.getenv("GOPATH"), ":") {
		if dir != goPath[0] && hasEntries(dir+"/src") {
			goPath = append(goPath, dir)
		}
		s.linkGoPrograms(dir + "/bin")
	}
	s.set("GOPATH", strings.Join(goPath, ":"))
}

// linkGoPrograms shows the programs that the image has installed in dir in the new $(go env GOPATH)/bin too.
func (s *packageSetup) linkGoPrograms(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		program, err := filepath.EvalSymlinks(filepath.Join(dir, entry.Name()))
		// A link must not take the place of another program of that name.
		if onPath := s.findProgram(entry.Name()); err == nil && (onPath == "" || onPath == program) {
			s.createLink("go/bin/"+entry.Name(), program)
		}
	}
}

// linkRustup shows the image's rustup in Cargo's new home. Otherwise `rustup update` and `rustup toolchain install`
// would end with the error that rustup is not installed.
func (s *packageSetup) linkRustup(cargoHome string) {
	rustup := s.imageDir("CARGO_HOME", "bin/rustup")
	if versionOfFiles(rustup) != "" && os.MkdirAll(cargoHome+"/bin", 0o755) == nil {
		_ = os.Symlink(rustup, cargoHome+"/bin/rustup") // It exists from the second run on.
	}
}

// mavenRepositoryOption is the option that moves Maven's local repository.
const mavenRepositoryOption = "-Dmaven.repo.local="

func (s *packageSetup) setUpMaven() {
	// The official image's entry point removes this variable, because the Maven wrapper would take it for arguments.
	configDir := s.imageDir("MAVEN_CONFIG", "")
	if configDir != "" {
		s.unset("MAVEN_CONFIG")
	}
	const inHome = ".m2/repository"
	store := packageStore{name: "maven/repository", imageDir: s.findMavenRepository(configDir), homeDir: inHome}
	repository := s.placeStore(store)
	// Maven and its wrapper read this script, so the setting survives the user's own MAVEN_OPTS. Java takes root's
	// home directory from the image, so a link alone would not do.
	s.createSettings(".mavenrc", `MAVEN_OPTS=`+strconv.Quote(mavenRepositoryOption+repository+" $MAVEN_OPTS")+"\n")
	// Gradle, sbt and Clojure's tools look in the usual place.
	if !isAtOrBelow(repository, s.home+"/.m2") && s.findProgram("java") != "" && os.MkdirAll(repository, 0o755) == nil {
		s.createLink(inHome, repository)
	}
}

// findMavenRepository returns the image's local repository, or "" if it has none. It removes the options that name it.
func (s *packageSetup) findMavenRepository(configDir string) string {
	fromArgs := s.takeMavenRepositoryOption("MAVEN_ARGS")
	fromOptions := s.takeMavenRepositoryOption("MAVEN_OPTS")
	if named := cmp.Or(fromArgs, fromOptions); named != "" {
		return named
	}
	// The official image's documentation suggests the second place for downloads that are built into an image.
	for _, dir := range []string{cmp.Or(configDir, "/root/.m2"), "/usr/share/maven/ref"} {
		repository := filepath.Join(dir, "repository")
		if hasEntries(repository) || s.isMountedStore(repository) {
			return repository
		}
	}
	return ""
}

// takeMavenRepositoryOption removes mavenRepositoryOption from one of the image's variables, and returns its value.
func (s *packageSetup) takeMavenRepositoryOption(variable string) string {
	options := strings.Fields(s.getenv(variable))
	index := slices.IndexFunc(options, func(option string) bool {
		return strings.HasPrefix(option, mavenRepositoryOption+"/")
	})
	if index < 0 {
		return ""
	}
	repository := strings.TrimPrefix(options[index], mavenRepositoryOption)
	s.set(variable, strings.Join(slices.Delete(options, index, index+1), " "))
	return repository
}

// setUpRuby makes gem and Bundler install into the cache. RubyGems searches several directories, so the image's gems
// stay in use without a copy.
func (s *packageSetup) setUpRuby() {
	ruby := s.findProgram("ruby")
	imageHome := s.imageDir("GEM_HOME", "")
	if (ruby == "" && imageHome == "") || (imageHome != "" && s.isMountedStore(imageHome)) {
		return
	}
	// Bundler looks for the gems that come from git repositories only in GEM_HOME.
	if imageHome != "" && hasEntries(imageHome+"/bundler/gems") {
		return
	}
	// A gem's compiled extension works only with the Ruby that it was built for.
	name := "gems/" + cmp.Or(versionOfFiles(ruby), "default")
	home := filepath.Join(s.cache, name)
	s.set("GEM_HOME", home)
	if imageHome != "" {
		// If GEM_PATH ends in a colon, as it does here unless the image sets it, RubyGems adds its default directories.
		s.set("GEM_PATH", imageHome+":"+s.getenv("GEM_PATH"))
	}
	// This directory is last, so that one run cannot replace a program of the image for the next.
	s.lastPathDirs = append(s.lastPathDirs, home+"/bin")

	switch bundlePath := s.imageDir("BUNDLE_PATH", ""); {
	case bundlePath == "":
	case bundlePath == imageHome && !hasEntries(bundlePath+"/ruby"):
		s.unset("BUNDLE_PATH", "BUNDLE_BIN")
	default:
		s.setUpStore(packageStore{variable: "BUNDLE_PATH", name: name + "-bundle"})
	}
}
