package gitsync

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// keyPattern returns a key with * in place of its subsection.
func keyPattern(key string) string {
	section, subsection, name := split(key)
	if subsection == "" {
		return section + "." + name
	}
	return section + ".*." + name
}

// namesTransportProgram reports whether a setting is a command that git may run to reach a remote.
func namesTransportProgram(key string) bool {
	const keys = `core.sshcommand core.askpass core.gitproxy credential.helper credential.*.helper
		remote.*.receivepack remote.*.uploadpack gpg.program gpg.*.program gpg.*.defaultkeycommand`
	return slices.Contains(strings.Fields(keys), keyPattern(key))
}

// namesProgram reports whether a setting is a command that git runs in the course of ordinary use.
func namesProgram(key string) bool {
	const keys = `hook.*.command core.fsmonitor core.editor core.pager core.alternaterefscommand sequence.editor
		filter.*.clean filter.*.smudge filter.*.process diff.external diff.*.command diff.*.textconv merge.*.driver
		difftool.*.cmd difftool.*.path mergetool.*.cmd mergetool.*.path interactive.difffilter trailer.*.cmd
		trailer.*.command gc.recentobjectshook uploadpack.packobjectshook submodule.*.update`
	return slices.Contains(strings.Fields(keys), keyPattern(key)) || strings.HasPrefix(key, "pager.") || namesTransportProgram(key)
}

// scriptsIn returns the files that a shell command would run when started in
// dir, whether they exist or not. It finds those that the command spells out,
// and not what they run in turn, or what is found through PATH.
func scriptsIn(command, dir string) []string {
	command = strings.TrimPrefix(command, "!")
	finder := scriptFinder{dir: dir, top: dir}
	if whole := finder.resolve(command); strings.Contains(command, "/") && fsutil.IsRegular(whole) {
		return []string{whole} // some settings are a path, which may have spaces
	}
	finder.readCommands(command)
	return finder.found
}

type scriptFinder struct {
	// top is where the command starts, and dir follows its cd commands.
	top, dir string
	found    []string
}

// topMark stands for the top of the work tree, whose real path may hold any character.
const topMark = "\x00"

func (f *scriptFinder) readCommands(text string) {
	text = strings.NewReplacer(
		"$(git rev-parse --show-toplevel)", topMark, "`git rev-parse --show-toplevel`", topMark,
		"$(pwd)", ".", "${PWD}", ".", "$PWD", ".", "${HOME}", "~", "$HOME", "~",
	).Replace(text)
	const separators = ";&|()`\n"
	token := regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\\.|[^\s'"<>` + separators + `])+|[` + separators + `]`)
	unquote := strings.NewReplacer(`\ `, " ", `'`, "", `"`, "")
	var words []string
	for _, word := range token.FindAllString(text, -1) {
		if strings.Contains(separators, word) {
			f.readWords(words)
			words = nil
		} else {
			words = append(words, unquote.Replace(word))
		}
	}
	f.readWords(words)
}

// readWords takes one simple command. Its other arguments are often the files
// that a check looks at, which must stay writable.
func (f *scriptFinder) readWords(words []string) {
	for len(words) > 0 && isCommandPrefix(words[0]) {
		words = words[1:]
	}
	if len(words) == 0 {
		return
	}
	program, args := words[0], words[1:]
	if program == "cd" && len(args) > 0 {
		f.dir = f.resolve(args[0])
		return
	}
	if strings.Contains(program, "/") {
		f.add(program)
	}
	awaitsScript := isInterpreter(program)
	for i, arg := range args {
		previous := words[i]
		switch {
		case strings.HasPrefix(arg, "-"):
		case awaitsScript && strings.HasPrefix(previous, "-") && strings.HasSuffix(previous, "c"):
			f.readCommands(arg)
			awaitsScript = false
		case awaitsScript && (previous == "-m" || previous == "-e") && !strings.HasSuffix(program, "sh"):
			awaitsScript = false
		case awaitsScript, looksLikeScript(f.resolve(arg)), program == "ssh" && previous == "-F":
			f.add(arg)
			awaitsScript = false
		}
	}
}

func (f *scriptFinder) add(word string) {
	file := f.resolve(word)
	if !strings.ContainsAny(word, "$*") && !fsutil.IsDir(file) {
		f.found = append(f.found, file)
	}
}

func (f *scriptFinder) resolve(word string) string {
	word = expandHome(strings.ReplaceAll(word, topMark, f.top))
	if filepath.IsAbs(word) {
		return filepath.Clean(word)
	}
	return filepath.Join(f.dir, word)
}

// isCommandPrefix reports whether the program's name is still to come after a word.
func isCommandPrefix(word string) bool {
	name, _, isAssignment := strings.Cut(word, "=")
	if isAssignment {
		return !strings.Contains(name, "/")
	}
	return slices.Contains(strings.Fields("exec env command nice time if then else elif while do ! {"), filepath.Base(word))
}

func isInterpreter(program string) bool {
	name := strings.TrimRight(filepath.Base(program), "0123456789.")
	return program == "." || slices.Contains(strings.Fields("source sh bash dash zsh ksh fish python perl ruby node php lua pwsh"), name)
}

// looksLikeScript is for the argument of a launcher that we do not know, as in `uv run check.py`.
func looksLikeScript(file string) bool {
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	extensions := strings.Fields(".sh .bash .py .pl .rb .js .mjs .cjs .ts .php .lua .ps1 .go .sed .awk .jar")
	return info.Mode()&0o111 != 0 || slices.Contains(extensions, filepath.Ext(file))
}
