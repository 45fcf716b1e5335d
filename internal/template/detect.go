package template

import (
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// Setup is the part of a template that installs a project's dependencies.
type Setup struct {
	Commands []string
	// Hosts are the hosts that the commands need.
	Hosts []string
}

// Detect returns the setup of each kind of project in dir, which is a slash-separated path relative to the checkout.
// No text from the project's files becomes part of a command, because those files may not be trusted.
func Detect(checkout, dir string) Setup {
	p := project{dir: filepath.Join(checkout, dir)}
	var all Setup
	for _, setup := range []Setup{p.nodeSetup(), p.pythonSetup(), p.javaSetup(), p.simpleSetups()} {
		all = all.followedBy(setup)
	}
	if path.Clean(dir) != "." {
		for i, command := range all.Commands {
			all.Commands[i] = "cd " + hint.ShellQuote("./"+dir) + " && " + command
		}
	}
	return all
}

func (s Setup) followedBy(next Setup) Setup {
	isKnown := func(host string) bool { return slices.Contains(s.Hosts, host) }
	return Setup{
		Commands: slices.Concat(s.Commands, next.Commands),
		Hosts:    slices.Concat(s.Hosts, slices.DeleteFunc(slices.Clone(next.Hosts), isKnown)),
	}
}

// project is a directory that may hold the files of package managers.
type project struct{ dir string }

// has reports whether the project has any of the named files.
func (p project) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return fsutil.IsRegular(filepath.Join(p.dir, name)) })
}

// read returns the text of one of the project's files, or "" if it cannot be read.
func (p project) read(name string) string {
	if !p.has(name) {
		return ""
	}
	text, _ := textfile.ReadForeign(filepath.Join(p.dir, name))
	return text
}

// program returns the project's wrapper script for a build tool, or else the tool's name.
func (p project) program(wrapper, tool string) string {
	if p.has(wrapper) {
		return "./" + wrapper
	}
	return tool
}

func (p project) javaSetup() Setup {
	switch {
	case p.has("pom.xml"):
		command := p.program("mvnw", "mvn") + " --batch-mode dependency:go-offline"
		return Setup{Commands: []string{command}, Hosts: []string{"@maven"}}
	case p.has("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"):
		// Gradle has no task that only downloads, so the setup compiles the code and its tests.
		command := p.program("gradlew", "gradle") + " --no-daemon testClasses"
		return Setup{Commands: []string{command}, Hosts: []string{"@gradle", "@maven"}}
	}
	return Setup{}
}

// simpleSetups covers the kinds of project that have one file and one command.
func (p project) simpleSetups() Setup {
	var all Setup
	for _, kind := range []struct {
		files   []string
		command string
		hosts   []string
	}{
		{[]string{"go.mod", "go.work"}, "go mod download", []string{"@go"}},
		{[]string{"Cargo.toml"}, "cargo fetch", []string{"@crates"}},
		{[]string{"Gemfile"}, "bundle install", []string{"@rubygems"}},
		{[]string{"composer.json"}, "composer install --no-interaction", []string{"repo.packagist.org", "@github"}},
		{[]string{"deno.json", "deno.jsonc"}, "deno install", []string{"jsr.io", "@npm"}},
	} {
		if p.has(kind.files...) {
			all = all.followedBy(Setup{Commands: []string{kind.command}, Hosts: kind.hosts})
		}
	}
	return all
}
