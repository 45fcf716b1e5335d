package providertest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace"
)

// checkout is a repository with one commit, for whole runs.
type checkout struct {
	suite
	dir string
}

func (s suite) checkout() checkout {
	c := checkout{suite: s, dir: filepath.Join(testrig.TempDir(s), "checkout")}
	testrig.Must(s, os.Mkdir(c.dir, 0o755))
	c.sh("git init -q -b main; echo one >a; git add a; git commit -qm first")
	return c
}

func (c checkout) sh(script string) string {
	c.Helper()
	command := exec.CommandContext(c.ctx, "sh", "-ec", script)
	command.Dir = c.dir
	command.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Host", "GIT_AUTHOR_EMAIL=host@example.com",
		"GIT_COMMITTER_NAME=Host", "GIT_COMMITTER_EMAIL=host@example.com",
	}
	return testrig.Output(c, command)
}

// run runs a script that must succeed. It also returns the script's output, together with parallel-cc's messages.
func (c checkout) run(script string, adjust func(*config.Sandbox)) (run.Result, string) {
	c.Helper()
	spec := c.Spec(c.T)
	settings := config.Schema{}.Defaults().Config
	settings.Sandbox.Image = spec.Image
	settings.Sandbox.Pull = spec.Pull
	settings.Sandbox.Network = c.network()
	adjust(&settings.Sandbox)
	output, err := os.Create(filepath.Join(filepath.Dir(c.dir), "output"))
	testrig.Must(c, err)
	defer output.Close()
	runner := run.Runner{
		Sandboxes: sandbox.Manager{
			Provider: c.Provider,
			State:    session.StateDir{Path: filepath.Join(filepath.Dir(c.dir), "state")},
		},
		Streams: terminal.Streams{Out: output, Err: output},
		Log:     terminal.NewPrinter(output),
		Umask:   0o022,
	}
	job, err := runner.Resolve(c.ctx, run.Options{CommandOptions: run.CommandOptions{
		Config:   settings,
		Checkout: workspace.NewCheckout(c.dir, c.dir),
		Args:     []string{"sh", "-ec", script},
		NoStdin:  true,
	}})
	testrig.Must(c, err)
	result, err := runner.Run(c.ctx, job, run.Caller{Signals: signals.NewRelay()})
	printed := testrig.Read(c, output.Name())
	if err != nil || result.ExitCode != 0 {
		c.Fatalf("%s: exit code %d, error %v\n%s", script, result.ExitCode, err, printed)
	}
	if c.Provider.Features().Releaser != nil {
		testrig.Eventually(c, "the sandbox to remove itself", func() bool { return c.isGone(result.Session) })
	}
	testrig.Equal(c, "the sandbox is gone", c.isGone(result.Session), true)
	return result, printed
}

func testGit(s suite) {
	modes := []config.WorkspaceMode{config.WorkspaceAuto}
	if s.Provider.Features().Volumes != nil && s.Provider.Capabilities().BindMounts {
		modes = append(modes, config.WorkspaceCopy)
	}
	for _, mode := range modes {
		c := s.checkout()
		_, printed := c.run(`git log --format=%s; git switch -qc topic; echo two >>a; git commit -qam second
			echo staged >s; git add s; echo loose >l
			git config core.fsmonitor planted; echo planted >.git/hooks/pre-commit`,
			func(settings *config.Sandbox) { settings.Workspace = mode })
		testrig.Equal(s, "output", printed, "first\n")
		testrig.Equal(s, "the checkout", c.sh("git fsck; git log --format=%s; git status -sb; cat a"),
			"second\nfirst\n## topic\nA  s\n?? l\none\ntwo")
		testrig.Equal(s, "what was planted", c.sh("grep -rl planted .git/config .git/hooks || true"), "")
	}
}

func testEgress(s suite) {
	if s.network() != provider.NetworkNone {
		s.Skip("an allow-list cannot be enforced on an open network")
	}
	listed := testrig.StartServer(s, testrig.RespondWith("listed\n"))
	other := testrig.StartServer(s, testrig.RespondWith("other\n"))
	hosts, err := allow.Parse(listed.Address())
	testrig.Must(s, err)
	_, port, _ := net.SplitHostPort(other.Address())
	result, printed := s.checkout().run(`busybox wget -qO- `+listed.URL+`
		! busybox wget -qO- `+other.URL+` 2>/dev/null
		! busybox wget -qO- http://blocked.invalid:`+port+` 2>/dev/null`,
		func(settings *config.Sandbox) { settings.AllowHosts = hosts })
	testrig.Contains(s, printed, "listed\n", "--allow-host blocked.invalid:"+port)
	testrig.Equal(s, "requests to the other server", len(other.Requests()), 0)
	testrig.Equal(s, "hosts refused", len(result.Traffic.Refused), 2)
}
