//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"parallel-cc/internal/tunnel"
)

// spawn starts the shim's command in a new process group, and returns its pid. It finds and runs the
// program as a shell does. It changes this process's directory, umask and limits, for the command to inherit.
func spawn(spec tunnel.Exec) (int, error) {
	if spec.Dir != "" {
		if err := unix.Chdir(string(spec.Dir)); err != nil {
			return 0, failuref(tunnel.BadDirectory, "cannot enter %s in the sandbox: %v", spec.Dir, err)
		}
	}
	unix.Umask(spec.Umask)
	env := tunnel.Convert[string](spec.Env)
	searchPath := lookupEnv(env, "PATH")
	args := tunnel.Convert[string](spec.Args)
	if len(args) == 0 {
		args = []string{defaultShell(searchPath)}
	}
	program, err := lookPath(args[0], searchPath)
	if err != nil {
		return 0, err
	}

	attr := &syscall.ProcAttr{
		Env:   env,
		Files: descriptorLayout(spec.Descriptors),
		Sys:   &syscall.SysProcAttr{Setpgid: true, Foreground: spec.Terminal != nil, Ctty: commandStdinFD},
	}
	var limits []tunnel.ResourceLimit
	if spec.Inherited != nil {
		limits = spec.Inherited.Limits
	}
	pid, err := forkExecWithLimits(program, args, attr, limits)
	if errors.Is(err, syscall.ENOEXEC) && isScript(program) {
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", program}, args[1:]...), attr)
	}
	if err != nil {
		return 0, explainExecError(program, err)
	}
	return pid, nil
}

func defaultShell(searchPath string) string {
	if _, err := lookPath("bash", searchPath); err != nil {
		return "sh"
	}
	return "bash"
}

// lookPath returns the first executable file called name in searchPath. If no match is
// executable it returns the first one, so that the failure to execute it tells the user why.
func lookPath(name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	firstMatch := ""
	for dir := range strings.SplitSeq(searchPath, ":") {
		candidate := filepath.Join(dir, name)
		if info, err := os.Stat(candidate); err != nil || info.IsDir() {
			continue
		}
		if unix.Access(candidate, unix.X_OK) == nil {
			return candidate, nil
		}
		if firstMatch == "" {
			firstMatch = candidate
		}
	}
	if firstMatch == "" {
		return "", failuref(tunnel.NotFound, "%s: command not found in the sandbox", name)
	}
	return firstMatch, nil
}

// isScript tells a script without a #! line from a binary for another machine. The kernel refuses both with ENOEXEC.
func isScript(path string) bool {
	return !strings.Contains(firstLine(path), "\x00")
}

// firstLine returns up to 256 bytes of the first line of a file, or "" if the file cannot be read.
func firstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head := make([]byte, 256)
	n, _ := file.Read(head)
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	return line
}

// explainExecError turns the error of fork or exec into one that names the cause.
func explainExecError(program string, err error) error {
	info, statErr := os.Stat(program)
	switch {
	case errors.Is(err, syscall.EAGAIN), errors.Is(err, syscall.ENOMEM):
		return fmt.Errorf("cannot start %s: %w", program, err)
	case statErr == nil && info.IsDir():
		return failuref(tunnel.NotExecutable, "%s: is a directory", program)
	case !errors.Is(err, syscall.ENOENT):
		return failuref(tunnel.NotExecutable, "%s: %v", program, err)
	case statErr != nil:
		return failuref(tunnel.NotFound, "%s: no such file in the sandbox", program)
	}
	// The program exists, so ENOENT is about the file that the kernel needs in order to run it.
	if interpreter, ok := strings.CutPrefix(firstLine(program), "#!"); ok {
		return failuref(tunnel.NotFound, "%s: its interpreter %q is not in the sandbox", program, interpreter)
	}
	return failuref(tunnel.NotFound, "%s: its dynamic loader is not in the sandbox", program)
}
