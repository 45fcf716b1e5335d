package cmd

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type versionDocument struct {
	Success  bool   `json:"success"`
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func newVersion(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  parallel-cc version --json",
		Args:    arguments(cobra.NoArgs),
		RunE: func(*cobra.Command, []string) error {
			document := versionDocument{true, a.version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if a.json {
				return printJSON(a.streams.Out, document, true)
			}
			_, err := fmt.Fprintf(a.streams.Out, "parallel-cc %s (%s, %s)\n", document.Version, document.Go, document.Platform)
			return err
		},
	}
	a.addJSONFlag(command)
	return command
}

func (a *app) version() string {
	if a.build.Version != "" {
		return a.build.Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
