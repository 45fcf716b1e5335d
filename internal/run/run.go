// Package run carries one run from start to finish: prepare, create, execute,
// destroy. It also looks after the sandboxes that runs have kept, and sweeps up
// after runs that could not finish.
package run

import (
	"context"
	"errors"
	"io"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/egress/proxy"
	"parallel-cc/internal/egress/sshagent"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
	"parallel-cc/internal/template"
	"parallel-cc/internal/terminal"
	"parallel-cc/internal/workspace"
)

// Runner holds what every run needs.
type Runner struct {
	Provider provider.Provider
	// Providers are for sessions that are on another.
	Providers provider.Registry
	Store     session.Store
	Streams   terminal.Streams
	Log       Log
	Umask     int
}

// Log is how a run speaks to the user.
type Log interface {
	provider.Log
	// Alertf is for news of the user's work, which no level hides.
	Alertf(format string, args ...any)
	// Tipf is Infof that stays out of the log.
	Tipf(format string, args ...any)
	// Tee copies later messages to a log.
	Tee(log io.Writer)
}

// Request is one command to run.
type Request struct {
	Config   config.Config
	Checkout workspace.Checkout
	// Args is the program and its arguments. Empty means a shell. With a Prompt,
	// they are further arguments of Claude Code, or of Program in its place.
	Args            []string
	Prompt, Program string
	// Agent gives the command access to the model. A Prompt implies it.
	Agent bool
	NPM   *egress.NPM
	// SSHKey was read from SSHKeyFile.
	SSHKey     *sshagent.Key
	SSHKeyFile string
	Delivery   Delivery
	NoStdin    bool
	// NoApply works on a copy, and leaves its results for review.
	NoApply bool
	// DryRun starts the sandbox, and runs nothing in it.
	DryRun bool
	// KeepStdout sends the command's stdout to stderr, to leave ours for data.
	KeepStdout bool
	// Quiet holds back the output of a template's set-up, unless that fails.
	Quiet bool

	Name string
	// Keep leaves the sandbox. With no Args and no terminal, nothing is run in it.
	Keep bool
	// Detach, if set, is called once the command has started. Its output goes only to the log.
	Detach func(Result)
	// Ports are served for as long as the command runs.
	Ports    *forward.Set
	Template *template.Template
	// Container is one of the user's own, to run in.
	Container string
	// Workdir is the flag's value alone, and OwnBudget says that one was given.
	Workdir   string
	OwnBudget bool
	Task      *Task
	Warm      *Warmth
}

// Result is what is known of a run, also of one that failed.
type Result struct {
	Session provider.ID
	// Sandbox is the back end's own name for it.
	Sandbox string
	Plan    Plan
	Outcome
	Work      workspace.Result
	Delivered Delivered
	Exported  Exported
	// Traffic is nil without a proxy, Review without an agent, and Spend if the run costs nothing.
	Traffic *proxy.Traffic
	Spend   *budget.Spend
	Review  *workspace.Review
	Ports   []forward.Port
	// Kept means that the sandbox is still there, and Idle that nothing was run in it.
	Kept, Idle bool
	log        *session.Log
}

// run is the state of one run in progress.
type run struct {
	// Its work is set once a command may have run.
	homecoming
	Request
	plan     Plan
	instance provider.Instance
	box      *client.Sandbox
	swept    chan struct{}
	access   egress.Options
	gateway  *egress.Gateway
	branch   *branch
	pull     pullRequest
	// unreserve is set while the checkout is held for the branch.
	unreserve func()
	// setupAccess is for a template's commands.
	setupAccess egress.Options
	log         *session.Log
	// account is nil for a run that costs nothing. With stopRent, overspent receives once its time has cost too much.
	account   *budget.Account
	overspent chan error
	stopRent  func()
	// warm means that the sandbox was a spare. order is for the next, which nextSpare starts.
	warm      bool
	order     SpareOrder
	nextSpare func()
	// deadline is set for a kept sandbox with a timeout, and is its first command's too.
	deadline time.Time
	// stopHeeding is set with the session.
	stopHeeding func()
	// shared means that other processes may use the sandbox, and joined that one of them made it.
	shared bool
	joined *session.Kept
	// detachedExec is set once a command of `sandbox exec --detach` has started.
	detachedExec *session.RunningExec
}

// Run handles this process's signals until it returns. However it ends, the
// sandbox is gone or left to the next sweep.
func (r Runner) Run(ctx context.Context, request Request) (result Result, err error) {
	request.adoptPrompt()
	current := &run{homecoming: homecoming{Runner: r}, Request: request}
	if err = current.makePlan(ctx); err != nil {
		return result, err
	}
	signals := current.listen()
	defer signals.close()
	if current.Task != nil {
		current.holdBack()
		current.inBatch = true
	}
	defer current.releaseCheckout()

	err = signals.interrupt(ctx, 0, func(ctx context.Context) error { return current.start(ctx, signals) })
	if current.session == nil {
		return result, err
	}
	if current.nextSpare != nil {
		defer current.nextSpare()
	}
	result = current.newResult()
	switch {
	case errors.Is(err, errTimedOut):
		result.Outcome = Outcome{Reason: session.TimedOut, ExitCode: ExitTimeout, Problem: err}
		err = nil
	case err != nil || current.idle():
		result.Idle = current.idle()
	default:
		result.Outcome, err = current.execute(ctx, signals)
	}
	err = current.wrapUp(ctx, signals, &result, err)
	return result, err
}

func (r *run) newResult() Result {
	result := Result{Session: r.session.ID, Sandbox: r.instance.Handle, Plan: r.plan, log: r.log, Kept: r.joined != nil && r.Store.IsKept(r.session.ID)}
	if r.Ports != nil {
		result.Ports = r.Ports.Ports(r.Config.PreviewURL, string(r.session.ID), r.Name)
	}
	return result
}
