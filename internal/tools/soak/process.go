//go:build linux

package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// runVariable marks every process of a run, in its sandbox too, with the scratch
// directory and the run's number. It is one of the few that a spare's keeper inherits.
const runVariable = "LOGNAME"

// process is one that the soak has caused.
type process struct {
	pid  int
	mark string
	args []string
}

// markedProcesses lists those whose mark starts with prefix.
func markedProcesses(prefix string) []process {
	var found []process
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		mark := markOf(dir)
		if !strings.HasPrefix(mark, prefix) {
			continue
		}
		pid, _ := strconv.Atoi(filepath.Base(dir))
		found = append(found, process{pid: pid, mark: mark, args: readStrings(filepath.Join(dir, "cmdline"))})
	}
	return found
}

func markOf(dir string) string {
	for _, variable := range readStrings(filepath.Join(dir, "environ")) {
		if mark, ok := strings.CutPrefix(variable, runVariable+"="); ok {
			return mark
		}
	}
	return ""
}

func readStrings(file string) []string {
	text, _ := os.ReadFile(file) // the process may have ended
	return strings.Split(string(text), "\x00")
}

// background returns the copies of itself that the program has started for
// this run: the owner of a detached run, or the keepers of spares.
func (t *trial) background() []int {
	var pids []int
	for _, p := range markedProcesses(t.mark()) {
		if p.args[0] == "parallel-cc" {
			pids = append(pids, p.pid)
		}
	}
	return pids
}
