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

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// spawn starts the keeper's command in a process group of its own, finding
// the program the way a shell does.
func spawn(spec tunnel.Exec) (int, error) {
	if spec.Dir != "" {
		if err := unix.Chdir(string(spec.Dir)); err != nil {
			return 0, failure(tunnel.BadDirectory, fmt.Sprintf("cannot enter %s in the sandbox: %v", spec.Dir, err))
		}
	}
	unix.Umask(spec.Umask)
	args, env := tunnel.Convert[string](spec.Args), tunnel.Convert[string](spec.Env)
	searchPath := lookupEnv(env, "PATH")
	if len(args) == 0 {
		args = []string{"sh"}
		if _, err := lookPath("bash", searchPath); err == nil {
			args = []string{"bash"}
		}
	}
	program, err := lookPath(args[0], searchPath)
	if err != nil {
		return 0, err
	}
	attr := &syscall.ProcAttr{
		Env:   env,
		Files: []uintptr{keeperStdin, keeperStdout, keeperStderr},
		Sys:   &syscall.SysProcAttr{Setpgid: true, Foreground: spec.Terminal != nil, Ctty: keeperStdin},
	}
	pid, err := syscall.ForkExec(program, args, attr)
	if errors.Is(err, syscall.ENOEXEC) && isScript(program) {
		pid, err = syscall.ForkExec("/bin/sh", append([]string{"sh", program}, args[1:]...), attr)
	}
	if err != nil {
		return 0, explainExec(program, err)
	}
	return pid, nil
}

// lookPath returns the first executable match, or else the first match at all,
// whose failure to execute then tells the user why.
func lookPath(name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	fallback := ""
	for dir := range strings.SplitSeq(searchPath, ":") {
		candidate := filepath.Join(dir, name)
		if info, err := os.Stat(candidate); err != nil || info.IsDir() {
			continue
		}
		if unix.Access(candidate, unix.X_OK) == nil {
			return candidate, nil
		}
		if fallback == "" {
			fallback = candidate
		}
	}
	if fallback == "" {
		return "", failure(tunnel.NotFound, name+": command not found in the sandbox")
	}
	return fallback, nil
}

// isScript tells a script with no #! line from a binary for another machine.
func isScript(path string) bool {
	return !strings.Contains(firstLine(path), "\x00")
}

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

func explainExec(program string, err error) error {
	info, statErr := os.Stat(program)
	switch {
	case errors.Is(err, syscall.EAGAIN), errors.Is(err, syscall.ENOMEM):
		return fmt.Errorf("cannot start %s: %w", program, err)
	case statErr == nil && info.IsDir():
		return failure(tunnel.NotExecutable, program+": is a directory")
	case !errors.Is(err, syscall.ENOENT):
		return failure(tunnel.NotExecutable, fmt.Sprintf("%s: %v", program, err))
	case statErr != nil:
		return failure(tunnel.NotFound, program+": no such file in the sandbox")
	}
	if interpreter, ok := strings.CutPrefix(firstLine(program), "#!"); ok {
		return failure(tunnel.NotFound, fmt.Sprintf("%s: its interpreter %q is not in the sandbox", program, interpreter))
	}
	return failure(tunnel.NotFound, program+": its dynamic loader is not in the sandbox")
}

func failure(reason tunnel.Reason, message string) error {
	return &tunnel.Failure{Reason: reason, Message: message}
}
