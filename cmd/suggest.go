package cmd

import "github.com/spf13/cobra"

// suggestCommand returns the command that a user who typed an unknown name after group most likely meant, or nil.
func suggestCommand(group *cobra.Command, typed string) *cobra.Command {
	// Users often leave out `sandbox`, as in `parallel-cc list`.
	if sandboxGroup := childNamed(group, "sandbox"); sandboxGroup != nil {
		if command := childNamed(sandboxGroup, typed); command != nil {
			return command
		}
	}
	// Two edits turn almost any short word into the name of some command.
	const shortWord = 4
	group.SuggestionsMinimumDistance = 2
	if len(typed) <= shortWord {
		group.SuggestionsMinimumDistance = 1
	}
	similar := group.SuggestionsFor(typed)
	if len(similar) == 0 {
		return nil
	}
	return childNamed(group, similar[0])
}

func childNamed(group *cobra.Command, name string) *cobra.Command {
	for _, command := range group.Commands() {
		if command.Name() == name {
			return command
		}
	}
	return nil
}
