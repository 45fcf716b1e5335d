package testrig

import (
	"cmp"
	"fmt"
	"io"
	"net"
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

// OtherUser is the uid and gid that tests use for a user who is not root.
const OtherUser = 1234

// NeedRoot is for a test that becomes another user or enters a namespace.
func NeedRoot(t testing.TB) {
	t.Helper()
	Need(t, os.Getuid() == 0, "root")
}

// AsOtherUser makes a command run as OtherUser, in the group of the engine's socket.
func AsOtherUser() *syscall.Credential {
	groups := []uint32{uint32(os.Getgid())}
	// A developer's own engine has a group of its own.
	var socket unix.Stat_t
	if unix.Stat(strings.TrimPrefix(os.Getenv("PARALLEL_CC_TEST_ENGINE"), "unix://"), &socket) == nil && socket.Gid != groups[0] {
		groups = append(groups, socket.Gid)
	}
	return &syscall.Credential{Uid: OtherUser, Gid: OtherUser, Groups: groups}
}

// Engine is an engine of one test's own, in its own namespaces, with Image.
type Engine struct {
	Host string
	// Stop ends it at once, as a crash would.
	Stop func()
	pid  int
	// control is the stdin of its script.
	control io.Writer
	log     *Buffer
}

// StartDocker starts Docker Engine with further flags, in the version that `make test` chose.
func StartDocker(t testing.TB, flags ...string) *Engine {
	t.Helper()
	_, err := exec.LookPath(filepath.Join(os.Getenv("PARALLEL_CC_TEST_DAEMONS"), "dockerd"))
	Need(t, err == nil, "dockerd")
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

func startEngine(t testing.TB, script, socket string, args []string) *Engine {
	t.Helper()
	shared := Host(t)
	NeedRoot(t)
	dir, err := os.MkdirTemp("/var/tmp", "pcc") // overlayfs needs a real disk
	Must(t, err)
	Must(t, os.Chmod(dir, 0o755))
	var log Buffer
	command := exec.Command(filepath.Join(Root(t), "scripts", script), append([]string{dir}, args...)...)
	command.Stdout, command.Stderr = &log, &log
	alive, err := command.StdinPipe()
	Must(t, err)
	Must(t, command.Start())
	e := &Engine{Host: "unix://" + filepath.Join(dir, socket), control: alive, log: &log}
	e.Stop = sync.OnceFunc(func() {
		_ = alive.Close()
		_ = command.Wait()
		_ = os.Remove(dir)
	})
	t.Cleanup(func() {
		if e.Stop(); t.Failed() {
			text := log.String()
			t.Logf("the engine's log ends:\n%s", cmp.Or(e.Crash(), text[max(0, len(text)-1500):]))
		}
	})
	Eventually(t, "the engine to start", func() bool { return exec.Command("docker", "--host", e.Host, "version").Run() == nil })
	e.pid = listenerOf(t, filepath.Join(dir, socket))
	Output(t, exec.Command("sh", "-c", `docker -H "$1" save "$3" | docker -H "$2" load`, "sh", shared, e.Host, Image))
	return e
}

// Crash returns the start of the engine's last words, if it has crashed.
func (e *Engine) Crash() string {
	text := e.log.String()
	if at := regexp.MustCompile(`(?m)^(fatal error|panic|SIG[A-Z]+):`).FindStringIndex(text); at != nil {
		return fmt.Sprintf("%.4000s", text[at[0]:])
	}
	return ""
}

// Restart stops Docker Engine in good order, and starts it again with its data.
func (e *Engine) Restart(t testing.TB) {
	t.Helper()
	_, err := io.WriteString(e.control, "\n")
	Must(t, err)
	Eventually(t, "the engine to stop", func() bool { return unix.Kill(e.pid, 0) != nil })
	Eventually(t, "the engine to start", func() bool { return exec.Command("docker", "--host", e.Host, "version").Run() == nil })
	e.pid = listenerOf(t, strings.TrimPrefix(e.Host, "unix://"))
}

func listenerOf(t testing.TB, socket string) int {
	t.Helper()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	Must(t, err)
	defer unix.Close(fd)
	Must(t, unix.Connect(fd, &unix.SockaddrUnix{Name: socket}))
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	Must(t, err)
	return int(peer.Pid)
}

// Enter returns the words that run a command in one of the engine's
// namespaces, "net" or "mount".
func (e *Engine) Enter(namespace string) []string {
	return []string{"nsenter", "--target", strconv.Itoa(e.pid), "--" + namespace}
}

// In is Enter with the command.
func (e *Engine) In(namespace string, args ...string) *exec.Cmd {
	words := append(e.Enter(namespace), args...)
	return exec.Command(words[0], words[1:]...)
}

// InNetwork calls open in the engine's network namespace, where its sockets then stay.
func (e *Engine) InNetwork(t testing.TB, open func() error) {
	t.Helper()
	namespace, err := os.Open("/proc/" + strconv.Itoa(e.pid) + "/ns/net")
	Must(t, err)
	defer namespace.Close()
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			err = open()
		}
		done <- err
	}()
	Must(t, <-done)
}

// Serve runs a server on the engine's loopback until the test ends.
func (e *Engine) Serve(t testing.TB, port int, args ...string) {
	t.Helper()
	server := e.In("net", args...)
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	Eventually(t, args[0]+" to listen", func() bool {
		return Output(t, e.In("net", "ss", "--no-header", "--listening", "--tcp", "sport", strconv.Itoa(port))) != ""
	})
}

// Hide covers an existing directory with an empty one, for the engine only.
func (e *Engine) Hide(t testing.TB, dir string) {
	t.Helper()
	Output(t, e.In("mount", "mount", "-t", "tmpfs", "tmpfs", dir))
}

// Listen serves each connection to a new socket, and returns its DOCKER_HOST.
func Listen(t testing.TB, serve func(net.Conn)) string {
	t.Helper()
	socket := filepath.Join(TempDir(t), "docker.sock")
	listener, err := net.Listen("unix", socket)
	Must(t, err)
	serveAll(t, listener, serve)
	return "unix://" + socket
}

// Fault is what a FaultyProxy does to a request.
type Fault int

// The faults.
const (
	Pass Fault = iota
	// Reset hangs up before the engine has the request.
	Reset
	// LoseAnswer hangs up after the engine has carried it out.
	LoseAnswer
	// Stall lets the engine carry it out, and never answers.
	Stall
)

// FaultyProxy stands before an engine. decide sees the first line of each request.
func FaultyProxy(t testing.TB, host string, decide func(requestLine string) Fault) string {
	t.Helper()
	return Listen(t, func(client net.Conn) {
		engine, err := net.Dial("unix", strings.TrimPrefix(host, "unix://"))
		if err != nil {
			return
		}
		defer engine.Close()
		answers := &faultyWriter{client: client}
		go func() {
			_, _ = io.Copy(answers, engine)
			_ = client.Close()
		}()
		for chunk := make([]byte, 64<<10); ; {
			n, err := client.Read(chunk)
			if line, _, ok := strings.Cut(string(chunk[:n]), " HTTP/1.1\r\n"); ok {
				if answers.set(decide(line)) == Reset {
					return
				}
			}
			if _, _ = engine.Write(chunk[:n]); err != nil {
				return
			}
		}
	})
}

type faultyWriter struct {
	client net.Conn
	mu     sync.Mutex
	fault  Fault
}

func (w *faultyWriter) set(fault Fault) Fault {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = fault
	return fault
}

func (w *faultyWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	fault := w.fault
	w.mu.Unlock()
	switch fault {
	case LoseAnswer:
		return 0, io.ErrClosedPipe
	case Stall:
		return len(p), nil
	default:
		return w.client.Write(p)
	}
}
