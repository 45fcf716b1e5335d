package inherit

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/secret"
)

// wasOpenedForThisProcess reports whether a redirection on this process's command opened d. A shell does that after it
// has forked, so the parent does not have the file. A program that leaks a descriptor has the file open itself.
func wasOpenedForThisProcess(d hostDescriptor) bool {
	const maxWrappers = 8
	parent := os.Getppid()
	for range maxWrappers {
		if !holdsRedirectionsOfChild(parent) {
			return lacksFile(parent, d)
		}
		parent = parentOf(parent)
	}
	return false
}

// holdsRedirectionsOfChild recognises the programs that have their child's redirections open too: wrappers, the
// parallel-cc that starts a detached one, and the shells that redirect before they fork.
func holdsRedirectionsOfChild(pid int) bool {
	program, err := os.Readlink(procPath(pid, "exe"))
	if err != nil {
		return false
	}
	self, _ := os.Executable()
	return program == self || slices.Contains([]string{"dash", "busybox", "timeout", "time"}, path.Base(program))
}

// lacksFile reports whether a process is known not to have the file of d open above descriptor 2.
func lacksFile(pid int, d hostDescriptor) bool {
	dir := procPath(pid, "fd")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return false
	}
	return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if number, _ := strconv.Atoi(entry.Name()); number <= 2 {
			return false
		}
		info, err := os.Stat(path.Join(dir, entry.Name()))
		return os.IsPermission(err) || (err == nil && os.SameFile(info, d.info))
	})
}

// parentOf returns zero if the parent of a process cannot be found.
func parentOf(pid int) int {
	status, _ := os.ReadFile(procPath(pid, "status"))
	_, rest, _ := strings.Cut(string(status), "\nPPid:")
	line, _, _ := strings.Cut(rest, "\n")
	parent, _ := strconv.Atoi(strings.TrimSpace(line))
	return parent
}

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// mayHoldSecret judges the file of d by its name.
func mayHoldSecret(d hostDescriptor) bool {
	file, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(d.number))
	return secret.IsFile(file) || strings.Contains(file, "/.ssh/")
}
