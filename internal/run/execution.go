package run

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"parallel-cc/internal/agent"
	"parallel-cc/internal/egress"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/session"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/template"
)

// execution is one command in one sandbox, with the log and the gateway that it needs. A run, an exec and a task of a
// batch all start their command through it.
type execution struct {
	command Command
	box     *sandbox.Sandbox
	log     Log
	output  output
	signals *signals.Source
	meter   *meter
	umask   int
	// hasTemplate puts the programs of a template's set-up first on PATH.
	hasTemplate bool

	// sessionLog is nil until openSessionLog, and gateway until openGateway.
	sessionLog *session.Log
	gateway    *egress.Gateway
	// stopHostWatch is nil unless the gateway follows `sandbox update --allow-host`.
	stopHostWatch func()
}

func (r Runner) newExecution(command Command, box *sandbox.Sandbox, attendant attendant, meter *meter) *execution {
	return &execution{
		command: command,
		box:     box,
		log:     r.Log,
		output:  attendant.output,
		signals: attendant.Signals,
		meter:   meter,
		umask:   r.Umask,
	}
}

func (e *execution) explainer() explainer {
	capabilities := e.box.Provider().Capabilities()
	if capabilities.HostTools && e.command.settings.Sandbox.Image == "" {
		capabilities.Images = false // This sandbox has the host's programs.
	}
	return explainer{command: e.command, box: e.box, capabilities: capabilities}
}

// openSessionLog makes the session's log take the command's output and parallel-cc's own messages.
func (e *execution) openSessionLog(ctx context.Context, masker *secret.Masker) error {
	log, err := e.box.OpenLog(ctx, masker)
	if err != nil {
		return err
	}
	e.sessionLog = log
	e.log.Tee(log.Messages())
	return nil
}

// withSessionLog returns a writer to w that also writes to the session's log, if there is one.
func (e *execution) withSessionLog(w io.Writer) io.Writer {
	if e.sessionLog == nil {
		return w
	}
	return io.MultiWriter(e.sessionLog.NewStream(), w)
}

// openGateway gives the command its way out of the sandbox, if it has any, and configures the tools in the sandbox's
// home directory for it. hasSSHConfig means that the sandbox has an ssh configuration, which the user may have edited.
func (e *execution) openGateway(ctx context.Context, hasSSHConfig bool) error {
	access := e.command.access
	if access.IsEmpty() {
		return nil
	}
	access.UpdateCommand = e.updateCommand()
	if access.Model != nil {
		model := *access.Model
		model.Account = e.meter.account
		access.Model = &model
	}
	gateway, err := egress.Open(ctx, e.box.Guest(), access, e.log)
	if err != nil {
		return err
	}
	e.gateway = gateway
	e.watchAddedHosts(ctx)
	var home []client.File
	if gateway.Model != nil {
		home = agent.HomeFiles(gateway.Model.Placeholder, access.Model.AllowServerTools, e.command.Checkout.Root())
	}
	if e.needsSSHConfig() && !hasSSHConfig {
		home = append(home, client.File{Name: ".ssh/config", Content: access.SSHConfig()})
	}
	e.box.WriteHome(ctx, home...)
	return nil
}

func (e *execution) needsSSHConfig() bool {
	return e.gateway != nil && (e.command.access.Proxy || e.command.access.SSHKey != nil)
}

// gatewayEnv returns the variables that point the command at its gateway.
func (e *execution) gatewayEnv() []string {
	if e.gateway == nil {
		return nil
	}
	if e.gateway.Model == nil {
		return e.gateway.Env
	}
	return slices.Concat(agent.Env(e.command.settings.Agent.Model), e.gateway.Env)
}

// defaultEnv returns the variables that the command gets unless the image or the user sets them.
func (e *execution) defaultEnv() []string {
	applied := e.box.Applied()
	applied.DefaultEnv = slices.Concat(applied.DefaultEnv, cpuLimitEnv(applied.Limits))
	// ssh ignores $HOME, and takes root's home directory from the image.
	if e.needsSSHConfig() && strings.HasPrefix(applied.User, "0:") {
		sshCommand := "GIT_SSH_COMMAND=ssh -F " + provider.HomeDir + "/.ssh/config"
		return slices.Concat(applied.DefaultEnv, []string{sshCommand})
	}
	return applied.DefaultEnv
}

// newResult returns what is known before the command starts.
func (e *execution) newResult() Result {
	applied := e.box.Applied()
	return Result{
		Session:    e.box.ID(),
		Sandbox:    applied.Handle,
		Plan:       e.command.plan(e.box.Provider().Name(), applied),
		sessionLog: e.sessionLog,
	}
}

// execute runs the command in workdir to its end, and returns result with the outcome added. onStart may be nil.
func (e *execution) execute(ctx context.Context, result Result, workdir string, onStart func()) (Result, error) {
	command := client.Command{
		Args:       e.box.TranslateGitPaths(e.command.Args),
		Env:        e.box.TranslateGitPaths(e.command.env.forCommand(e.gatewayEnv())),
		DefaultEnv: e.defaultEnv(),
		Dir:        workdir,
		Umask:      e.umask,
		Timeout:    e.command.Timeout,
	}
	if e.hasTemplate {
		command.PathPrefix = template.BinDir
	}
	command.Inherited = e.command.inherited
	command.Descriptors = e.command.descriptors
	e.disableInnerSandbox(ctx, &command)
	files, err := e.putCommandFiles(ctx, &command)
	if err != nil {
		return result, err
	}
	e.storeForRestart(ctx, workdir, result.Ports)
	readiness := e.newReadiness(onStart)
	transcript := e.connectStreams(&command)
	options := supervise.Options{
		Command:    command,
		Console:    e.output.console,
		Signals:    e.signals,
		OverBudget: e.meter.overBudget,
		OnStart:    readiness.start,
	}
	if e.gateway != nil && e.gateway.Model != nil {
		options.ModelHalted = e.gateway.Model.Halted()
	}
	if e.command.Detached {
		options.CheckOutput = e.checkSessionLog
	}

	releaseMessages := e.holdMessagesInFullScreen(&options.Command)
	outcome, err := supervise.Run(ctx, e.box, options)
	releaseMessages()
	result.Outcome = e.explainer().explainOutcome(ctx, outcome, err)
	if err == nil {
		result.Outcome = e.explainPaths(ctx, result.Outcome, workdir)
	}
	if transcript != nil {
		result.Outcome, result.Conclusion = transcript.conclude(result.Outcome)
	}
	if e.sessionLog != nil {
		e.sessionLog.Flush() // The end of the command's output comes before any message about it.
	}
	result = readiness.conclude(result)
	if err != nil {
		return result, e.explainer().explainError(err)
	}
	return result, files.collect(ctx, result.Outcome)
}

// connectStreams sets the command's streams, except for the user's stdin. It returns nil unless there is a prompt.
func (e *execution) connectStreams(command *client.Command) *agentOutput {
	stdout, stderr := e.writers()
	if e.command.Prompt != "" {
		transcript := newAgentOutput(stdout, stderr, e.output.palette)
		command.Stdin = strings.NewReader(e.command.Prompt)
		command.Stdout = transcript.events
		command.Stderr = transcript.stderr
		return transcript
	}
	command.Stdout = stdout
	if !e.command.Detached && !e.output.merged {
		command.Stderr = stderr
	}
	return nil
}

// writers returns where the command's stdout and stderr go.
func (e *execution) writers() (stdout, stderr io.Writer) {
	if e.command.Detached {
		return e.sessionLog, e.sessionLog
	}
	return e.withSessionLog(e.output.stdout), e.withSessionLog(e.output.stderr)
}

// checkSessionLog fails a detached command that has lost output, because the log is the only place for that output.
func (e *execution) checkSessionLog() error {
	if err := e.sessionLog.Err(); err != nil {
		return hint.With(fmt.Errorf("part of the command's output is missing from its log: %w", err),
			"free some space in the state directory")
	}
	return nil
}

// closeGateway takes away the sandbox's way out, and returns result with the use that was made of it.
func (e *execution) closeGateway(result Result) Result {
	if e.stopHostWatch != nil {
		e.stopHostWatch()
	}
	if e.gateway != nil {
		e.gateway.Close()
		result.Traffic = e.gateway.Traffic()
	}
	return result
}
