//go:build unix

package gitsync

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

// testLabel is the label of every import in these tests.
const testLabel = "run1"

// shellPrelude defines `commit FILE [TEXT]`, which writes TEXT to FILE and commits it with the subject FILE.
const shellPrelude = `commit() { echo "${2:-$1}" >"$1"; git add -f "$1"; git commit -qm "$1"; }` + "\n"

// fixture is a checkout that is shared with a simulated sandbox. As under a bind mount, both sides use the same work
// tree, and the sandbox's git uses the private git directory.
type fixture struct {
	t *testing.T
	// top is the checkout. Scripts may use its parent directory for other repositories.
	top       string
	pausedDir string
	repo      *Repo
}

// newCheckout creates a repository whose branch main has one commit, with the file "base".
func newCheckout(t *testing.T, initOptions ...string) *fixture {
	t.Helper()
	dir := testrig.TempDir(t)
	f := &fixture{t: t, top: filepath.Join(dir, "checkout"), pausedDir: filepath.Join(dir, "paused")}
	testrig.Must(t, os.Mkdir(f.top, 0o755))
	f.host("git init -q --template= -b main " + strings.Join(initOptions, " ") + `
		git config maintenance.auto false
		commit base`)
	return f
}

// newSandbox creates a checkout, runs hostScript in it, and starts a sandbox.
func newSandbox(t *testing.T, hostScript string) *fixture {
	t.Helper()
	f := newCheckout(t)
	f.host(hostScript)
	f.start(PrivateDirOptions{})
	return f
}

// open returns the repository with a new session directory.
func (f *fixture) open() *Repo {
	f.t.Helper()
	repo, err := Open(f.t.Context(), f.top, ".", testrig.TempDir(f.t))
	testrig.Must(f.t, err)
	repo.PausedDir = filepath.Join(f.pausedDir, PausedDirName(repo.GitDir))
	return repo
}

// start writes the private git directory of a new sandbox.
func (f *fixture) start(setup PrivateDirOptions) {
	f.t.Helper()
	f.repo = f.open()
	setup.Alternates = f.repo.Objects().Dirs()
	setup.SandboxDir = f.repo.PrivateDir()
	setup.CleanFilter = "guest filter"
	testrig.Must(f.t, f.repo.Private().Write(f.t.Context(), setup))
}

// host runs a shell script with the host's git directory, and returns its output.
func (f *fixture) host(script string) string {
	f.t.Helper()
	return f.runScript(script)
}

// sandbox runs a shell script with the private git directory, and returns its output.
func (f *fixture) sandbox(script string) string {
	f.t.Helper()
	return f.runScript(script, "GIT_DIR="+f.repo.PrivateDir(), "GIT_WORK_TREE="+f.top)
}

func (f *fixture) runScript(script string, env ...string) string {
	f.t.Helper()
	if script == "" {
		return ""
	}
	var stderr strings.Builder
	command := exec.CommandContext(f.t.Context(), "sh", "-ec", shellPrelude+script)
	command.Dir = f.top
	command.Env = append(os.Environ(), env...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s%s", script, err, output, stderr.String())
	}
	return strings.TrimRight(string(output), "\n")
}

// wantHost fails the test unless script prints want on the host.
func (f *fixture) wantHost(script, want string) {
	f.t.Helper()
	testrig.Equal(f.t, "on the host, "+script, f.host(script), want)
}

// wantSandbox fails the test unless script prints want in the sandbox.
func (f *fixture) wantSandbox(script, want string) {
	f.t.Helper()
	testrig.Equal(f.t, "in the sandbox, "+script, f.sandbox(script), want)
}

func (f *fixture) mustImport() ImportResult {
	f.t.Helper()
	outcome, err := f.repo.Import(f.t.Context(), testLabel)
	testrig.Must(f.t, err)
	return outcome
}

// pendingNames returns the outcome's pending refs without their common prefix, separated by spaces.
func pendingNames(outcome ImportResult) string {
	var names []string
	for _, pending := range outcome.PendingRefs {
		names = append(names, strings.TrimPrefix(pending.Ref, "refs/parallel-cc/"+testLabel+"/"))
	}
	return strings.Join(names, " ")
}

// userMessages returns all that the outcome tells the user.
func userMessages(outcome ImportResult) string {
	text := strings.Join(outcome.Warnings, "\n")
	for _, pending := range outcome.PendingRefs {
		text += "\n" + pending.Reason + ": " + pending.Command
	}
	return text
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil {
		t.Fatalf("got no error, want one with %q", part)
	}
	testrig.Contains(t, err.Error(), part)
}
