package run

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"parallel-cc/internal/egress"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/template"
	"parallel-cc/internal/tunnel"
)

// setupStepTimeout bounds each command of a template.
const setupStepTimeout = 15 * time.Minute

// shellCommand returns the arguments that run a script, with bash if the sandbox has it. The script is passed as an
// argument, and never spliced into other shell code.
func shellCommand(script string) []string {
	const runScript = `if command -v bash >/dev/null; then exec bash -c "$0"; else exec sh -c "$0"; fi`
	return []string{"sh", "-c", runScript, script}
}

// setupCommand returns a command that prepares the sandbox, with the variables that point it at a gateway.
func (e *execution) setupCommand(args, gatewayEnv []string, output io.Writer) client.Command {
	return client.Command{
		Args:       args,
		Env:        e.command.env.forSetup(gatewayEnv),
		DefaultEnv: e.box.Applied().DefaultEnv,
		PathPrefix: template.BinDir,
		Dir:        e.command.Checkout.Root(),
		Umask:      e.umask,
		Timeout:    setupStepTimeout,
		Stdout:     output,
		Inherited:  e.command.inherited,
	}
}

// copySeeds copies the files of a captured template to the paths at which a mount hides the image's own files.
func (s *templateSetup) copySeeds(ctx context.Context, e *execution) error {
	for _, seed := range s.template.Seeds() {
		if err := copySeed(ctx, e, seed); err != nil {
			return err
		}
	}
	return nil
}

func copySeed(ctx context.Context, e *execution, seed template.Seed) error {
	guest := e.box.Guest()
	// Files that outlast the sandbox are copied under a temporary name, which the guest deletes if it is interrupted.
	temporary := ""
	if seed.Lasts {
		temporary = path.Join(path.Dir(seed.To), ".parallel-cc-"+e.box.ID().Short())
		if err := guest.Lease(ctx, tunnel.Lease{TempPath: tunnel.Raw(temporary)}); err != nil {
			return err
		}
	}
	args := []string{provider.GuestPath, "seed", seed.From, seed.To, temporary}
	for _, mount := range e.command.settings.Sandbox.Mounts {
		args = append(args, mount.Target)
	}
	var output tailBuffer
	exit, err := guest.Execute(ctx, e.setupCommand(args, nil, &output))
	if err == nil && exit.Code == 0 {
		return nil
	}
	reason := string(bytes.TrimSpace(output.tail))
	if exit.OOMKilled {
		reason = "the sandbox ran out of memory"
	}
	return hint.With(errors.Join(fmt.Errorf("copy %s from the template: %s", seed.To, reason), err),
		"check that the sandbox's user can write there; unless the sandbox is kept, "+
			"files in its home directory count toward --memory")
}

// runCommands runs the template's commands, through a gateway of their own that closes when they end.
func (s *templateSetup) runCommands(ctx context.Context, e *execution) error {
	if !s.hasCommands() {
		return nil
	}
	settings := e.command.settings.Sandbox
	access := egress.Options{Network: s.network, NPM: e.command.access.NPM, Shared: true}
	if e.command.access.Isolated {
		access.Isolated = true
		access.InternalNetwork = e.command.access.InternalNetwork
		access.Proxy = true
		access.Hosts = slices.Concat(s.hosts, settings.AllowHosts)
	}
	gateway, err := egress.Open(ctx, e.box.Guest(), access, e.log)
	if err != nil {
		return err
	}
	defer gateway.Close()
	started := time.Now()
	for i, script := range s.template.SetupCommands {
		e.log.Infof("setting up %s, step %d of %d", s.template.Name, i+1, len(s.template.SetupCommands))
		command := e.setupCommand(shellCommand(script), gateway.Env, nil)
		command.KeepBackground = true // A step may start a server, such as a database.
		if timeout := e.command.Timeout; timeout > 0 {
			command.Timeout = min(setupStepTimeout, max(time.Millisecond, timeout-time.Since(started)))
		}
		if err := s.runStep(ctx, e, command, i+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *templateSetup) runStep(ctx context.Context, e *execution, command client.Command, number int) error {
	var heldBack tailBuffer
	command.Stdout = &heldBack
	if !s.quiet || e.output.alwaysShowsSetup {
		command.Stdout = e.withSessionLog(e.output.setup)
	}
	exit, err := e.box.Guest().Execute(ctx, command)
	if failure, ok := errors.AsType[*tunnel.Failure](err); ok && failure.Reason == tunnel.NotFound {
		return hint.New(e.explainer().programSource()+" does not have sh, which the template's setup commands need",
			"choose another image with --image")
	}
	name := s.template.Name
	var reason string
	switch {
	case err != nil:
		return err
	case exit.TimedOut && command.Timeout < setupStepTimeout:
		err := fmt.Errorf("the setup of template %s %w after %s", name, supervise.ErrTimedOut, e.command.Timeout)
		return hint.With(err, "allow more time with --timeout")
	case exit.TimedOut:
		reason = fmt.Sprintf("took longer than %s", setupStepTimeout)
	case exit.Code != 0:
		reason = fmt.Sprintf("exited with code %d", exit.Code)
	default:
		return nil
	}
	if len(heldBack.tail) > 0 {
		reason += ":\n" + string(heldBack.tail)
	}
	return hint.New(
		fmt.Sprintf("the setup of template %s failed, so nothing else was run: step %d %s", name, number, reason),
		"see the setup commands with `parallel-cc templates show "+name+"`; "+
			"they can reach only the hosts in the template's allowHosts and in --allow-host")
}

// tailBuffer keeps the end of what is written to it, for an error message.
type tailBuffer struct{ tail []byte }

func (b *tailBuffer) Write(p []byte) (int, error) {
	const maxSize = 2000
	b.tail = append(b.tail, p...)
	b.tail = b.tail[max(0, len(b.tail)-maxSize):]
	return len(p), nil
}
