// Package notfound guesses what a user meant by a program that the sandbox does not have.
package notfound

import (
	"path"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"parallel-cc/internal/hint"
)

// Hint returns advice if args is not a command at all, and otherwise "". The advice repeats no value of a variable.
// canChooseImage is false where --image is not available.
func Hint(args []string, canChooseImage bool) string {
	if len(args) == 0 {
		return ""
	}
	program := args[0]
	name, _, isAssignment := strings.Cut(program, "=")
	isAssignment = isAssignment && !strings.ContainsAny(name, "/ \t\n")
	hasShellSyntax := isCommandLine(program)
	switch {
	case isAssignment && (len(args) > 1 || !hasShellSyntax):
		return "to set an environment variable, put -e " + name + "=VALUE before the command"
	case hasShellSyntax && len(args) == 1:
		return "the whole argument was taken as a program's name; to run it in a shell, use `-c " +
			hint.ShellQuote(program) + "`, and for a task for the agent, use --prompt"
	case hasShellSyntax:
		return "the whole first argument was taken as a program's name; to run a command line in a shell, " +
			"quote all of it after -c"
	case slices.Contains(shellWords(), program):
		return program + " is part of the shell; quote the whole command line after -c, as in `-c 'cd web && npm test'`"
	case OwnCommand(program) != "":
		return program + " is a command of parallel-cc itself; run `" + OwnCommand(program) + "`"
	case canChooseImage && isImage(program):
		return "the image is not an argument, as it is for `docker run`; put `--image " + hint.ShellQuote(program) +
			"` before the command"
	}
	return ""
}

// isCommandLine reports whether text is more likely input for a shell than a name, or a path that has spaces.
func isCommandLine(text string) bool {
	if strings.ContainsAny(text, "\n|&;<>$`") || strings.Contains(text, " -") {
		return true
	}
	firstWord, _, hasSpace := strings.Cut(text, " ")
	name, _, _ := strings.Cut(firstWord, "=")
	return hasSpace && !strings.Contains(name, "/")
}

func shellWords() []string {
	return strings.Fields("cd source . export set unset alias eval ulimit umask type command for while if exit")
}

// OwnCommand returns the command of parallel-cc that has the given name, or "".
func OwnCommand(name string) string {
	const (
		topLevel = "sandbox-run sandbox templates budget doctor config providers image completion version help"
		sandbox  = "run exec list status logs wait diff apply merge discard download port update hibernate resume " +
			"restart prune stop start inspect"
	)
	switch {
	case slices.Contains(strings.Fields(topLevel), name):
		return "parallel-cc " + name
	case slices.Contains(strings.Fields(sandbox), name):
		return "parallel-cc sandbox " + name
	}
	return ""
}

// isImage reports whether a word is more likely the name of an image than that of a program.
func isImage(word string) bool {
	named, err := reference.ParseNormalizedNamed(word)
	if err != nil {
		return false
	}
	domain, _, hasPath := strings.Cut(word, "/")
	if !reference.IsNameOnly(named) || (hasPath && strings.Contains(domain, ".")) {
		return true
	}
	const images = "alpine ubuntu debian fedora archlinux rockylinux almalinux amazonlinux centos " +
		"golang rust maven openjdk eclipse-temurin haskell erlang hello-world"
	return slices.Contains(strings.Fields(images), word)
}

// ImageWith returns an official image that has the program, or "" if none is known or current is that image.
func ImageWith(program, current string) string {
	images := []struct{ name, programs string }{
		{"golang:1", "go gofmt"},
		{"rust:1", "cargo rustc rustup"},
		{"node:lts", "node npm npx yarn corepack"},
		{"python:3", "python python3 pip pip3"},
		{"eclipse-temurin", "java javac jar jshell"},
		{"maven:3", "mvn"},
		{"gradle", "gradle"},
		{"ruby", "ruby bundle bundler gem rake irb"},
		{"php", "php"},
		{"composer", "composer"},
		{"perl", "perl cpanm"},
		{"elixir", "elixir mix iex"},
		{"erlang", "erl rebar3"},
		{"haskell", "ghc cabal stack"},
		{"clojure", "clojure lein"},
		{"swift", "swift"},
		{"dart", "dart"},
		{"julia", "julia"},
		{"r-base", "R Rscript"},
		{"gcc", "gcc g++ cc c++ gfortran make"},
		{"buildpack-deps:scm", "git curl wget ssh"},
		{"postgres", "psql pg_dump"},
		{"mysql", "mysql"},
		{"redis", "redis-cli redis-server"},
		{"mcr.microsoft.com/dotnet/sdk", "dotnet"},
	}
	for _, image := range images {
		if slices.Contains(strings.Fields(image.programs), program) && baseName(image.name) != baseName(current) {
			return image.name
		}
	}
	return ""
}

func baseName(image string) string {
	name, _, _ := strings.Cut(path.Base(image), ":")
	return name
}
