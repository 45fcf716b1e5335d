package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"parallel-cc/internal/config"
)

type trustDocument struct {
	Success bool           `json:"success"`
	Trusted bool           `json:"trusted"`
	Path    string         `json:"path,omitempty"`
	SHA256  string         `json:"sha256,omitempty"`
	Allows  []config.Entry `json:"allows,omitempty"`
}

func newConfigTrust(a *app) *cobra.Command {
	var revoke bool
	var repo string
	command := &cobra.Command{
		Use:   "trust",
		Short: "Let this project's file widen the sandbox",
		Long: `Let this project's file, as it is now, widen the sandbox.

A clone or a sandbox can write that file, so its network, mounts, passed
variables, user and the like are refused until you trust it, and again
whenever it changes.`,
		Example: "  parallel-cc config trust\n  parallel-cc config trust --revoke",
		Args:    arguments(cobra.NoArgs),
		RunE: func(command *cobra.Command, _ []string) error {
			s, err := a.locate(command, repo)
			if err != nil {
				return err
			}
			if revoke {
				return a.revokeTrust(s)
			}
			return a.trust(s)
		},
	}
	command.Flags().BoolVar(&revoke, "revoke", false, "withdraw the trust")
	command.Flags().StringVar(&repo, "repo", "", "checkout, as a `directory` in it; by default, the one around you")
	return command
}

func (a *app) trust(s place) error {
	record, allows, err := config.Trust(s.sources)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.streams.Out, trustDocument{true, true, record.Path, record.SHA256, allows}, true)
	}
	if _, err := fmt.Fprintln(a.streams.Out, "trusted", oneLine(record.Path)); err != nil {
		return err
	}
	return printTable(a.streams.Out, entryRows(allows, false))
}

func (a *app) revokeTrust(s place) error {
	had, err := config.Revoke(s.sources)
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(a.streams.Out, trustDocument{Success: true}, true)
	case !had:
		a.log.Infof("this project's file was not trusted")
	}
	return nil
}
