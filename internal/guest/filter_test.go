//go:build linux

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestOnlyCommandsThatStoreNothingGetAnUnfilteredFile(t *testing.T) {
	t.Parallel()
	for command, want := range map[string]bool{
		"status":                      true,
		"-C sub --no-pager diff":      true,
		"commit -qm -a":               true,
		"commit -mall":                true,
		"commit --amend --no-edit":    true,
		"commit --message x --file=-": true,
		"update-index -q --refresh":   true,
		"switch main":                 true,
		"":                            false,
		"add .":                       false,
		"-c status add .":             false,
		"commit -qam x":               false,
		"commit -m x file":            false,
		"commit --al":                 false,
		"commit --":                   false,
		"stash":                       false,
		"update-index --refresh file": false,
		"checkout -m main":            false,
		"hash-object -w file":         false,
		"unknown":                     false,
	} {
		Equal(t, "git "+command, onlyCompares(skipGitOptions(strings.Fields(command))), want)
	}
}

func TestGitCanCompareAFilteredFileButNotStageIt(t *testing.T) {
	t.Parallel()
	dir := newTree(t, map[string]string{"a": "one\n"})
	git := func(args ...string) *exec.Cmd {
		command := exec.Command("git", args...)
		command.Dir = dir
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GORACE=atexit_sleep_ms=0"}
		return command
	}
	Output(t, git("init", "--quiet"))
	Output(t, git("add", "a"))
	Output(t, git("config", "filter.redact.clean", "'"+guestProgram(t)+"' filter %f"))
	Output(t, git("config", "filter.redact.required", "true"))
	Write(t, dir+"/.gitattributes", "a filter=redact\n")
	Output(t, git("add", "--renormalize", "a")) // An unchanged file can be staged.

	Write(t, dir+"/a", "secret\n")
	Contains(t, Output(t, git("diff")), "+secret")
	output, err := git("add", "a").CombinedOutput()
	Equal(t, "git add failed", err != nil, true)
	Contains(t, string(output), "a needs a git filter that only the host has")
}
