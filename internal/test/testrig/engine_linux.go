package testrig

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Engine is a container engine that belongs to one test. It runs in its own namespaces, and has Image loaded.
type Engine struct {
	// Host is the DOCKER_HOST of the engine.
	Host string
	// Stop ends the engine at once, as a crash would.
	Stop func()
	pid  int
	// control is the stdin of the script that runs the engine. A newline restarts Docker Engine, and closing the pipe
	// ends the script.
	control io.Writer
	log     *Buffer
}

// StartDocker starts Docker Engine with extra dockerd flags, in the version that `make test` chose.
func StartDocker(t testing.TB, flags ...string) *Engine {
	t.Helper()
	_, err := exec.LookPath(filepath.Join(os.Getenv("PARALLEL_CC_TEST_DAEMONS"), "dockerd"))
	Require(t, err == nil, "dockerd")
	return startEngine(t, "engine.sh", "docker.sock", append([]string{strconv.Itoa(os.Getgid())}, flags...))
}

// StartRemappedDocker starts Docker Engine with userns-remap.
func StartRemappedDocker(t testing.TB) *Engine {
	t.Helper()
	return StartDocker(t, "--userns-remap=daemon:daemon")
}

// StartPodman starts rootless Podman for OtherUser.
func StartPodman(t testing.TB) *Engine {
	t.Helper()
	return startEngine(t, "podman.sh", "podman.sock", []string{strconv.Itoa(OtherUser)})
}

// startEngine runs one of the engine scripts in scripts/ until the test ends, and copies Image into the new
// engine from the shared engine.
func startEngine(t testing.TB, script, socket string, args []string) *Engine {
	t.Helper()
	sharedHost := EngineHost(t)
	RequireRoot(t)
	// The engine's data goes in /var/tmp, because overlayfs needs a real disk.
	dir, err := os.MkdirTemp("/var/tmp", "pcc")
	Must(t, err)
	Must(t, os.Chmod(dir, 0o755))
	var log Buffer
	command := exec.Command(filepath.Join(ModuleRoot(t), "scripts", script), append([]string{dir}, args...)...)
	command.Stdout = &log
	command.Stderr = &log
	control, err := command.StdinPipe()
	Must(t, err)
	Must(t, command.Start())
	e := &Engine{Host: "unix://" + filepath.Join(dir, socket), control: control, log: &log}
	e.Stop = sync.OnceFunc(func() {
		_ = control.Close()
		_ = command.Wait()
		_ = os.Remove(dir)
	})
	t.Cleanup(func() {
		e.Stop()
		if t.Failed() {
			text := log.String()
			t.Logf("the engine's log ends:\n%s", cmp.Or(e.CrashReport(), text[max(0, len(text)-1500):]))
		}
	})
	e.awaitReady(t)
	Output(t, exec.Command("sh", "-c", `docker -H "$1" save "$3" | docker -H "$2" load`,
		"sh", sharedHost, e.Host, Image))
	return e
}

// CrashReport returns the start of the crash report in the engine's log, or "" if the engine has not crashed.
func (e *Engine) CrashReport() string {
	text := e.log.String()
	if at := regexp.MustCompile(`(?m)^(fatal error|panic|SIG[A-Z]+):`).FindStringIndex(text); at != nil {
		return fmt.Sprintf("%.4000s", text[at[0]:])
	}
	return ""
}

// Restart stops Docker Engine cleanly, and starts it again with the same data.
func (e *Engine) Restart(t testing.TB) {
	t.Helper()
	_, err := io.WriteString(e.control, "\n")
	Must(t, err)
	Eventually(t, "the engine to stop", func() bool { return unix.Kill(e.pid, 0) != nil })
	e.awaitReady(t)
}

// awaitReady waits until the engine answers, and records its process id.
func (e *Engine) awaitReady(t testing.TB) {
	t.Helper()
	Eventually(t, "the engine to start", func() bool {
		return exec.Command("docker", "--host", e.Host, "version").Run() == nil
	})
	e.pid = listenerPID(t, strings.TrimPrefix(e.Host, "unix://"))
}

// listenerPID returns the id of the process that listens on a Unix socket.
func listenerPID(t testing.TB, socket string) int {
	t.Helper()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	Must(t, err)
	defer unix.Close(fd)
	Must(t, unix.Connect(fd, &unix.SockaddrUnix{Name: socket}))
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	Must(t, err)
	return int(peer.Pid)
}

// NsenterPrefix returns the command prefix that runs a program in one of the engine's namespaces, "net" or "mount".
func (e *Engine) NsenterPrefix(namespace string) []string {
	return []string{"nsenter", "--target", strconv.Itoa(e.pid), "--" + namespace}
}

// CommandIn returns an unstarted command that runs in one of the engine's namespaces, "net" or "mount".
func (e *Engine) CommandIn(namespace string, args ...string) *exec.Cmd {
	words := append(e.NsenterPrefix(namespace), args...)
	return exec.Command(words[0], words[1:]...)
}

// InNetwork calls open in the engine's network namespace. Sockets that open creates stay in that namespace.
func (e *Engine) InNetwork(t testing.TB, open func() error) {
	t.Helper()
	namespace, err := os.Open("/proc/" + strconv.Itoa(e.pid) + "/ns/net")
	Must(t, err)
	defer namespace.Close()
	done := make(chan error)
	go func() {
		// The thread is never unlocked, so that it ends with this goroutine and no other goroutine runs in the engine's
		// namespace.
		runtime.LockOSThread()
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			done <- err
			return
		}
		done <- open()
	}()
	Must(t, <-done)
}

// Serve runs a server program in the engine's network namespace until the test ends. It waits for the server to
// listen on port.
func (e *Engine) Serve(t testing.TB, port int, args ...string) {
	t.Helper()
	server := e.CommandIn("net", args...)
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	Eventually(t, args[0]+" to listen", func() bool {
		listeners := e.CommandIn("net", "ss", "--no-header", "--listening", "--tcp", "sport", strconv.Itoa(port))
		return Output(t, listeners) != ""
	})
}

// HideDir covers an existing directory with an empty directory, for the engine only.
func (e *Engine) HideDir(t testing.TB, dir string) {
	t.Helper()
	Output(t, e.CommandIn("mount", "mount", "-t", "tmpfs", "tmpfs", dir))
}
