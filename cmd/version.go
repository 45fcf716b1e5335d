package cmd

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

type versionOptions struct{ output outputFlags }

type versionDocument struct {
	Success  bool   `json:"success"`
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func newVersionCommand(p process) *cobra.Command {
	var options versionOptions
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  parallel-cc version --json",
		Args:    checkArgs(cobra.NoArgs),
		RunE:    func(*cobra.Command, []string) error { return runVersion(p, options) },
	}
	options.output.addJSONFlag(command)
	return command
}

func runVersion(p process, o versionOptions) error {
	document := versionDocument{
		Success:  true,
		Version:  versionOf(p.build),
		Go:       runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH,
	}
	if o.output.json {
		return printJSON(p.streams.Out, document)
	}
	_, err := fmt.Fprintf(p.streams.Out, "parallel-cc %s (%s, %s)\n", document.Version, document.Go, document.Platform)
	return err
}

// versionOf returns the version that the linker set, or else the module's version, which `go install` records.
func versionOf(build Build) string {
	if build.Version != "" {
		return build.Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
