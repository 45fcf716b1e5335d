package cmd

import "github.com/spf13/cobra"

// Tree returns the commands, to be described and never run. The program does
// not call it, so the linker leaves it out.
func Tree() *cobra.Command {
	root := newRoot(&app{})
	root.InitDefaultCompletionCmd()
	return root
}
