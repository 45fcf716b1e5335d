package cmd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// ownFlags holds the flags on a command line that belong to parallel-cc, and none of the sandboxed program's. They
// decide the format and the exit code of a failure. The parsed flags cannot do that, because a usage error stops the
// parser before it reaches the later flags.
type ownFlags []typedFlag

// typedFlag is a flag as the user typed it. Its value is "true" if it was given none.
type typedFlag struct{ name, value string }

// findOwnFlags returns the flags of command in args, which is the whole command line after the program's name.
func findOwnFlags(command *cobra.Command, args []string) ownFlags {
	var found ownFlags
	words := 0
	for len(args) > 0 && args[0] != "--" {
		if isFlag(args[0]) {
			var flag typedFlag
			flag, args = cutFlag(command.Flags(), args)
			found = append(found, flag)
			continue
		}
		if found.endsWith("task") { // Several tasks may follow one --task.
			args = args[1:]
			continue
		}
		if command.Annotations[passesExitCode] != "" && words >= found.wordsBeforeProgram(command) {
			break
		}
		words++
		args = args[1:]
	}
	return found
}

// asksForJSON reports whether the result is to be a JSON document.
func (f ownFlags) asksForJSON() bool { return f.isOn("json") }

// asksForPromptOrBatch reports whether the command is to run a prompt or a batch.
func (f ownFlags) asksForPromptOrBatch() bool {
	return f.isOn("multi") || f.has("prompt") || f.has("prompt-file")
}

func (f ownFlags) has(name string) bool {
	return slices.ContainsFunc(f, func(flag typedFlag) bool { return flag.name == name })
}

func (f ownFlags) endsWith(name string) bool { return len(f) > 0 && f[len(f)-1].name == name }

// isOn reports whether the last occurrence of a boolean flag turns it on.
func (f ownFlags) isOn(name string) bool {
	for _, flag := range slices.Backward(f) {
		if flag.name == name {
			on, err := strconv.ParseBool(flag.value)
			return on && err == nil
		}
	}
	return false
}

// wordsBeforeProgram returns how many arguments that are not flags come before the sandboxed program. They are the
// names of the command and its parents, and the ID of a sandbox if the command needs one.
func (f ownFlags) wordsBeforeProgram(command *cobra.Command) int {
	words := len(strings.Fields(command.CommandPath())) - 1
	if command.Flags().Lookup(sessionIDFlag) != nil && !f.has(sessionIDFlag) {
		return words + 1
	}
	return words
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// cutFlag removes the flag at the start of args, with its value, and returns the remaining arguments.
func cutFlag(flags *pflag.FlagSet, args []string) (typedFlag, []string) {
	written, value, hasValue := strings.Cut(args[0], "=")
	name := strings.TrimPrefix(written, "--")
	rest := args[1:]
	switch {
	case hasValue:
		return typedFlag{name: name, value: value}, rest
	case len(rest) > 0 && takesNextArgument(flags, written, rest):
		return typedFlag{name: name, value: rest[0]}, rest[1:]
	}
	return typedFlag{name: name, value: "true"}, rest
}

// takesNextArgument reports whether rest starts with the value of the flag that was written before it.
func takesNextArgument(flags *pflag.FlagSet, written string, rest []string) bool {
	if name, isLong := strings.CutPrefix(written, "--"); isLong {
		flag := flags.Lookup(name)
		if flag == nil {
			return startsWithValueOfUnknownFlag(rest)
		}
		return flag.NoOptDefVal == ""
	}
	// In a group such as -de, the first letter that needs a value takes the rest of the group, or the next argument.
	for i := 1; i < len(written); i++ {
		flag := flags.ShorthandLookup(written[i : i+1])
		isLast := i == len(written)-1
		if flag == nil {
			return isLast && startsWithValueOfUnknownFlag(rest)
		}
		if flag.NoOptDefVal == "" {
			return isLast
		}
	}
	return false
}

// startsWithValueOfUnknownFlag decides whether the word after an unknown flag is that flag's value, or the sandboxed
// program. It counts as a value only if a later argument says what to run.
func startsWithValueOfUnknownFlag(rest []string) bool {
	saysWhatToRun := func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains([]string{"--", "--prompt", "--prompt-file", "--multi"}, name)
	}
	return !strings.HasPrefix(rest[0], "-") && slices.ContainsFunc(rest[1:], saysWhatToRun)
}
