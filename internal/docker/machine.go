package docker

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// Machine is what the back end needs to know of the computer it runs on.
type Machine struct {
	OS       string // as GOOS names it
	Kernel   string // its release, on Linux
	Home     string
	UID, GID int
	// Root is where system-wide sockets are looked for.
	Root   string
	Getenv func(string) string
	// Installed reports whether a program is on PATH.
	Installed func(program string) bool
}

// ThisMachine describes the real one.
func ThisMachine() Machine {
	home, _ := os.UserHomeDir()
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	m := Machine{
		OS: runtime.GOOS, Kernel: strings.TrimSpace(string(kernel)), Home: home, UID: os.Getuid(), GID: os.Getgid(), Root: "/", Getenv: os.Getenv,
		Installed: func(program string) bool {
			_, err := exec.LookPath(program)
			return err == nil
		},
	}
	if m.UID < 0 { // Windows has no uid, and its file sharing accepts any
		m.UID, m.GID = 1000, 1000
	}
	return m
}

func (m Machine) inWSL() bool { return m.OS == "linux" && m.Getenv("WSL_DISTRO_NAME") != "" }

func (m Machine) configDir() string {
	return cmp.Or(m.Getenv("DOCKER_CONFIG"), filepath.Join(m.Home, ".docker"))
}

func (m Machine) runtimeDir() string {
	return cmp.Or(m.Getenv("XDG_RUNTIME_DIR"), filepath.Join(m.Root, "run/user", strconv.Itoa(m.UID)))
}

// username asks no directory service, which could take longer than the run.
func (m Machine) username() string {
	return cmp.Or(m.Getenv("USER"), m.Getenv("LOGNAME"), m.Getenv("USERNAME"))
}
