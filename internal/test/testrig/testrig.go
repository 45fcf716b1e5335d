// Package testrig gives tests real engines to work against. It is imported
// only by tests.
package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"parallel-cc/internal/fsutil"
)

// Image is made by scripts/with-engine.sh: busybox, bash, git and make.
const Image = "parallel-cc-test:latest"

// AgentImage is made by scripts/test.sh: busybox, bash, git and the real Claude Code.
const AgentImage = "parallel-cc-test:agent"

// Patience bounds every wait. It only turns a hang into a failure, and is no
// speed target.
const Patience = 90 * time.Second

// Need skips a test that lacks something, but in CI fails it.
func Need(t testing.TB, has bool, what string) {
	t.Helper()
	switch {
	case has:
	case os.Getenv("CI") != "":
		t.Fatalf("this test needs %s", what)
	default:
		t.Skipf("this test needs %s", what)
	}
}

// Host returns the DOCKER_HOST of the engine that `make test` started.
func Host(t testing.TB) string {
	t.Helper()
	host := os.Getenv("PARALLEL_CC_TEST_ENGINE")
	Need(t, host != "", "the engine of `make test`")
	return host
}

// Root returns the top of this module.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if fsutil.Exists(filepath.Join(dir, "go.mod")) {
			return dir
		}
	}
	t.Fatal("no go.mod above the working directory")
	return ""
}

// TempDir is t.TempDir with a short, resolved path that every user can enter.
func TempDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "pcc")
	Must(t, err)
	t.Cleanup(func() { Must(t, fsutil.RemoveAll(dir)) })
	Must(t, os.Chmod(dir, 0o755))
	resolved, err := fsutil.Resolve(dir)
	Must(t, err)
	return resolved
}

// Write makes a file, and the directories above it.
func Write(t testing.TB, path, content string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	Must(t, err)
	return string(content)
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// Contains fails the test unless text holds every part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("missing %q in:\n%s", part, text)
		}
	}
}

// Golden fails the test unless got is what a file in testdata/golden holds. Run with
// UPDATE_GOLDEN=1 after a deliberate change, and read the diff.
func Golden(t testing.TB, name, got string) {
	t.Helper()
	file := filepath.Join(Root(t), "testdata", "golden", name)
	if os.Getenv("UPDATE_GOLDEN") != "" {
		Write(t, file, got)
	}
	if got != Read(t, file) {
		t.Errorf("%s differs:\n%s", file, got)
	}
}

// Eventually waits until holds does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); {
		waited := time.Since(began)
		if waited > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
		// Many conditions start a program, so a long wait must not take the CPU from what it waits for.
		time.Sleep(min(20*time.Millisecond+waited/10, 300*time.Millisecond))
	}
}

// Output runs a command that must succeed, and returns its trimmed stdout.
func Output(t testing.TB, command *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, stdout, stderr.String())
	}
	return strings.TrimSpace(string(stdout))
}

// Docker runs the docker CLI against host.
func Docker(t testing.TB, host string, args ...string) string {
	t.Helper()
	return Output(t, exec.Command("docker", append([]string{"--host", host}, args...)...))
}

// Buffer collects output while a test reads it. It is also a provider.Log.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Await waits until text has been written.
func (b *Buffer) Await(t testing.TB, text string) {
	t.Helper()
	found := false
	defer func() {
		if !found {
			t.Logf("so far: %q", b)
		}
	}()
	Eventually(t, fmt.Sprintf("the output %q", text), func() bool { return strings.Contains(b.String(), text) })
	found = true
}

// Debugf implements provider.Log.
func (b *Buffer) Debugf(format string, args ...any) { fmt.Fprintf(b, "debug: "+format+"\n", args...) }

// Infof implements provider.Log.
func (b *Buffer) Infof(format string, args ...any) { fmt.Fprintf(b, "info: "+format+"\n", args...) }

// Warnf implements provider.Log.
func (b *Buffer) Warnf(format string, args ...any) { fmt.Fprintf(b, "warning: "+format+"\n", args...) }

// Status implements provider.Log.
func (b *Buffer) Status(text string) { fmt.Fprintln(b, "status:", text) }

// Variables returns a stand-in for os.Getenv that has only these NAME=VALUE entries.
func Variables(entries ...string) func(string) string {
	return func(name string) string {
		for _, entry := range entries {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				return value
			}
		}
		return ""
	}
}
