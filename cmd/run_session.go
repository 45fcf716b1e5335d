package cmd

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"parallel-cc/internal/background"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/run"
	"parallel-cc/internal/signals"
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
func (a *app) printStarted(out io.Writer, request runView, result run.Result) {
	if !a.json {
		fmt.Fprintln(out, result.Session)
		return
	}
	document := startedDocument{
		sessionHead: sessionHead{failureOf(nil), result.Session, result.Sandbox, request.name}, WorktreePath: request.Checkout.Top,
		Detached: request.Detached, Kept: request.keep || result.Changes.Kept, Ports: result.Ports,
	}
	if document.Detached {
		document.PID = os.Getpid()
	}
	_ = printJSON(out, document, true)
}

func (a *app) caller(source *signals.Source, view runView) run.Caller {
	return run.Caller{Signals: source, OnDetach: func(result run.Result) {
		background.Release(a.streams, func(out io.Writer) { a.printStarted(out, view, result) })
	}}
}
