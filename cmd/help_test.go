package cmd

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	. "parallel-cc/internal/test/testrig"
)

func findCommand(t *testing.T, root *cobra.Command, path string) *cobra.Command {
	t.Helper()
	command, _, err := root.Find(strings.Fields(path))
	Must(t, err)
	return command
}

func TestEveryFlagOfARunHasATopic(t *testing.T) {
	t.Parallel()
	root := Tree()
	for _, path := range []string{"sandbox-run", "sandbox run", "sandbox exec"} {
		groups := FlagGroups(findCommand(t, root, path))
		Equal(t, "the first group of "+path, groups[0].Title, "Common flags")
		if last := groups[len(groups)-1]; last.Title == otherFlagsTitle {
			t.Errorf("%s --%s has no group: add it to flagTopics", path, last.Flags[0].Name)
		}
	}
}

func TestFlagTopicsNameEachFlagOnce(t *testing.T) {
	t.Parallel()
	root := Tree()
	run := findCommand(t, root, "sandbox-run")
	exec := findCommand(t, root, "sandbox exec")
	var seen []string
	for _, topic := range flagTopics(run) {
		for _, name := range topic.names {
			Equal(t, "--"+name+" exists", run.Flags().Lookup(name) != nil || exec.Flags().Lookup(name) != nil, true)
			Equal(t, "--"+name+" is listed twice", slices.Contains(seen, name), false)
			seen = append(seen, name)
		}
	}
}

func TestEveryCommandOfALargeGroupHasATopic(t *testing.T) {
	t.Parallel()
	root := Tree()
	for _, command := range []*cobra.Command{root, findCommand(t, root, "sandbox")} {
		groups := CommandGroups(command)
		if last := groups[len(groups)-1]; last.Title == otherCommandsTitle {
			t.Errorf("%s has no group: add it to commandTopics", last.Commands[0].CommandPath())
		}
	}
}

func TestTheHelpFitsItsWidth(t *testing.T) {
	t.Parallel()
	for _, command := range VisibleCommands(Tree()) {
		if strings.HasPrefix(command.CommandPath(), programName+" completion ") {
			continue // Cobra writes these texts, which hold long commands to copy.
		}
		for _, width := range []int{minHelpWidth, maxHelpWidth} {
			for line := range strings.SplitSeq(renderHelp(command, width), "\n") {
				if len(line) > width {
					t.Errorf("the help of %s has a line of over %d columns: %s", command.CommandPath(), width, line)
				}
			}
		}
	}
}

func TestTheExamplesInTheHelpParse(t *testing.T) {
	t.Parallel()
	quoted := regexp.MustCompile(`"[^"]*"`)
	call := regexp.MustCompile(`parallel-cc ([^\n|$)>]*)`)
	for _, command := range VisibleCommands(Tree()) {
		examples := quoted.ReplaceAllString(strings.ReplaceAll(command.Example, "\\\n", ""), "TEXT")
		for _, match := range call.FindAllStringSubmatch(examples, -1) {
			called, args, err := Tree().Find(strings.Fields(match[1]))
			Must(t, err)
			if called.HasSubCommands() {
				t.Errorf("%q names no command", match[0])
			}
			if err := called.ParseFlags(args); err != nil {
				t.Errorf("%q: %v", match[0], err)
			}
		}
	}
}

func TestFlagsAreAlignedAndWrapped(t *testing.T) {
	t.Parallel()
	command := &cobra.Command{Use: "tool", Short: "Do it", Run: func(*cobra.Command, []string) {}}
	command.Flags().StringP("size", "s", "4g", "limit the memory to this `size`, such as 512m")
	command.Flags().StringArray("mount", nil, "mount `SRC[:ro]`")
	Equal(t, "help", renderHelp(command, 60), `Do it.

Usage:
  tool [flags]

Flags:
      --mount SRC[:ro]  mount SRC[:ro] (repeatable)
  -s, --size SIZE       limit the memory to this size, such
                        as 512m (default 4g)
`)
}
