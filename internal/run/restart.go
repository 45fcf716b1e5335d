package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/config"
	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/forward"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/tunnel"
)

// storeForRestart saves a detached command for `sandbox restart`. ports are those that the run forwards. A failure is
// only a warning, because the command itself can run.
func (e *execution) storeForRestart(ctx context.Context, workdir string, ports []forward.Port) {
	const timeout = 30 * time.Second
	command := e.command
	// What a descriptor was connected to is gone by the time of a restart.
	if !command.Detached || !command.script.restartable || len(command.descriptors) > 0 {
		return
	}
	stored := sandbox.StoredCommand{
		Args:      tunnel.Convert[tunnel.Raw](command.Args),
		Variables: tunnel.Convert[tunnel.Raw](slices.Concat(command.env.fromMake, command.env.named)),
		Path:      tunnel.Convert[tunnel.Raw](command.script.path),
		Workdir:   tunnel.Raw(workdir),
		Hosts:     command.allowedHosts(),
		Timeout:   command.Timeout,
		TTY:       command.TTY,
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := e.box.StoreCommand(ctx, stored, forward.Pin(command.settings.Sandbox.Publish, ports)); err != nil {
		e.log.Warnf("`parallel-cc sandbox restart` will not be able to run this command again: %v", err)
	}
}

// restart holds what an exec needs in order to take the place of a sandbox's first command.
type restart struct {
	// listeners is nil if the sandbox has no ports.
	listeners *forward.Set
}

// Restart stops a sandbox, starts it again, and runs its detached command again, with its ports. Of the options, only
// Config, Checkout, JSON and the ports to wait for count. It returns the job, which ForwardKept needs.
func (r Runner) Restart(
	ctx context.Context, handle *sandbox.Handle, options CommandOptions, caller Caller,
) (Job, Result, error) {
	if err := options.Script.validateWaitTimeout(); err != nil {
		return Job{}, Result{}, err
	}
	var restarted *sandbox.Restarted
	err := caller.Signals.Interrupt(ctx, func(ctx context.Context) (err error) {
		restarted, err = handle.Restart(ctx)
		return err
	})
	if restarted != nil {
		defer restarted.Close()
	}
	if err != nil {
		return Job{}, Result{}, err
	}
	job, err := r.resolveRestart(ctx, handle, options, restarted.Command)
	if err != nil {
		return Job{}, Result{}, err
	}
	listeners, err := forward.Bind(handle.Kept.Ports)
	if err != nil {
		return Job{}, Result{}, err
	}
	if err := restarted.RecordStart(job.programName()); err != nil {
		listeners.Close()
		return Job{}, Result{}, err
	}
	result, err := r.exec(ctx, job, caller, &restart{listeners: listeners})
	restarted.RecordEnd(result.end(err))
	if err == nil && result.mayKeepForwarding(false) && !handle.Dir().KillRequested() {
		result.listeners = listeners
	} else {
		listeners.Close()
	}
	return Job{Command: job.Command}, result, err
}

// resolveRestart returns the job that `sandbox exec --detach` would have for the stored command.
func (r Runner) resolveRestart(
	ctx context.Context, handle *sandbox.Handle, options CommandOptions, stored sandbox.StoredCommand,
) (ExecJob, error) {
	options.Detach = true
	options.Args = tunnel.Convert[string](stored.Args)
	options.Workdir = string(stored.Workdir)
	settings := &options.Config.Sandbox
	settings.Timeout = stored.Timeout
	settings.TTY = config.TTYNever
	if stored.TTY {
		settings.TTY = config.TTYAlways
	}
	settings.Env = nil
	for _, entry := range stored.Variables {
		name, value, _ := strings.Cut(string(entry), "=")
		settings.Env = append(settings.Env, config.Variable{Name: name, Value: value, FromFlag: true})
	}
	settings.AllowHosts = nil
	if len(stored.Hosts) > 0 {
		hosts, err := allow.Parse(strings.Join(stored.Hosts, " "))
		if err != nil {
			return ExecJob{}, err
		}
		settings.AllowHosts = hosts
	}
	r.Process = r.Process.WithoutDescriptors() // A stored variable may come from a project's file, and name any.
	job, err := r.ResolveExec(ctx, handle, options)
	job.env.fromMake = nil // A make that runs the restart is not the command's parent.
	job.script.path = tunnel.Convert[string](stored.Path)
	job.script.restartable = false // It is stored already.
	return job, err
}

// servePorts forwards the sandbox's ports until stop is called.
func (s *restart) servePorts(box *sandbox.Attached, job ExecJob, log Log) (ports []forward.Port, stop func()) {
	if s.listeners == nil {
		return nil, func() {}
	}
	ports = s.listeners.Ports(job.settings.PreviewURL, string(box.ID()), job.handle.Name)
	for _, port := range ports {
		log.Tipf("port %d is available at %s", port.Port, port.URL)
	}
	return ports, box.ServePorts(s.listeners, ports)
}
