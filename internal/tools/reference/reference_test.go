package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"parallel-cc/cmd"
	. "parallel-cc/internal/test/testrig"
)

func TestTheCommittedFilesAreUpToDate(t *testing.T) {
	t.Parallel()
	files, err := generate()
	Must(t, err)
	for _, file := range files {
		// A missing file is reported as out of date, too.
		committed, _ := os.ReadFile(filepath.Join(ModuleRoot(t), "docs", "reference", file.name))
		if withUnixLineEndings(string(committed)) != file.content {
			t.Errorf("docs/reference/%s is out of date: run `make docs`, and commit the result", file.name)
		}
	}
}

func TestEachCommandHasOneHeading(t *testing.T) {
	t.Parallel()
	want := []string{"# Command reference"}
	for _, command := range cmd.VisibleCommands(cmd.Tree()) {
		want = append(want, "## "+command.CommandPath())
	}
	withoutCode := regexp.MustCompile("(?ms)^```text$.*?^```$").ReplaceAllString(renderCommands(cmd.Tree()), "")
	got := regexp.MustCompile(`(?m)^#.*`).FindAllString(withoutCode, -1)
	Equal(t, "headings", strings.Join(got, "\n"), strings.Join(want, "\n"))
	Equal(t, "there are other code blocks", strings.Contains(withoutCode, "```"), false)
}

func TestEveryVariableOfParallelCCIsDocumented(t *testing.T) {
	t.Parallel()
	// parallel-cc sets these itself, for its own processes or in the sandbox.
	const internal = "`PARALLEL_CC_IN_BACKGROUND` `PARALLEL_CC_FALSE` `PARALLEL_CC_PROXY` " +
		"`PARALLEL_CC_CPUS` `PARALLEL_CC_NPM_ROUTES` `PARALLEL_CC_NODE_PRELOAD`"
	known := renderSettings(cmd.Settings().Documentation()) + internal
	variable := regexp.MustCompile(`"(PARALLEL_CC_[A-Z0-9_]+)"`)
	root := filepath.Join(ModuleRoot(t), "internal")
	Must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path == filepath.Join(root, "test") || path == filepath.Join(root, "tools")):
			return filepath.SkipDir
		case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		for _, match := range variable.FindAllStringSubmatch(Read(t, path), -1) {
			if !strings.Contains(known, code(match[1])) {
				t.Errorf("%s uses %s: add it to text/other_variables.md", path, match[1])
			}
		}
		return nil
	}))
}

func TestHelpTextIsNotReadAsMarkdown(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"*.HOST or HOST[:PORT]":      `\*.HOST or HOST\[:PORT\]`,
		"needs --prompt, not a--b":   "needs `--prompt`, not a--b",
		"@npm needs NPM_TOKEN":       "`@npm` needs `NPM_TOKEN`",
		"flags after -- are its own": "flags after -- are its own",
		"`ls --all *` in ~/x":        "`ls --all *` in \\~/x",
	} {
		Equal(t, text, fromHelp(text), want)
	}
	Equal(t, "a bar in a table", tableLine([]string{"`ro|rw`"}), "| `ro\\|rw` |")
}
