//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// markerVariable is the environment variable that marks every process of the soak, on the host and in sandboxes.
// It is LOGNAME because that is one of the few variables that a pool worker inherits.
const markerVariable = "LOGNAME"

// poolWorkerCommand is the hidden subcommand of parallel-cc that a pool worker runs.
const poolWorkerCommand = "keep-spare"

// markerPrefix returns the start of all the markers of one soak. It differs between soaks on the same machine.
func markerPrefix(s *scratch) string {
	return s.root + ":"
}

// processMarker returns the value of markerVariable for an owner, which is a trial's number or "audit". The final
// colon stops the marker of trial 1 from being a prefix of the marker of trial 10.
func processMarker(s *scratch, owner string) string {
	return markerPrefix(s) + owner + ":"
}

// process is a running process that has a marker.
type process struct {
	pid    int
	marker string
	args   []string
}

func (p process) isPoolWorker() bool {
	return slices.Contains(p.args, poolWorkerCommand)
}

// findMarkedProcesses returns the processes whose marker starts with prefix.
func findMarkedProcesses(prefix string) []process {
	var found []process
	procDirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range procDirs {
		marker := readMarker(dir)
		if !strings.HasPrefix(marker, prefix) {
			continue
		}
		pid, _ := strconv.Atoi(filepath.Base(dir))
		found = append(found, process{pid: pid, marker: marker, args: readNULSeparated(filepath.Join(dir, "cmdline"))})
	}
	return found
}

func readMarker(procDir string) string {
	for _, entry := range readNULSeparated(filepath.Join(procDir, "environ")) {
		if marker, ok := strings.CutPrefix(entry, markerVariable+"="); ok {
			return marker
		}
	}
	return ""
}

// readNULSeparated returns the strings in a file of /proc. If the process has ended, that is one empty string.
func readNULSeparated(file string) []string {
	text, _ := os.ReadFile(file)
	return strings.Split(string(text), "\x00")
}

// backgroundPIDs returns the processes that parallel-cc has started in the background for a trial: the owner of a
// detached run, or pool workers. Their first argument is the bare name, where the soak's own commands have a path.
func backgroundPIDs(t *trial) []int {
	var pids []int
	for _, p := range findMarkedProcesses(t.processMarker()) {
		if p.args[0] == "parallel-cc" {
			pids = append(pids, p.pid)
		}
	}
	return pids
}

// signalAll sends a signal to each process, and reports whether any of them received it.
func signalAll(pids []int, signal syscall.Signal) bool {
	delivered := false
	for _, pid := range pids {
		if syscall.Kill(pid, signal) == nil {
			delivered = true
		}
	}
	return delivered
}
