package run

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/terminal"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/workspace"
)

// plainProvider has no optional feature. Resolve calls none of its other methods.
type plainProvider struct{ provider.Provider }

func (plainProvider) Name() string                        { return "plain" }
func (plainProvider) Capabilities() provider.Capabilities { return provider.Capabilities{} }
func (plainProvider) Features() provider.Features         { return provider.Features{} }

// resolve resolves a run of `true`, after change has edited its options.
func resolve(t *testing.T, change func(*Options), env ...string) (Job, error) {
	dir := TempDir(t)
	output, err := os.Create(dir + "/output")
	Must(t, err)
	defer output.Close()
	env = append(env, broker.KeyVariable+"=the-real-key", broker.BaseURLVariable+"=http://127.0.0.1:1")
	runner := Runner{
		Sandboxes: sandbox.Manager{Provider: plainProvider{}, State: session.StateDir{Path: dir + "/state"}},
		Streams:   terminal.Streams{In: output, Out: output, Err: output},
		Log:       terminal.NewPrinter(output),
		Env:       hostenv.New(env),
	}
	options := Options{CommandOptions: CommandOptions{
		Config:   config.Schema{}.Defaults().Config,
		Checkout: workspace.NewCheckout(dir, dir),
		Args:     []string{"true"},
	}}
	options.Config.Sandbox.Network = provider.NetworkNone
	change(&options)
	return runner.Resolve(t.Context(), options)
}

func withPrompt(o *Options) {
	o.Prompt = "fix it"
	o.Args = nil
}

func TestResolveChoosesTheLifetime(t *testing.T) {
	t.Parallel()
	cases := []struct {
		name         string
		change       func(*Options)
		lifetime     sandbox.Lifetime
		logged, idle bool
	}{
		{name: "plain", change: func(*Options) {}, lifetime: sandbox.Ephemeral},
		{name: "prompt", change: withPrompt, lifetime: sandbox.Ephemeral, logged: true},
		{name: "detach", change: func(o *Options) { o.Detach = true }, lifetime: sandbox.Detached, logged: true},
		{name: "keep", change: func(o *Options) { o.Keep = true }, lifetime: sandbox.Kept, logged: true},
		{name: "no automatic cleanup", lifetime: sandbox.Kept, logged: true, change: func(o *Options) {
			o.Config.Sandbox.AutoCleanup = false
		}},
		{name: "--keep=false overrides that", lifetime: sandbox.Ephemeral, change: func(o *Options) {
			o.Config.Sandbox.AutoCleanup = false
			o.Given = Flags{"keep"}
		}},
		{name: "detach without a command", lifetime: sandbox.Kept, logged: true, idle: true, change: func(o *Options) {
			o.Detach = true
			o.Args = nil
		}},
		{name: "a dry run never detaches", lifetime: sandbox.Ephemeral, idle: true, change: func(o *Options) {
			o.Detach = true
			o.DryRun = true
		}},
		{name: "a container is never shared", lifetime: sandbox.Ephemeral, logged: true, change: func(o *Options) {
			o.Detach = true
			o.Container = "mine"
		}},
	}
	for _, c := range cases {
		job, err := resolve(t, c.change)
		Must(t, err)
		Equal(t, c.name+": lifetime", job.Sandbox.Lifetime, c.lifetime)
		Equal(t, c.name+": logged", job.Sandbox.Description.Logged, c.logged)
		Equal(t, c.name+": idle", job.Idle, c.idle)
	}
}

func TestResolveRefusesWhatCannotBeObeyed(t *testing.T) {
	t.Parallel()
	given := func(names ...string) func(*Options) { return func(o *Options) { o.Given = names } }
	for want, change := range map[string]func(*Options){
		"a shell needs a terminal":                           func(o *Options) { o.Args = nil },
		"both a prompt and a command":                        func(o *Options) { o.Prompt = "fix it" },
		"--budget only applies to a run that uses the model": given("budget"),
		"--model only applies to a run that uses the model":  given("model"),
		"--agent-arg needs --prompt":                         given("agent-arg"),
		"--branch is empty":                                  given("branch"),
		"is not a valid sandbox name":                        given("name"),
		"--git-live needs GITHUB_TOKEN":                      func(o *Options) { o.Delivery.GitLive = true },
		"--memory cannot be used with --container": func(o *Options) {
			o.Container = "mine"
			o.Given = Flags{"container", "memory"}
		},
		"--warm cannot be used with the plain provider": func(o *Options) {
			o.Config.Sandbox.Warm = time.Minute
			o.Given = Flags{"warm"}
		},
		"cannot stop a kept sandbox": func(o *Options) {
			o.Keep = true
			o.Config.Sandbox.Timeout = time.Minute
			o.Config.Sandbox.TimeoutSet = true
		},
	} {
		_, err := resolve(t, change)
		Contains(t, fmt.Sprint(err), want)
		Equal(t, want+": has a hint", hint.Of(err) != "", true)
	}
}

func TestAWarmSettingIsDroppedWhereTheFlagWouldBeRefused(t *testing.T) {
	t.Parallel()
	job, err := resolve(t, func(o *Options) { o.Config.Sandbox.Warm = time.Minute })
	Must(t, err)
	Equal(t, "warm", job.Sandbox.Warm, nil)
}

func TestAPromptGetsATimeoutUnlessTheUserChoseNone(t *testing.T) {
	t.Parallel()
	job, err := resolve(t, withPrompt)
	Must(t, err)
	Equal(t, "by default", job.Timeout, config.PromptTimeout)
	job, err = resolve(t, func(o *Options) {
		withPrompt(o)
		o.Config.Sandbox.TimeoutSet = true
	})
	Must(t, err)
	Equal(t, "with --timeout 0", job.Timeout, 0)
}

func TestNoSecretReachesTheSandboxSpec(t *testing.T) {
	t.Parallel()
	job, err := resolve(t, func(o *Options) {
		withPrompt(o)
		o.Prompt = "log in with hunter2-hunter2"
		o.Config.Sandbox.Env = []config.Variable{
			{Name: "API_TOKEN", FromHost: true},
			{Name: broker.KeyVariable, FromHost: true},
		}
	}, "API_TOKEN=hunter2-hunter2", "LC_SECRET=1", "LANG=C")
	Must(t, err)
	Equal(t, "the variables", strings.Join(job.env.forCommand(nil), " "), "LANG=C API_TOKEN=hunter2-hunter2")
	spec := fmt.Sprintf("%+v", job.Sandbox)
	Contains(t, spec, "log in with")
	Equal(t, "the spec has a secret", strings.Contains(spec, "hunter2") || strings.Contains(spec, "real-key"), false)
}

func TestOwnVariablesDoNotOverrideThoseOfAnExistingSandbox(t *testing.T) {
	t.Parallel()
	env := environment{named: []string{"A=1", "B=2", "A=3"}, inherited: map[string]bool{"HTTP_PROXY": true, "A": true}}
	got := env.forCommand([]string{"HTTP_PROXY=ours", "NO_PROXY=ours"})
	Equal(t, "the variables", strings.Join(got, " "), "NO_PROXY=ours A=1 B=2 A=3")
	Equal(t, "their names", strings.Join(env.names(), " "), "A B")
}
