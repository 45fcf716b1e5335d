package gitconfig

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"parallel-cc/internal/fsutil"
)

// FindScripts returns the files that the shell command in a setting would run when it starts in dir, whether they exist
// or not. It finds only files that the command spells out: not those that they run in turn, nor those found in PATH.
func FindScripts(command, dir string) []string {
	command = strings.TrimPrefix(command, "!")
	finder := scriptFinder{startDir: dir, currentDir: dir}
	// Some settings hold a path rather than a command, and the path may contain spaces.
	if file := finder.resolve(command); strings.Contains(command, "/") && fsutil.IsRegular(file) {
		return []string{file}
	}
	finder.scanCommands(command)
	return finder.found
}

// scriptFinder understands enough shell syntax for the commands that people put in git's settings.
type scriptFinder struct {
	// startDir is the top of the work tree, and currentDir follows the cd commands.
	startDir, currentDir string
	found                []string
}

// topPlaceholder stands for the top of the work tree while a command is split into words, because the real path may
// contain spaces or quotes.
const topPlaceholder = "\x00"

// scanCommands splits text into simple commands, and scans each.
func (f *scriptFinder) scanCommands(text string) {
	text = strings.NewReplacer(
		"$(git rev-parse --show-toplevel)", topPlaceholder,
		"`git rev-parse --show-toplevel`", topPlaceholder,
		"$(pwd)", ".", "${PWD}", ".", "$PWD", ".",
		"${HOME}", "~", "$HOME", "~",
	).Replace(text)
	const (
		separators = ";&|()`\n"
		word       = `(?:'[^']*'|"[^"]*"|\\.|[^\s'"<>` + separators + `])+`
	)
	tokens := regexp.MustCompile(word+`|[`+separators+`]`).FindAllString(text, -1)
	unquote := strings.NewReplacer(`\ `, " ", `'`, "", `"`, "")
	var words []string
	for _, token := range tokens {
		if !strings.Contains(separators, token) {
			words = append(words, unquote.Replace(token))
			continue
		}
		f.scanSimpleCommand(words)
		words = nil
	}
	f.scanSimpleCommand(words)
}

func (f *scriptFinder) scanSimpleCommand(words []string) {
	for len(words) > 0 && precedesProgram(words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	program := words[0]
	if program == "cd" && len(words) > 1 {
		f.currentDir = f.resolve(words[1])
		return
	}
	if strings.Contains(program, "/") {
		f.add(program)
	}
	f.scanArguments(program, words[1:])
}

// scanArguments adds only the arguments that are probably run. The others are often files that a linter checks, which
// must stay writable in the sandbox.
func (f *scriptFinder) scanArguments(program string, args []string) {
	expectsScript := isInterpreter(program)
	for i, arg := range args {
		if strings.HasPrefix(arg, "-") {
			continue
		}
		previous := program
		if i > 0 {
			previous = args[i-1]
		}
		switch {
		case expectsScript && strings.HasPrefix(previous, "-") && strings.HasSuffix(previous, "c"):
			f.scanCommands(arg)
		case expectsScript && (previous == "-m" || previous == "-e") && !strings.HasSuffix(program, "sh"):
			// The argument is a module or inline code, as in `python -m lint` and `perl -e code`.
		case expectsScript, looksLikeScript(f.resolve(arg)), program == "ssh" && previous == "-F":
			f.add(arg)
		}
		expectsScript = false
	}
}

// add records a file, unless word is a directory or depends on a variable or a wildcard.
func (f *scriptFinder) add(word string) {
	file := f.resolve(word)
	if !strings.ContainsAny(word, "$*") && !fsutil.IsDir(file) {
		f.found = append(f.found, file)
	}
}

func (f *scriptFinder) resolve(word string) string {
	return ResolvePath(f.currentDir, strings.ReplaceAll(word, topPlaceholder, f.startDir))
}

// precedesProgram reports whether word is an assignment, a keyword or a wrapper, so that the program comes later.
func precedesProgram(word string) bool {
	if name, _, isAssignment := strings.Cut(word, "="); isAssignment {
		return !strings.Contains(name, "/")
	}
	return hasWord("exec env command nice time if then else elif while do ! {", filepath.Base(word))
}

func isInterpreter(program string) bool {
	withoutVersion := strings.TrimRight(filepath.Base(program), "0123456789.")
	const interpreters = "source sh bash dash zsh ksh fish python perl ruby node php lua pwsh"
	return program == "." || hasWord(interpreters, withoutVersion)
}

// looksLikeScript judges the argument of an unknown launcher, as in `uv run check.py`, by its mode and its extension.
func looksLikeScript(file string) bool {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	const extensions = ".sh .bash .py .pl .rb .js .mjs .cjs .ts .php .lua .ps1 .go .sed .awk .jar"
	return info.Mode()&0o111 != 0 || hasWord(extensions, filepath.Ext(file))
}
