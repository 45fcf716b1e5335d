package cmd

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
)

// newGroup returns a command that only holds other commands. It has a run function because cobra would otherwise answer
// an unknown subcommand with the help and exit code 0.
func newGroup(name, summary string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:   name,
		Short: summary,
		Args:  cobra.ArbitraryArgs,
		RunE:  runGroup,
	}
	// Parsing stops at an unknown subcommand, so that the error is about that name and not about the flags after it.
	group.Flags().SetInterspersed(false)
	group.AddCommand(commands...)
	return group
}

func runGroup(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return group.Help()
	}
	err := fmt.Errorf("unknown command %q", args[0])
	if advice := dockerCommandHint(group, args[0]); advice != "" {
		return hint.With(err, advice)
	}
	if meant := suggestCommand(group, args[0]); meant != nil {
		return hint.With(err, "did you mean `"+meant.CommandPath()+"`?")
	}
	return usageError(group, err)
}

// usageError adds a hint that points to the command's help, unless there is a better one. It returns nil if err is nil.
func usageError(command *cobra.Command, err error) error {
	return hint.With(err, cmp.Or(dockerFlagHint(command, err), "see `"+command.CommandPath()+" --help`"))
}

// checkArgs replaces the error of one of cobra's argument checks, which does not say what the arguments are.
func checkArgs(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if check(command, args) == nil {
			return nil
		}
		_, expected, takesArguments := strings.Cut(command.Use, " ")
		if !takesArguments {
			return usageError(command, fmt.Errorf("unexpected argument %q", args[0]))
		}
		return usageError(command, fmt.Errorf("expected %s, but got %s", expected, countOf(len(args), "argument")))
	}
}
