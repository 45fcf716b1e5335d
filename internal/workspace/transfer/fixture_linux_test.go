package transfer

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/dirsandbox"
	. "parallel-cc/internal/test/testrig"
)

// fixture is a host directory that has been uploaded to a sandbox.
type fixture struct {
	*testing.T
	hostDir, sandboxDir string
	sandbox             dirsandbox.Sandbox
	manifest            Manifest
	dataFile            string
	// target holds the rules that plan uses. A test may change them.
	target Target
}

// newFixture marks the test as parallel, fills a host directory with a script, and uploads all of the directory.
func newFixture(t *testing.T, script string) *fixture {
	t.Helper()
	t.Parallel()
	root := TempDir(t)
	f := &fixture{
		T:          t,
		hostDir:    filepath.Join(root, "host"),
		sandboxDir: filepath.Join(root, provider.WorkspaceDir),
		sandbox:    dirsandbox.Sandbox{Root: root},
		dataFile:   filepath.Join(root, "data"),
	}
	Must(t, os.Mkdir(f.hostDir, 0o755))
	f.onHost(script)
	f.target = Target{Dir: f.hostDir, Since: time.Now()}
	manifest, err := Send(t.Context(), f.sandbox, []Source{{Dir: f.hostDir}}, nil, ignoreProgress)
	Must(t, err)
	f.manifest = manifest
	return f
}

// onHost runs a script in the host directory, and returns its trimmed stdout.
func (f *fixture) onHost(script string) string {
	f.Helper()
	return f.runIn(f.hostDir, script)
}

// inSandbox runs a script in the sandbox's workspace, and returns its trimmed stdout.
func (f *fixture) inSandbox(script string) string {
	f.Helper()
	return f.runIn(f.sandboxDir, script)
}

func (f *fixture) runIn(dir, script string) string {
	f.Helper()
	dirsandbox.AwaitClockTick()
	command := exec.CommandContext(f.Context(), "sh", "-ec", "umask 022\n"+script)
	command.Dir = dir
	return Output(f, command)
}

func (f *fixture) receive() Changes {
	f.Helper()
	changes, err := Receive(f.Context(), f.sandbox, f.manifest, nil, f.dataFile, func(string) bool { return true })
	Must(f, err)
	return changes
}

// plan downloads the sandbox's changes, and compares them with the host.
func (f *fixture) plan() *Plan {
	f.Helper()
	plan, err := f.receive().Plan(f.target)
	Must(f, err)
	return plan
}

// apply downloads, plans and applies the sandbox's changes.
func (f *fixture) apply() *Plan {
	f.Helper()
	plan := f.plan()
	Must(f, plan.Apply(f.dataFile))
	return plan
}

// assertSameFiles checks that the host and the sandbox have the same names, modes and content.
func (f *fixture) assertSameFiles() {
	f.Helper()
	Equal(f, "the host's files", f.describe(f.hostDir), f.describe(f.sandboxDir))
}

// describe lists the name, mode and content of each file below dir.
func (f *fixture) describe(dir string) string {
	f.Helper()
	var lines strings.Builder
	Must(f, filepath.Walk(dir, func(file string, info fs.FileInfo, err error) error {
		if err != nil || file == dir {
			return err
		}
		content, _ := os.Readlink(file)
		if info.Mode().IsRegular() {
			content = Read(f, file)
		}
		fmt.Fprintf(&lines, "%q %v %q\n", strings.TrimPrefix(file, dir), info.Mode(), content)
		return nil
	}))
	return lines.String()
}

// pathsOf joins the paths of the changes that affect more than a modification time.
func pathsOf(changes Changes) string {
	var names []string
	for _, change := range changes.WithoutTimeOnly() {
		names = append(names, change.name())
	}
	return strings.Join(names, " ")
}
