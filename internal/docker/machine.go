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

// windowsID is the uid and gid of a sandbox on Windows, which has no such ids and whose file sharing accepts any.
const windowsID = 1000

// Machine is what the provider needs to know about the host.
type Machine struct {
	// OS is a value of runtime.GOOS.
	OS string
	// Kernel is the kernel's release on Linux, and is empty elsewhere.
	Kernel   string
	Home     string
	UID, GID int
	// Root is the directory under which system-wide sockets and files are looked for. Only tests change it from "/".
	Root   string
	Getenv func(string) string
	// Installed reports whether a program is on PATH.
	Installed func(program string) bool
}

// ThisMachine describes the real host.
func ThisMachine() Machine {
	home, _ := os.UserHomeDir()
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	m := Machine{
		OS:        runtime.GOOS,
		Kernel:    strings.TrimSpace(string(kernel)),
		Home:      home,
		UID:       os.Getuid(),
		GID:       os.Getgid(),
		Root:      "/",
		Getenv:    os.Getenv,
		Installed: isOnPath,
	}
	if m.UID < 0 {
		m.UID = windowsID
		m.GID = windowsID
	}
	return m
}

func isOnPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func (m Machine) inWSL() bool { return m.OS == "linux" && m.Getenv("WSL_DISTRO_NAME") != "" }

// configDir is the docker CLI's configuration directory.
func (m Machine) configDir() string {
	return cmp.Or(m.Getenv("DOCKER_CONFIG"), filepath.Join(m.Home, ".docker"))
}

// runtimeDir is the directory that holds the sockets of the user's rootless engines.
func (m Machine) runtimeDir() string {
	return cmp.Or(m.Getenv("XDG_RUNTIME_DIR"), filepath.Join(m.Root, "run/user", strconv.Itoa(m.UID)))
}

// username reads only the environment, because a lookup in a directory service could take longer than the run.
func (m Machine) username() string {
	return cmp.Or(m.Getenv("USER"), m.Getenv("LOGNAME"), m.Getenv("USERNAME"))
}
