package run_test

import (
	"context"
	"os"
	"os/exec"
	"testing"

	"go.uber.org/goleak"

	"parallel-cc/internal/config"
	"parallel-cc/internal/guest/binary"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/native"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/test/faulty"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace"
)

// guestDirVariable names the directory in which all tests share one guest, which takes a second to link.
const guestDirVariable = "PARALLEL_CC_TEST_GUESTS"

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "guests")
	if err != nil {
		panic(err)
	}
	_ = os.Setenv(guestDirVariable, dir)
	goleak.VerifyTestMain(m, goleak.Cleanup(func(exitCode int) {
		_ = os.RemoveAll(dir)
		os.Exit(exitCode)
	}))
}

// world is a checkout with one commit, a state directory, and real sandboxes whose provider can be made to fail.
type world struct {
	*testing.T
	checkout string
	provider *faulty.Provider
	runner   run.Runner
	signals  *signals.Source
	// outputFile gets the commands' output and parallel-cc's messages.
	outputFile string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	_, err := exec.LookPath("bwrap")
	Require(t, err == nil, "bubblewrap")
	root := TempDir(t)
	w := &world{T: t, checkout: root + "/checkout", outputFile: root + "/output", signals: signals.NewRelay()}
	Must(t, os.Mkdir(w.checkout, 0o755))
	w.sh("git init -q -b main; echo old >file; git add file; git commit -qm first")
	output, err := os.Create(w.outputFile)
	Must(t, err)
	t.Cleanup(func() { Must(t, output.Close()) })

	state := session.StateDir{Path: root + "/state"}
	env := hostenv.New([]string{"HOME=" + root + "/home", "PATH=/usr/bin:/bin"})
	log := terminal.NewPrinter(output)
	w.provider = faulty.Wrap(native.New(native.Options{
		Dir:      state.SandboxDir(native.Name),
		StateDir: state.Path,
		Root:     "/",
		Sockets:  func() []string { return nil },
		Env:      env,
		Guests:   binary.Store{Source: os.DirFS(ModuleRoot(t)), Dir: os.Getenv(guestDirVariable)},
		Log:      &Buffer{},
	}))
	manager := sandbox.Manager{Provider: w.provider, Providers: provider.Registry{w.provider}, State: state, Log: log}
	w.runner = run.Runner{
		Sandboxes: manager,
		Streams:   terminal.Streams{Out: output, Err: output},
		Log:       log,
		Env:       env,
		Umask:     0o022,
	}
	t.Cleanup(w.destroySandboxes)
	return w
}

// sh runs a script in the checkout, on the host.
func (w *world) sh(script string) string {
	w.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = w.checkout
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Host", "GIT_AUTHOR_EMAIL=host@example.com",
		"GIT_COMMITTER_NAME=Host", "GIT_COMMITTER_EMAIL=host@example.com",
	}
	return Output(w, command)
}

func (w *world) manager() sandbox.Manager { return w.runner.Sandboxes }

func (w *world) output() string { return Read(w, w.outputFile) }

// options returns the options of a run of a script, with default settings.
func (w *world) options(mode config.WorkspaceMode, script string) run.Options {
	settings := config.Schema{}.Defaults().Config
	settings.Sandbox.Network = provider.NetworkNone
	settings.Sandbox.Workspace = mode
	settings.Sandbox.GitUser = "Sandbox"
	settings.Sandbox.GitEmail = "sandbox@example.com"
	return run.Options{CommandOptions: run.CommandOptions{
		Config:   settings,
		Checkout: workspace.NewCheckout(w.checkout, w.checkout),
		Args:     []string{"sh", "-ec", script},
		NoStdin:  true,
	}}
}

func (w *world) caller() run.Caller {
	return run.Caller{Signals: w.signals, OnDetach: func(run.Result) {}}
}

func (w *world) run(options run.Options) (run.Result, error) {
	w.Helper()
	job, err := w.runner.Resolve(w.Context(), options)
	Must(w, err)
	result, err := w.runner.Run(w.Context(), job, w.caller())
	result.Close()
	return result, err
}

// keep creates a kept sandbox in which nothing has run.
func (w *world) keep(mode config.WorkspaceMode) *sandbox.Handle {
	w.Helper()
	options := w.options(mode, "")
	options.Args = nil
	options.Keep = true
	result, err := w.run(options)
	Must(w, err)
	return w.open(result.Session)
}

func (w *world) open(id provider.ID) *sandbox.Handle {
	return w.manager().Open(w.Context(), w.manager().State.Session(id).ReadRecord())
}

func (w *world) exec(handle *sandbox.Handle, options run.Options) (run.Result, error) {
	w.Helper()
	job, err := w.runner.ResolveExec(w.Context(), handle, options.CommandOptions)
	Must(w, err)
	result, err := w.runner.Exec(w.Context(), job, w.caller())
	result.Close()
	return result, err
}

func (w *world) sessions() []provider.ID {
	ids, _ := w.manager().State.Sessions().IDs()
	return ids
}

func (w *world) sandboxes() []provider.Instance {
	owner, _ := w.manager().State.OwnerLabel()
	instances, err := w.provider.List(context.WithoutCancel(w.Context()), owner)
	Must(w, err)
	return instances
}

func (w *world) destroySandboxes() {
	w.provider.Repair()
	for _, instance := range w.sandboxes() {
		Must(w, w.provider.Destroy(context.WithoutCancel(w.Context()), instance.ID))
	}
	if w.Failed() {
		w.Log(w.output())
	}
}

// makeChanges is a script that commits one change, and leaves another uncommitted.
const makeChanges = "echo new >file; git commit -qam second; echo loose >untracked"

// hasChanges reports whether the checkout has everything that makeChanges did.
func (w *world) hasChanges() bool {
	w.Helper()
	return w.sh("git log -1 --format=%s; cat file; git status --short") == "second\nnew\n?? untracked"
}

// isUntouched reports whether the checkout is as newWorld made it.
func (w *world) isUntouched() bool {
	w.Helper()
	return w.sh("git log -1 --format=%s; cat file; git status --short") == "first\nold"
}

// expectNothingLeft checks for sandboxes, sessions and refs.
func (w *world) expectNothingLeft() {
	w.Helper()
	Equal(w, "sandboxes", len(w.sandboxes()), 0)
	Equal(w, "sessions", len(w.sessions()), 0)
	Equal(w, "refs", w.sh("git for-each-ref --format='%(refname)'"), "refs/heads/main")
}
