package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
)

type configTrustOptions struct {
	output outputFlags
	repo   string
	revoke bool
}

type trustDocument struct {
	Success bool   `json:"success"`
	Trusted bool   `json:"trusted"`
	Path    string `json:"path,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	// Allows holds the settings of the file that needed the trust.
	Allows []config.Entry `json:"allows,omitempty"`
}

func newConfigTrustCommand(p process) *cobra.Command {
	var options configTrustOptions
	command := &cobra.Command{
		Use:   "trust",
		Short: "Trust the project file of this checkout",
		Long: `Trust the current content of this checkout's project file (.parallel-cc.json or
.parallel-cc.yaml), and print the settings that this allows. Read the file
first.

A cloned repository or a sandboxed command can write the project file. So if the
file gives the sandbox more access or raises a limit, for example with allowed
hosts or mounts, sandbox-run fails until you trust it. After any change to the
file, you must trust it again.

The approval also covers an identical file in the repository's other worktrees.
--revoke withdraws it from all of them.`,
		Example: "  parallel-cc config trust\n  parallel-cc config trust --revoke",
		Args:    checkArgs(cobra.NoArgs),
		RunE:    func(*cobra.Command, []string) error { return runConfigTrust(p, options) },
	}
	options.output.addJSONFlag(command)
	flags := command.Flags()
	flags.BoolVar(&options.revoke, "revoke", false, "stop trusting the project file")
	flags.StringVar(&options.repo, "repo", "", repoUsage)
	return command
}

func runConfigTrust(p process, o configTrustOptions) error {
	l, err := newLoader(p, o.output, scope{repo: o.repo})
	if err != nil {
		return err
	}
	if o.revoke {
		return revokeTrust(p.output(o.output), l.sources)
	}
	return grantTrust(p.output(o.output), l.sources)
}

func grantTrust(out output, sources config.Sources) error {
	record, allows, err := config.Trust(sources)
	if err != nil {
		return err
	}
	if out.json {
		return printJSON(out.stdout, trustDocument{
			Success: true,
			Trusted: true,
			Path:    record.Path,
			SHA256:  record.SHA256,
			Allows:  allows,
		})
	}
	_, err = fmt.Fprintf(out.stdout, "trusted %s\n%s", oneLine(record.Path), settingsTable(allows, false))
	return err
}

func revokeTrust(out output, sources config.Sources) error {
	wasTrusted, err := config.Revoke(sources)
	if err != nil {
		return err
	}
	if out.json {
		return printJSON(out.stdout, trustDocument{Success: true})
	}
	if !wasTrusted {
		out.log.Infof("nothing to revoke: the project file of this checkout was not trusted")
	}
	return nil
}
