//go:build linux

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// TestMain makes the test binary act as the guest when its first argument is a verb. Init
// reaps every child and discards signals, so it must never run in the process of the tests.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !isOption(os.Args[1]) {
		main()
		syscall.Exit(0) // os.Exit would wait a second for the race detector.
	}
	goleak.VerifyTestMain(m)
}

// guestProgram returns the path of a program that acts as the guest.
func guestProgram(t *testing.T) string {
	t.Helper()
	program, err := os.Executable()
	Must(t, err)
	return program
}

// guestProcess is a guest in a child process. It is not confined, so tests give it only their own files.
type guestProcess struct {
	stdioConn
	// exited is closed when the process has exited.
	exited chan struct{}
}

func startGuest(t *testing.T, args ...string) *guestProcess {
	t.Helper()
	childIn, ourOut, err := os.Pipe()
	Must(t, err)
	defer childIn.Close()
	ourIn, childOut, err := os.Pipe()
	Must(t, err)
	defer childOut.Close()

	command := exec.Command(guestProgram(t), args...)
	command.Dir = t.TempDir()
	command.Env = []string{"GORACE=atexit_sleep_ms=0"}
	command.Stdin = childIn
	command.Stdout = childOut
	command.Stderr = os.Stderr
	Must(t, command.Start())
	g := &guestProcess{stdioConn: stdioConn{in: ourIn, out: ourOut}, exited: make(chan struct{})}
	go func() {
		_ = command.Wait()
		close(g.exited)
	}()
	t.Cleanup(func() {
		_ = g.Close()
		_ = command.Process.Kill()
		<-g.exited
	})
	return g
}

// Dial implements client.Dialer with the process's stdio.
func (g *guestProcess) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) { return g, nil }

func (g *guestProcess) connect(t *testing.T) *client.Client {
	t.Helper()
	c, err := client.Connect(t.Context(), g, "")
	Must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// newSocketName returns a name for init's abstract socket that no other process uses.
func newSocketName() string { return "parallel-cc-test-" + rand.Text() }

// startInit starts an init that ends with the client that it returns.
func startInit(t *testing.T) *client.Client {
	t.Helper()
	return startGuest(t, "init", newSocketName()).connect(t)
}

func shell(script string) client.Command {
	return client.Command{Args: []string{"sh", "-c", script}}
}

// startSleeper starts a command that sleeps for a long time, and returns its pid.
func startSleeper(t *testing.T, c *client.Client) (*client.Process, int) {
	t.Helper()
	var stdout Buffer
	command := shell("echo $$; exec sleep 100")
	command.Stdout = &stdout
	process := c.Start(t.Context(), command)
	return process, awaitPid(t, &stdout)
}

// awaitPid waits for a command to print a pid. It refuses anything else, because signalling pid 0 would hit the tests.
func awaitPid(t *testing.T, output *Buffer) int {
	t.Helper()
	output.WaitFor(t, "\n")
	pid := int(parseInt(output.String()))
	if pid <= 1 {
		t.Fatalf("got %q, want a pid", output)
	}
	return pid
}

func receive(t *testing.T, what string, c <-chan struct{}) {
	t.Helper()
	select {
	case <-c:
	case <-time.After(WaitTimeout):
		t.Fatalf("gave up waiting for %s", what)
	}
}

func assertFailure(t *testing.T, err error, reason tunnel.Reason, message string) {
	t.Helper()
	failure, ok := errors.AsType[*tunnel.Failure](err)
	if !ok {
		t.Fatalf("got %v, want a failure", err)
	}
	Equal(t, "the reason", failure.Reason, reason)
	Contains(t, failure.Message, message)
}

// newTree returns a temporary directory with files, which maps relative paths to content.
func newTree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		Write(t, filepath.Join(dir, name), content)
	}
	return dir
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func lstat(t *testing.T, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	Must(t, err)
	return info
}
