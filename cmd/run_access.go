package cmd

import (
	"github.com/spf13/cobra"

	"parallel-cc/internal/run"
)

// accessOptions are the flags that lend a sandbox a credential.
type accessOptions run.AccessOptions

func (o *accessOptions) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&o.SSHKey, "ssh-key", "", "let the sandbox sign with the private key in this `file`, which stays here")
	flags.BoolVar(&o.ConfirmSSHKey, "confirm-ssh-key", false, "agree to --ssh-key without being asked")
	flags.StringVar(&o.NPMToken, "npm-token", "", "`token` to add to the sandbox's reads from the npm registry; safer in "+run.NPMTokenVariable)
	flags.StringVar(&o.NPMRegistry, "npm-registry", "https://registry.npmjs.org", "`URL` of that registry")
}
