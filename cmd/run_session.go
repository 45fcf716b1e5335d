package cmd

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parallel-cc/internal/background"
	"parallel-cc/internal/config"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/run"
	"parallel-cc/internal/session"
	"parallel-cc/internal/template"
)

// sessionOptions are the flags that say which sandbox a run has, and for how long.
type sessionOptions struct {
	name, container, template string
	keep, noCleanup           bool
}

func (a *app) addRunSessionFlags(command *cobra.Command, o *sessionOptions) {
	flags := command.Flags()
	flags.StringVar(&o.name, "name", "", "`name` by which other commands can find the sandbox")
	flags.BoolVar(&o.keep, "keep", false, "leave the sandbox running afterwards, for sandbox exec")
	flags.BoolVar(&o.noCleanup, "no-cleanup", false, "the same as --keep")
	flags.StringVar(&o.container, "container", "", "run in a container of your own, by `name`, which is not hardened and is left as it is")
	flags.StringVar(&o.template, "use-template", "", "set the sandbox up with the template of this `name`")
	_ = command.RegisterFlagCompletionFunc("use-template", a.completeTemplates) // it fails only for a flag that is missing
}

func (a *app) readSessionFlags(flags *pflag.FlagSet, o sessionOptions, s place, backEnd provider.Provider, request *run.Request) error {
	request.Name, request.Container, request.Keep = o.name, o.container, o.keep || o.noCleanup
	if flags.Changed("name") {
		if err := session.CheckName(o.name); err != nil {
			return err
		}
	}
	if flags.Changed("container") {
		return readContainerFlags(flags, request)
	}
	if !flags.Changed("keep") && !flags.Changed("no-cleanup") {
		request.Keep = (!request.Config.Sandbox.AutoCleanup && !request.DryRun) || (request.Detach != nil && len(request.Args) == 0 && request.Prompt == "" && !request.DryRun && !flags.Changed("multi"))
	}
	if !flags.Changed("use-template") {
		return nil
	}
	t, err := templatesOf(s).Get(o.template)
	if err != nil {
		return err
	}
	request.Template = &t
	return useImageOf(t, flags, backEnd, &request.Config.Sandbox)
}

func useImageOf(t template.Template, flags *pflag.FlagSet, backEnd provider.Provider, settings *config.Sandbox) error {
	if resolver := backEnd.Features().Templates; resolver != nil {
		image, err := resolver.TemplateImage(t.Name, t.E2BTemplate, t.Captured())
		if err != nil {
			return err
		}
		settings.Image = image
		return nil
	}
	switch {
	case t.Captured() && flags.Changed("image"):
		return hint.New("the template "+t.Name+" is an image itself", "leave out --image")
	case t.Captured():
		settings.Image, settings.Pull = t.Image, provider.PullNever
	case t.Image != "" && !flags.Changed("image"):
		settings.Image = t.Image
	}
	return nil
}

// readContainerFlags refuses what we could not make true of a container that is not ours.
func readContainerFlags(flags *pflag.FlagSet, request *run.Request) error {
	settings := &request.Config.Sandbox
	if request.Container == "" {
		return hint.New("--container is empty", "name one from `docker ps`, or leave the flag out")
	}
	for _, name := range []string{
		"image", "pull", "network", "memory", "cpus", "pids", "runtime", "mount", "read-only", "no-cache", "allow-host",
		"keep", "no-cleanup", "use-template", "ssh-key", "npm-token", "npm-registry",
	} {
		if flags.Changed(name) {
			return hint.New("--"+name+" cannot be applied to a container of your own", "leave it out, or leave out --container")
		}
	}
	if flags.Changed("workspace") && settings.Workspace == config.WorkspaceBind {
		return hint.New("a checkout cannot be mounted in a container that exists", "use --workspace copy")
	}
	if settings.AllowHosts = nil; !flags.Changed("user") {
		settings.User = ""
	}
	if request.Config.Sandbox.Network = "the container's"; flags.Changed("workspace") {
		settings.Workspace = config.WorkspaceCopy
		return nil
	}
	settings.Workspace = config.WorkspaceAuto
	for _, name := range []string{"hide", "show", "no-apply", "branch", "git-live", "git-user", "git-email"} {
		if flags.Changed(name) {
			return hint.New("--"+name+" needs the checkout, which a container of your own does not get unasked", "add --workspace copy")
		}
	}
	return nil
}

func templatesOf(s place) template.Store { return template.Store{Dir: s.store.TemplateDir()} }

// goToBackground returns once the program's copy is under way.
func (a *app) goToBackground() error {
	code, err := background.Start(a.args, a.streams)
	if err == nil && code != 0 {
		return reported{code: code, interrupted: code == 130}
	}
	return err
}

// startedDocument is for a run that goes on, or that has only made its sandbox.
type startedDocument struct {
	sessionHead
	WorktreePath string         `json:"worktreePath"`
	Detached     bool           `json:"detached"`
	Kept         bool           `json:"kept"`
	PID          int            `json:"pid,omitempty"`
	Ports        []forward.Port `json:"ports,omitempty"`
}

// printStarted ignores a reader that has gone: `sandbox list` finds the run.
func (a *app) printStarted(out io.Writer, request run.Request, result run.Result) {
	if !a.json {
		fmt.Fprintln(out, result.Session)
		return
	}
	document := startedDocument{
		sessionHead: sessionHead{failureOf(nil), result.Session, result.Sandbox, request.Name}, WorktreePath: request.Checkout.Top,
		Detached: request.Detach != nil, Kept: request.Keep || result.Kept, Ports: result.Ports,
	}
	if document.Detached {
		document.PID = os.Getpid()
	}
	_ = printJSON(out, document, true)
}

func (a *app) detacher(request *run.Request) func(run.Result) {
	return func(result run.Result) {
		background.Release(a.streams, func(out io.Writer) { a.printStarted(out, *request, result) })
	}
}

// linger goes on forwarding a kept sandbox's ports, for a server that its command has left running.
func linger(ctx context.Context, runner run.Runner, request run.Request, result run.Result) error {
	return run.Interruptible(ctx, func(ctx context.Context) error {
		return runner.Open(ctx, runner.Store.Read(result.Session)).Forward(ctx, request.Ports, request.Config.PreviewURL, func([]forward.Port) {
			if result.Idle {
				request.Detach(result)
			}
		})
	})
}
