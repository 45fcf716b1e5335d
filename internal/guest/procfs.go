//go:build linux

package main

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// These are indexes into the result of statFields.
const (
	statState   = 0
	statParent  = 1
	statThreads = 17
)

// readProcFile returns the content of /proc/PID/name, or "" if the process is gone.
func readProcFile(pid int, name string) string {
	content, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return string(content)
}

// statFields returns the fields of a process's stat file that follow its name.
// The name may contain spaces and parentheses, so it ends at the last parenthesis.
func statFields(pid int) []string {
	stat := readProcFile(pid, "stat")
	return strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
}

// parentOf returns the parent of a process, or 0 if the process is gone.
func parentOf(pid int) int {
	fields := statFields(pid)
	if len(fields) <= statParent {
		return 0
	}
	parent, _ := strconv.Atoi(fields[statParent])
	return parent
}

// hasExited reports whether a process is gone, or is a zombie with no thread that still runs.
func hasExited(pid int) bool {
	fields := statFields(pid)
	if len(fields) <= statThreads {
		return errors.Is(unix.Kill(pid, 0), unix.ESRCH)
	}
	return fields[statState] == "Z" && fields[statThreads] == "1"
}

// descendants returns the pids of every process below root, parents first.
func descendants(root int) []int {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]int{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		parent := parentOf(pid)
		children[parent] = append(children[parent], pid)
	}
	tree := []int{root}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i]]...)
		delete(children, tree[i]) // Pids that were reused during the scan could otherwise form a cycle.
	}
	return tree[1:]
}

// fieldValue returns the word that follows name, in text that has a name and a value on each line.
func fieldValue(text, name string) string {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) > 1 && words[0] == name {
			return words[1]
		}
	}
	return ""
}
