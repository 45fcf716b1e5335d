package workspace

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/test/dirsandbox"
	. "parallel-cc/internal/test/testrig"
)

const testSessionID = "12345678-0000-0000-0000-000000000000"

// shellPrelude defines `commit FILE`, which appends a line to FILE and commits it with the subject FILE.
const shellPrelude = `umask 022; commit() { echo "$1" >>"$1"; git add -f "$1"; git commit -qm "$1"; }` + "\n"

// initRepo is a script that creates a repository whose branch main has one commit, with the file a.
const initRepo = "git init -q --template= -b main; git config maintenance.auto false; commit a\n"

// addSubmodule is a script that commits the submodule lib, which has the file a.
const addSubmodule = "mkdir ../lib; (cd ../lib; " + initRepo + ")\n" +
	"git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib\n"

// fixture is a checkout and the workspace of one simulated sandbox. The sandbox's commands run on this machine: in a
// second directory for a copy, and with the private git directory for a bind mount.
type fixture struct {
	*testing.T
	// root holds the checkout, the state directory and the copy.
	root     string
	checkout string
	// options are used by the next inspection. A test may change them.
	options     InspectOptions
	provisioner *Provisioner
	record      *Record
}

// newFixture marks the test as parallel, and fills a checkout with a script.
func newFixture(t *testing.T, script string) *fixture {
	t.Helper()
	t.Parallel()
	root := TempDir(t)
	f := &fixture{T: t, root: root, checkout: filepath.Join(root, "checkout")}
	f.options = InspectOptions{Rules: Rules{StateDir: filepath.Join(root, "state")}, GuestPath: "/guest"}
	Must(t, os.Mkdir(f.checkout, 0o755))
	f.onHost(script)
	return f
}

// newCopy returns a fixture whose checkout is a repository, and has been copied after running script.
func newCopy(t *testing.T, script string) *fixture {
	t.Helper()
	f := newFixture(t, initRepo+script)
	f.startCopy()
	return f
}

// newBindMount returns a fixture whose checkout is a repository, and has been bind-mounted after running script.
func newBindMount(t *testing.T, script string) *fixture {
	t.Helper()
	f := newFixture(t, initRepo+script)
	f.startBindMount()
	return f
}

func (f *fixture) storageDir() string { return filepath.Join(f.root, "state", "workspace") }

func (f *fixture) copyDir() string { return filepath.Join(f.root, "copy") }

func (f *fixture) inspect() *Inspection {
	f.Helper()
	dirsandbox.AwaitClockTick()
	inspection, err := Inspect(f.Context(), f.checkout, f.storageDir(), f.options)
	Must(f, err)
	return inspection
}

func (f *fixture) plan() *Plan {
	f.Helper()
	plan, err := f.inspect().Plan()
	Must(f, err)
	return plan
}

// startBindMount provisions a bind-mounted workspace, and saves its record.
func (f *fixture) startBindMount() {
	f.Helper()
	f.provisioner = NewProvisioner(f.plan(), SandboxInfo{})
	Must(f, f.provisioner.PrepareBindMount(f.Context()))
	f.record = f.provisioner.Record()
	Must(f, f.record.Save())
}

// startCopy uploads the checkout to copyDir, and saves the record.
func (f *fixture) startCopy() {
	f.Helper()
	f.options.Copy = true
	f.upload(f.plan())
}

func (f *fixture) upload(plan *Plan) {
	f.Helper()
	f.provisioner = NewProvisioner(plan, SandboxInfo{Root: f.copyDir()})
	Must(f, f.provisioner.Upload(f.Context(), dirsandbox.Sandbox{}, f.copyDir(), &Buffer{}))
	f.record = f.provisioner.Record()
	Must(f, f.record.Save())
}

// switchProcess replaces the record with the stored one, as a later process would load it.
func (f *fixture) switchProcess() {
	f.Helper()
	record, err := LoadRecord(f.storageDir())
	Must(f, err)
	f.record = record
}

// onHost runs a script in the checkout, and returns its trimmed stdout.
func (f *fixture) onHost(script string) string {
	f.Helper()
	return f.runScript(f.checkout, script)
}

// inSandbox runs a script as the sandbox's command, and returns its trimmed stdout. No mount restricts the script.
func (f *fixture) inSandbox(script string) string {
	f.Helper()
	if f.record.Copy {
		return f.runScript(f.copyDir(), script)
	}
	if len(f.record.Repos) == 0 {
		return f.onHost(script)
	}
	repo := f.record.Repos[0]
	return f.runScript(f.checkout, script, "GIT_DIR="+repo.PrivateDir(), "GIT_WORK_TREE="+f.checkout,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES="+filepath.Join(repo.CommonDir, "objects"))
}

func (f *fixture) runScript(dir, script string, env ...string) string {
	f.Helper()
	dirsandbox.AwaitClockTick()
	command := exec.CommandContext(f.Context(), "sh", "-ec", shellPrelude+script)
	command.Dir = dir
	command.Env = append(os.Environ(), env...)
	return Output(f, command)
}

func (f *fixture) pending() Pending { return NewPending(f.record, testSessionID) }

// collect downloads the changes of the copy, and returns the warnings.
func (f *fixture) collect() string {
	f.Helper()
	warnings, err := Collect(f.Context(), f.record, dirsandbox.Sandbox{})
	Must(f, err)
	return lines(warnings)
}

func (f *fixture) applyOptions() ApplyOptions {
	return ApplyOptions{
		Lock: func(ctx context.Context, _ string) (func(), error) {
			return fsutil.Lock(ctx, filepath.Join(f.root, "lock"))
		},
		LedgerFile: filepath.Join(f.root, "ledger"),
	}
}

func (f *fixture) apply() ApplyResult {
	f.Helper()
	result, err := f.pending().Apply(f.Context(), f.applyOptions())
	Must(f, err)
	return result
}

func (f *fixture) forceApply() ApplyResult {
	f.Helper()
	options := f.applyOptions()
	options.Force = true
	result, err := f.pending().Apply(f.Context(), options)
	Must(f, err)
	return result
}

// sync synchronises a kept sandbox in both directions from a new process, and returns what reached the host.
func (f *fixture) sync() ApplyResult {
	f.Helper()
	f.switchProcess()
	Must(f, f.record.Reload())
	syncer := NewSyncer(f.record, testSessionID)
	result, err := syncer.ToHost(f.Context(), dirsandbox.Sandbox{}, f.applyOptions())
	Must(f, err)
	Must(f, syncer.ToSandbox(f.Context(), dirsandbox.Sandbox{}))
	return result
}

// hostLog returns the subjects of the host's commits, newest first.
func (f *fixture) hostLog() string {
	f.Helper()
	return words(strings.Fields(f.onHost("git log --format=%s")))
}

func lines(items []string) string { return strings.Join(items, "\n") }

func words(items []string) string { return strings.Join(items, " ") }
