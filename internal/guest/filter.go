//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// runFilter stands in for a clean filter that only the host has. That filter may
// redact or encrypt, so a changed file must never be stored without it. Git
// also cleans a file merely to compare it, and that still works.
func runFilter(name string) error {
	content, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	staged, isUnchanged := stagedVersion(name, content)
	if isUnchanged {
		content = staged
	} else if len(content) > 0 && !onlyCompares(callingGit()) {
		return fmt.Errorf("%s needs a git filter that only the host has, so it cannot be staged, committed or stashed in the sandbox; leave it out, and add it on the host", name)
	}
	_, err = os.Stdout.Write(content)
	return err
}

// stagedVersion returns what the index holds for a file, if the file has not changed since it was staged.
func stagedVersion(name string, content []byte) ([]byte, bool) {
	entry, err := exec.Command("git", "--literal-pathspecs", "ls-files", "--stage", "--debug", "--", name).Output()
	fields := strings.Fields(string(entry))
	if err != nil || len(fields) < 3 || fields[2] != "0" {
		return nil, false
	}
	staged, err := exec.Command("git", "cat-file", "blob", fields[1]).Output()
	if err != nil {
		return nil, false
	}
	if bytes.Equal(staged, content) {
		return staged, true
	}
	info, err := os.Stat(name)
	if err != nil || info.Size() != int64(len(content)) {
		return nil, false
	}
	// Git doubts a file that was staged in the second of its last change. The nanoseconds settle that.
	modified := fmt.Sprintf("\n  mtime: %d:%d\n", info.ModTime().Unix(), info.ModTime().Nanosecond())
	size := fmt.Sprintf("\n  size: %d\t", info.Size())
	return staged, bytes.Contains(entry, []byte(modified)) && bytes.Contains(entry, []byte(size))
}

// callingGit returns the arguments of the git that runs the filter, from its subcommand on, or nil.
func callingGit() []string {
	pid := os.Getppid()
	for range 2 { // a shell may lie between
		cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		args := strings.Split(strings.TrimSuffix(string(cmdline), "\x00"), "\x00")
		if filepath.Base(args[0]) == "git" {
			return skipGitOptions(args[1:])
		}
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, _ := strings.Cut(string(status), "\nPPid:\t")
		parent, _, _ := strings.Cut(rest, "\n")
		pid, _ = strconv.Atoi(parent)
	}
	return nil
}

func skipGitOptions(args []string) []string {
	for len(args) > 1 && strings.HasPrefix(args[0], "-") {
		if slices.Contains([]string{"-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"}, args[0]) {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

// onlyCompares reports whether a git command is known not to store the files that it cleans.
func onlyCompares(args []string) bool {
	if len(args) == 0 {
		return false
	}
	verb, options := args[0], args[1:]
	hasAny := func(words ...string) bool {
		return slices.ContainsFunc(options, func(option string) bool { return slices.Contains(words, option) })
	}
	switch verb {
	case "commit":
		return commitsOnlyTheIndex(options)
	case "checkout", "switch":
		return !hasAny("-m", "--merge")
	case "update-index":
		hasPath := slices.ContainsFunc(options, func(option string) bool { return !strings.HasPrefix(option, "-") })
		return hasAny("--refresh", "--really-refresh") && !hasAny("--stdin", "--again", "-g") && !hasPath
	case "hash-object":
		return !hasAny("-w")
	}
	const verbs = `status diff diff-files diff-index ls-files blame annotate grep describe reset restore rm mv clean read-tree
		checkout-index merge pull rebase cherry-pick revert sparse-checkout`
	return slices.Contains(strings.Fields(verbs), verb)
}

// commitsOnlyTheIndex reports whether the options of git commit are known to stage nothing.
func commitsOnlyTheIndex(options []string) bool {
	withValue := strings.Fields("--message --file --author --date --cleanup --fixup --squash --trailer --reuse-message")
	plain := strings.Fields("--amend --quiet --verbose --signoff --edit --allow-empty --allow-empty-message --reset-author")
	for i := 0; i < len(options); i++ {
		option := options[i]
		long, _, hasValue := strings.Cut(option, "=")
		letters := strings.TrimLeft(strings.TrimPrefix(option, "-"), "qnvse")
		switch {
		case !strings.HasPrefix(option, "-"):
			return false
		case slices.Contains(withValue, long):
			if !hasValue {
				i++
			}
		case slices.Contains(plain, option), strings.HasPrefix(option, "--no-"), letters == "":
		case !strings.ContainsAny(letters[:1], "mFCc"):
			return false
		case len(letters) == 1:
			i++
		}
	}
	return true
}
