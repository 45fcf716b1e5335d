package run

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/run/ci"
	"parallel-cc/internal/run/makeflags"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/tunnel"
)

// The names of a command's files, apart from the CI system's outputs, which have the names of their variables.
const (
	nestedRunFile = "bin/sandbox-run"
	nestedCLIFile = "bin/parallel-cc"
	eventFile     = "event.json"
)

// commandFiles are the files that one command was given through the tunnel, which works on every provider.
type commandFiles struct {
	execution *execution
	// dir is their directory in the sandbox. It is empty if there are none.
	dir string
}

// putCommandFiles gives the sandbox the files that the command needs, and points the command's variables at them.
func (e *execution) putCommandFiles(ctx context.Context, command *client.Command) (commandFiles, error) {
	script := e.command.script
	files := commandFiles{execution: e}
	prependToPath(command, script.path...)
	content := script.files()
	if len(content) == 0 {
		return files, nil
	}
	err := e.signals.Interrupt(ctx, func(ctx context.Context) (err error) {
		files.dir, err = e.box.PutCommandFiles(ctx, content)
		return err
	})
	switch {
	case err == nil:
		files.addVariables(command)
		return files, nil
	case signals.IsInterrupted(err) || !errors.As(err, new(*tunnel.Failure)):
		return commandFiles{}, e.box.Explain(err)
	case script.ciFiles.Event != nil || len(script.ciFiles.Outputs) > 0:
		return commandFiles{}, hint.With(fmt.Errorf("--ci: put the step's files into the sandbox: %w", err),
			"check that the sandbox's home directory is writable, and has free space")
	}
	// Few makefiles need the files, and the command may be the remedy for a full disk.
	e.log.Debugf("a make in the sandbox will not find sandbox-run: %v", err)
	return commandFiles{}, nil
}

func (s scriptSupport) files() []sandbox.CommandFile {
	var files []sandbox.CommandFile
	if s.mayRunMake {
		for _, name := range []string{nestedRunFile, nestedCLIFile} {
			files = append(files, sandbox.CommandFile{Name: name, Mode: 0o755, Content: []byte(makeflags.NestedScript)})
		}
	}
	if s.ciFiles.Event != nil {
		files = append(files, sandbox.CommandFile{Name: eventFile, Mode: 0o400, Content: s.ciFiles.Event})
	}
	for _, output := range s.ciFiles.Outputs {
		files = append(files, sandbox.CommandFile{Name: output.Variable, Mode: 0o600})
	}
	return files
}

func (f commandFiles) addVariables(command *client.Command) {
	script := f.execution.command.script
	if script.mayRunMake {
		prependToPath(command, path.Join(f.dir, path.Dir(nestedRunFile)))
	}
	if script.overridesMakeShell {
		current, _ := hostenv.LookupLast(command.Env, "MAKEFLAGS")
		flags := makeflags.Parse(current)
		shell := makeflags.Variable{Name: "SHELL", Operator: "=", Value: path.Join(f.dir, nestedRunFile)}
		flags.Variables = append(flags.Variables, shell)
		command.Env = append(command.Env, "MAKEFLAGS="+flags.String())
	}
	if script.ciFiles.Event != nil {
		command.Env = append(command.Env, ci.EventVariable+"="+path.Join(f.dir, eventFile))
	}
	for _, output := range script.ciFiles.Outputs {
		command.Env = append(command.Env, output.Variable+"="+path.Join(f.dir, output.Variable))
	}
}

func prependToPath(command *client.Command, dirs ...string) {
	if command.PathPrefix != "" {
		dirs = slices.Concat(dirs, []string{command.PathPrefix})
	}
	command.PathPrefix = strings.Join(dirs, ":")
}

// collect appends what the command has written to the CI system's files on the host.
func (f commandFiles) collect(ctx context.Context, outcome supervise.Outcome) error {
	const timeout = time.Minute
	if f.dir == "" || len(f.execution.command.script.ciFiles.Outputs) == 0 {
		return nil
	}
	return f.execution.signals.Cleanup(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		var errs []error
		for _, output := range f.execution.command.script.ciFiles.Outputs {
			err := f.collectOutput(ctx, output)
			if errors.Is(err, client.ErrLost) && outcome.CutShort() {
				return nil // The sandbox was stopped under the command, and that is reported already.
			}
			if err != nil {
				errs = append(errs, fmt.Errorf("--ci: nothing was added to %s: %w", output.Variable, err))
			}
		}
		return errors.Join(errs...)
	})
}

func (f commandFiles) collectOutput(ctx context.Context, output ci.OutputFile) error {
	content, err := f.execution.box.Guest().Get(ctx, path.Join(f.dir, output.Variable), ci.MaxOutputSize+1)
	failure, isFailure := errors.AsType[*tunnel.Failure](err)
	switch {
	case isFailure && failure.Reason == tunnel.NotFound: // Deleting the file is the documented way to drop a summary.
		return nil
	case len(content) > ci.MaxOutputSize || errors.Is(err, client.ErrLimitExceeded):
		return hint.New("the command wrote more than the limit of 1 MiB",
			"write large results to a file in the checkout")
	case err != nil:
		return err
	}
	return output.Append(content)
}
