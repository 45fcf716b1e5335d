package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
	"parallel-cc/internal/sandbox"
)

// WriteCompletion writes the script that completes both parallel-cc and sandbox-run in a shell.
func WriteCompletion(out io.Writer, shell string, withDescriptions bool) error {
	// A script only asks the program for completions, so it depends on nothing but the program's name.
	write := func(out io.Writer, name string) error {
		return writeCobraCompletion(out, &cobra.Command{Use: name}, shell, withDescriptions)
	}
	if shell != "zsh" {
		return errors.Join(write(out, programName), write(out, runCommandName))
	}
	// zsh reads the names from the first line, and one function can serve both.
	var script strings.Builder
	if err := write(&script, programName); err != nil {
		return err
	}
	bothNames := strings.NewReplacer(
		"#compdef "+programName+"\n", "#compdef "+programName+" "+runCommandName+"\n",
		"compdef _"+programName+" "+programName+"\n", "compdef _"+programName+" "+programName+" "+runCommandName+"\n")
	_, err := bothNames.WriteString(out, script.String())
	return err
}

func writeCobraCompletion(out io.Writer, root *cobra.Command, shell string, withDescriptions bool) error {
	switch {
	case shell == "bash":
		return root.GenBashCompletionV2(out, withDescriptions)
	case shell == "fish":
		return root.GenFishCompletion(out, withDescriptions)
	case shell == "zsh" && withDescriptions:
		return root.GenZshCompletion(out)
	case shell == "zsh":
		return root.GenZshCompletionNoDesc(out)
	case shell == "powershell" && withDescriptions:
		return root.GenPowerShellCompletionWithDesc(out)
	case shell == "powershell":
		return root.GenPowerShellCompletion(out)
	}
	return fmt.Errorf("there is no completion for %s", shell)
}

// addCompletionCommand adds cobra's command `completion`, with the scripts of WriteCompletion.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, shell := range childNamed(root, "completion").Commands() {
		shell.RunE = func(command *cobra.Command, _ []string) error {
			return WriteCompletion(command.OutOrStdout(), command.Name(), !boolFlag(command.Flags(), "no-descriptions"))
		}
	}
}

// isCompletionRequest reports whether a completion script has put arg first on the command line.
func isCompletionRequest(arg string) bool {
	return arg == cobra.ShellCompRequestCmd || arg == cobra.ShellCompNoDescRequestCmd
}

// addRunCompletions completes the program and the image of sandbox-run.
func addRunCompletions(p process, command *cobra.Command) {
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) (
		[]string, cobra.ShellCompDirective,
	) {
		switch {
		case len(args) > 0 || strings.ContainsAny(typed, `/\`) || strings.HasPrefix(typed, "."):
			return nil, cobra.ShellCompDirectiveDefault
		case typed == "" && !slices.Contains(p.args, "--"):
			return commonFlags(command), cobra.ShellCompDirectiveNoFileComp
		}
		return programsOnPath(p.env.Get("PATH"), typed), cobra.ShellCompDirectiveNoFileComp
	}
	_ = command.RegisterFlagCompletionFunc("image", // It fails only for a flag that is not defined.
		func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			return imageNames(command, p), cobra.ShellCompDirectiveNoFileComp
		})
}

func commonFlags(command *cobra.Command) []string {
	var choices []string
	for _, flag := range FlagGroups(command)[0].Flags {
		choices = append(choices, cobra.CompletionWithDesc("--"+flag.Name, flag.Usage))
	}
	return choices
}

// programsOnPath offers the host's programs, because those of the image cannot be listed without starting a sandbox.
func programsOnPath(searchPath, prefix string) []string {
	var names []string
	for _, dir := range filepath.SplitList(searchPath) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, prefix) && !entry.IsDir() && name == oneLine(name) {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// imageNames returns the images that the provider has. It ignores errors, which a completion cannot show.
func imageNames(command *cobra.Command, p process) []string {
	const timeout = 2 * time.Second
	ctx, cancel := context.WithTimeout(command.Context(), timeout)
	defer cancel()
	flags := config.Only(command.Flags(), "provider")
	l, err := newLoader(p, outputFlags{quiet: true}, scope{flags: flags, ignoreUntrusted: true})
	if err != nil {
		return nil
	}
	var names []string
	_ = l.withProviders(func(_ *config.Loaded, manager sandbox.Manager) (err error) {
		if lister := manager.Provider.Features().ImageLister; lister != nil {
			names, err = lister.ListImages(ctx)
		}
		return err
	})
	return names
}
