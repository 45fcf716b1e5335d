// Package cmd is the command line: flags in, text or JSON out, and no policy.
package cmd

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/background"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/sandbox/pool"
	"parallel-cc/internal/signals"
	"parallel-cc/internal/terminal"
)

// Build is what the program was built with.
type Build struct {
	Version string
	// Assets has the layout of the module's root.
	Assets fs.FS
}

// Execute runs the command line, program name first, and returns the exit code.
func Execute(ctx context.Context, args []string, streams terminal.Streams, build Build) int {
	a := &app{streams: streams, build: build, log: terminal.NewPrinter(streams.Err)}
	program, args := strings.TrimSuffix(filepath.Base(args[0]), ".exe"), args[1:]
	if program == runName {
		args = slices.Insert(args, 0, runName)
	}
	a.args, a.inBackground = args, background.IsCopy()
	a.env = hostenv.New(os.Environ())
	root := newRoot(a)
	root.SetArgs(args)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.Err)
	a.signals = signals.NewProcess()
	exitCode := make(chan int, 1)
	go func() { exitCode <- a.execute(ctx, root) }()
	select {
	case code := <-exitCode:
		return code
	case sig := <-a.signals.Stalled():
		return sig.ExitCode()
	}
}

func (a *app) execute(ctx context.Context, root *cobra.Command) int {
	command, err := root.ExecuteContextC(ctx)
	if a.atExit != nil {
		defer a.atExit()
	}
	if err == nil {
		return 0
	}
	return a.fail(command, a.args, err)
}

// newRoot makes only the command that is named, since making all would double the time of a short one.
func newRoot(a *app) *cobra.Command {
	root := group("parallel-cc", "Run commands on your checkout inside a hardened sandbox")
	makers := map[string]func() *cobra.Command{
		runName: func() *cobra.Command { return newRun(a, runName) },
		"sandbox": func() *cobra.Command {
			return group("sandbox", "Run sandboxes, come back to them, and clean up after them", append(sessionCommands(a, ""), newRun(a, "run"))...)
		},
		"templates": func() *cobra.Command { return newTemplates(a) },
		"doctor":    func() *cobra.Command { return newDoctor(a) },
		"providers": func() *cobra.Command { return newProviders(a) },
		"config":    func() *cobra.Command { return newConfig(a) },
		"budget": func() *cobra.Command {
			return group("budget", "Show what agents have cost", newBudgetStatus(a, "status"))
		},
		"image":   func() *cobra.Command { return group("image", "Manage the default image", newImageBuild(a)) },
		"version": func() *cobra.Command { return newVersion(a) },

		"budget-status":    func() *cobra.Command { return hidden(newBudgetStatus(a, "budget-status")) },
		pool.WorkerCommand: func() *cobra.Command { return newKeepSpare(a) },
	}
	switch named := append(slices.Clip(a.args), "")[0]; {
	case makers[named] != nil:
		root.AddCommand(makers[named]())
	case strings.HasPrefix(named, "sandbox-"):
		root.AddCommand(sessionCommands(a, "sandbox-")...)
		fallthrough
	default:
		for _, command := range makers {
			root.AddCommand(command())
		}
	}
	root.Example = `  parallel-cc doctor
  parallel-cc sandbox-run -- make test
  parallel-cc sandbox-run --image golang:1 -- go test ./...`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = a.version()
	root.SetVersionTemplate("{{.Version}}\n")
	root.Flags().BoolP("version", "V", false, "print the version")
	root.SetFlagErrorFunc(usageError)
	return root
}

// group makes a command that only holds others. Cobra would answer an unknown
// one with the help and exit code 0.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use: name, Short: summary, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return command.Help()
			}
			err := fmt.Errorf("unknown command %q", args[0])
			if similar := command.SuggestionsFor(args[0]); len(similar) > 0 {
				return hint.With(err, fmt.Sprintf("did you mean `%s %s`?", command.CommandPath(), similar[0]))
			}
			return usageError(command, err)
		},
	}
	// An unknown command says more than the unknown flags that follow it.
	command.Flags().SetInterspersed(false)
	command.AddCommand(commands...)
	return command
}

// hidden is for a name that only scripts for the TypeScript parallel-cc need.
func hidden(command *cobra.Command) *cobra.Command {
	command.Hidden = true
	return command
}

func usageError(command *cobra.Command, err error) error {
	return hint.With(err, "see `"+command.CommandPath()+" --help`")
}

// arguments adds the pointer to the help to cobra's check of the arguments.
func arguments(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error { return usageError(command, check(command, args)) }
}
