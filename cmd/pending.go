package cmd

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/workspace/pathspec"
)

// pathsHelp ends the help of the commands that take paths.
const pathsHelp = `Paths come after --, and work as in git: they start at the current directory, and
can be files, directories, patterns such as '*.go', or exclusions such as
':!node_modules'.`

// openPendingChanges returns the changes of a run that `sandbox diff` shows and `sandbox apply` applies. The caller
// must close them.
func openPendingChanges(ctx context.Context, t target) (sandbox.PendingChanges, error) {
	if err := t.CheckHasChanges(ctx); err != nil {
		return nil, err
	}
	return t.PendingChanges(ctx)
}

// pathArguments are the arguments after "--" of a command that takes an ID and paths.
type pathArguments []string

// runWithID is sessionOptions.runWithID for a command that also takes paths. It sets the paths too.
func (p *pathArguments) runWithID(
	session *sessionOptions, runF func(context.Context) error,
) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		ids, paths, err := splitAtDash(command, args)
		if err != nil {
			return err
		}
		rest, err := session.takeID(command, ids)
		if err != nil {
			return err
		}
		if len(rest) > 0 {
			return hint.New(fmt.Sprintf("expected one sandbox ID, but got %d", 1+len(rest)),
				"put any paths after --; see `"+command.CommandPath()+" --help`")
		}
		*p = paths
		return runF(command.Context())
	}
}

func splitAtDash(command *cobra.Command, args []string) (ids, paths []string, err error) {
	dash := command.ArgsLenAtDash()
	// In `apply -- ID`, the dashes only end the flags.
	onlyEndsFlags := dash == 0 && !command.Flags().Changed(sessionIDFlag)
	if dash < 0 || onlyEndsFlags {
		return args, nil, nil
	}
	// A script whose list of paths turns out to be empty does not mean all paths.
	if dash == len(args) {
		return nil, nil, hint.With(errors.New("no path follows --"), "name a path, or remove the -- to take all paths")
	}
	return args[:dash], args[dash:], nil
}

// parse reads the paths as git would in the current directory.
func (p pathArguments) parse(checkout string) (pathspec.List, error) {
	if len(p) == 0 {
		return nil, nil
	}
	workDir, err := fsutil.Resolve(".")
	if err != nil {
		return nil, fmt.Errorf("find the current directory: %w", err)
	}
	return pathspec.Parse(checkout, workDir, p)
}
