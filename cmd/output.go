package cmd

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/terminal"
)

// outputFlags are the flags that say how a command prints its result and its messages.
type outputFlags struct{ json, quiet, verbose bool }

// addJSONFlag defines only --json.
func (f *outputFlags) addJSONFlag(command *cobra.Command) {
	command.Flags().BoolVar(&f.json, "json", false, "print the result as one JSON document")
}

// addFlags defines --json, --quiet and --verbose.
func (f *outputFlags) addFlags(command *cobra.Command) {
	f.addJSONFlag(command)
	command.Flags().BoolVarP(&f.quiet, "quiet", "q", false, "print only errors and the command's output")
	command.Flags().BoolVar(&f.verbose, "verbose", false, "print each step on stderr")
}

// check returns an error if the flags contradict each other.
func (f outputFlags) check() error {
	if f.verbose && f.quiet {
		return hint.New("--quiet cannot be used with --verbose", "remove one of the two flags")
	}
	return nil
}

// setLogLevel sets the level of log from the flags, or to configured if neither flag was given.
func (f outputFlags) setLogLevel(log *terminal.Printer, configured config.LogLevel) {
	switch {
	case f.verbose, !f.quiet && configured == config.LogDebug:
		log.SetLevel(terminal.LevelDebug)
	case f.quiet, configured == config.LogError:
		log.SetLevel(terminal.LevelError)
	}
}

// output is the destination of a command's result. Data goes to stdout, and messages go to log.
type output struct {
	stdout io.Writer
	log    *terminal.Printer
	// json means that stdout gets exactly one JSON document.
	json bool
}

// cancellable returns an output whose writes to stdout give up when ctx is cancelled. Without it, a command that has
// caught a signal would go on waiting for a reader that does not empty the pipe.
func (o output) cancellable(ctx context.Context) output {
	o.stdout = newCancellableWriter(ctx, o.stdout)
	return o
}

// printError prints an error and its hint on stderr.
func (o output) printError(err error) { o.log.Error(err.Error(), hint.Of(err)) }

// printSuccess prints document with --json, and otherwise message on stderr.
func printSuccess[Document any](out output, document Document, message string) error {
	if out.json {
		return printJSON(out.stdout, document)
	}
	out.log.Infof("%s", message)
	return nil
}
