package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"parallel-cc/internal/egress"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/template"
	"parallel-cc/internal/tunnel"
)

// setupTimeout bounds each of a template's commands.
const setupTimeout = 15 * time.Minute

// runScript has bash run its $0 where the image has one. The text is an argument, and is not spliced in.
const runScript = `if command -v bash >/dev/null; then exec bash -c "$0"; else exec sh -c "$0"; fi`

// Shell returns the arguments that run a script.
func Shell(script string) []string { return []string{"sh", "-c", runScript, script} }

// ourCommand is one that prepares the sandbox. What it prints is none of the user's command's output.
func (r *run) ourCommand(env []string, args ...string) client.Command {
	return client.Command{
		Args: args, Env: slices.Concat(env, r.plan.env), DefaultEnv: r.plan.defaultEnv, PathFirst: template.BinDir,
		Dir: provider.WorkspaceDir, Umask: r.Umask, Timeout: setupTimeout,
	}
}

// seed puts a captured template's files where the mounts hide the image's.
func (r *run) seed(ctx context.Context) error {
	for _, seed := range r.Template.Seeds() {
		partial := ""
		if seed.Lasts {
			partial = path.Join(path.Dir(seed.To), ".parallel-cc-"+r.session.ID.Short())
			if err := r.box.Lease(ctx, tunnel.Lease{Scratch: tunnel.Raw(partial)}); err != nil {
				return err
			}
		}
		var complaint []byte
		command := r.ourCommand(nil, append([]string{provider.GuestPath, "seed", seed.From, seed.To, partial}, r.session.Mounts...)...)
		command.Stdout = lastBytes{&complaint}
		exit, err := r.box.Execute(ctx, command)
		if exit.OOMKilled {
			complaint = []byte("it is over the memory limit")
		}
		if err != nil || exit.Code != 0 {
			return hint.With(errors.Join(fmt.Errorf("put the template's %s in place: %s", seed.To, bytes.TrimSpace(complaint)), err),
				"check that the sandbox's user may write there; HOME counts toward --memory, unless the sandbox is kept")
		}
	}
	return nil
}

// lastBytes keeps the end of what is written.
type lastBytes struct{ kept *[]byte }

func (l lastBytes) Write(p []byte) (int, error) {
	const most = 2000
	*l.kept = append(*l.kept, p...)
	*l.kept = (*l.kept)[max(0, len(*l.kept)-most):]
	return len(p), nil
}

// setUp runs the template's commands, with a way out that ends with them.
func (r *run) setUp(ctx context.Context) error {
	t := r.Template
	if len(t.SetupCommands) == 0 {
		return nil
	}
	var env []string
	if r.setupAccess.Network != nil {
		gateway, err := egress.Open(ctx, r.box, r.setupAccess, r.Log)
		if err != nil {
			return err
		}
		defer gateway.Close()
		env = gateway.Env
	}
	timeout, started := r.Config.Sandbox.Timeout, time.Now()
	for i, script := range t.SetupCommands {
		r.Log.Infof("setting up %s, step %d of %d", t.Name, i+1, len(t.SetupCommands))
		var tail []byte
		command := r.ourCommand(env, Shell(script)...)
		if command.Lasting, command.Stdout = true, (lastBytes{&tail}); r.Task != nil { // it may start a database, say
			command.Stdout = r.logged(r.Task.Stderr)
		} else if !r.Quiet {
			command.Stdout = r.logged(r.Streams.Err)
		}
		if timeout > 0 {
			command.Timeout = min(setupTimeout, max(time.Millisecond, timeout-time.Since(started)))
		}
		exit, err := r.box.Execute(ctx, command)
		if failure, ok := errors.AsType[*tunnel.Failure](err); ok && failure.Reason == tunnel.NotFound {
			return hint.New(r.origin()+" has no sh for the template's set-up", "choose another with --image")
		}
		switch {
		case err != nil:
			return err
		case exit.TimedOut && command.Timeout < setupTimeout:
			return hint.With(fmt.Errorf("the set-up of the template %s %w after %s", t.Name, errTimedOut, timeout), "allow more with --timeout")
		case exit.TimedOut:
			err = fmt.Errorf("took over %s", setupTimeout)
		case exit.Code != 0:
			err = fmt.Errorf("exited with %d", exit.Code)
		default:
			continue
		}
		if len(tail) > 0 {
			err = fmt.Errorf("%w:\n%s", err, tail)
		}
		return hint.With(fmt.Errorf("the set-up of the template %s failed, so nothing else was run: step %d %w", t.Name, i+1, err),
			"see its commands with `parallel-cc templates show "+t.Name+"`; they reach only the hosts in its allowHosts, and those of --allow-host")
	}
	return nil
}
