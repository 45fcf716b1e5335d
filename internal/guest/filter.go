//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// runFilter acts in place of a clean filter that only the host has. That filter may redact
// or encrypt, so a changed file must never be stored without it. Git also cleans a file
// merely to compare it with the index, and runFilter lets that succeed.
func runFilter(name string) error {
	content, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	staged, entry, isStaged := readStaged(name)
	if isStaged && (bytes.Equal(staged, content) || matchesIndexEntry(name, len(content), entry)) {
		_, err = os.Stdout.Write(staged)
		return err
	}
	if len(content) > 0 && !onlyCompares(callingGitArgs()) {
		return fmt.Errorf("%s needs a git filter that only the host has, so it cannot be staged, "+
			"committed or stashed in the sandbox; run `git add` for it on the host instead", name)
	}
	// A file of the size that was staged may only have been touched, unless the filter stores files as they are.
	if isStaged && hasSize(entry, len(content)) && len(staged) != len(content) {
		fmt.Fprintf(os.Stderr, "guest: %s needs a git filter that only the host has, "+
			"so it shows as modified even if only its time has changed\n", name)
	}
	_, err = os.Stdout.Write(content)
	return err
}

// readStaged returns what the index holds for a file, and the output of `git ls-files --debug` for it.
func readStaged(name string) (staged []byte, entry string, isStaged bool) {
	output, err := exec.Command("git", "--literal-pathspecs", "ls-files", "--stage", "--debug", "--", name).Output()
	if err != nil {
		return nil, "", false
	}
	// An entry starts with the mode, the object id and the stage. A stage other than 0 is a conflict.
	entry = string(output)
	fields := strings.Fields(entry)
	if len(fields) < 3 || fields[2] != "0" {
		return nil, "", false
	}
	staged, err = exec.Command("git", "cat-file", "blob", fields[1]).Output()
	return staged, entry, err == nil
}

// matchesIndexEntry reports whether a file has the given size, and has the size and modification time in
// entry, which is the output of `git ls-files --debug`. Git cleans a file again if it was staged within the
// second of its last change. Comparing the nanoseconds shows whether it really has changed.
func matchesIndexEntry(name string, size int, entry string) bool {
	info, err := os.Stat(name)
	if err != nil || info.Size() != int64(size) {
		return false
	}
	mtimeLine := fmt.Sprintf("\n  mtime: %d:%d\n", info.ModTime().Unix(), info.ModTime().Nanosecond())
	return strings.Contains(entry, mtimeLine) && hasSize(entry, size)
}

func hasSize(entry string, size int) bool {
	return strings.Contains(entry, fmt.Sprintf("\n  size: %d\t", size))
}

// callingGitArgs returns the arguments of the git process that started the
// filter, beginning with its subcommand. It returns nil if there is no such process.
func callingGitArgs() []string {
	pid := os.Getppid()
	// Git may have started the filter through a shell, so the grandparent is checked too.
	for range 2 {
		args := strings.Split(strings.TrimSuffix(readProcFile(pid, "cmdline"), "\x00"), "\x00")
		if filepath.Base(args[0]) == "git" {
			return skipGitOptions(args[1:])
		}
		pid = parentOf(pid)
	}
	return nil
}
