package cmd

import (
	"context"
	"fmt"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

type updateOptions struct {
	session sessionOptions
	disk    string
}

type updateDocument struct {
	sessionHeader
	Usage *provider.Usage `json:"usage,omitempty"`
}

func newUpdateCommand(p process) *cobra.Command {
	var options updateOptions
	command := &cobra.Command{
		Use:   "update ID",
		Short: "Change the resource limits of a running sandbox",
		Long: `Change the memory, CPU or process limit of a sandbox without restarting it. A
limit that you do not give stays as it is.`,
		Example: "  parallel-cc sandbox update dev --memory 8g --cpus 4",
		RunE:    options.session.runWithID(func(ctx context.Context) error { return runUpdate(ctx, p, options) }),
	}
	limitFlags := []string{"memory", "cpus", "pids"}
	options.session.addFlags(p, command, limitFlags...)
	flags := command.Flags()
	for _, name := range limitFlags {
		flags.Lookup(name).DefValue = "" // The help shows no default, because a limit that is not given stays as it is.
	}
	flags.StringVar(&options.disk, "disk", "", "disk quota, as a `size` such as 20g; not supported by Docker")
	return command
}

func runUpdate(ctx context.Context, p process, o updateOptions) error {
	return o.session.openInterruptible(ctx, p, session.Changing, func(ctx context.Context, t target) error {
		limits := o.givenLimits(t.settings.Sandbox.Limits)
		quota, err := o.diskQuota()
		if err != nil {
			return err
		}
		if quota == 0 && limits == (provider.Limits{}) {
			return hint.New("no limit to change was given", "add --memory, --cpus or --pids")
		}
		if err := t.Resize(ctx, limits, quota); err != nil {
			return err
		}
		document := updateDocument{sessionHeader: t.header()}
		if o.session.output.json {
			document.Usage = usageIfKnown(ctx, t)
		}
		return printSuccess(p.output(o.session.output), document, "changed the limits of "+t.displayName())
	})
}

// givenLimits returns those of the configured limits that come from a flag. The others are zero, which changes nothing.
func (o updateOptions) givenLimits(configured provider.Limits) provider.Limits {
	var limits provider.Limits
	if o.session.settings.Changed("memory") {
		limits.Memory = configured.Memory
	}
	if o.session.settings.Changed("cpus") {
		limits.CPUs = configured.CPUs
	}
	if o.session.settings.Changed("pids") {
		limits.Pids = configured.Pids
	}
	return limits
}

// diskQuota returns the value of --disk in bytes, or zero if the flag was not given.
func (o updateOptions) diskQuota() (int64, error) {
	if !o.session.settings.Changed("disk") {
		return 0, nil
	}
	quota, err := units.RAMInBytes(o.disk)
	if err != nil || quota <= 0 {
		return 0, hint.New(fmt.Sprintf("--disk: %q is not a size", o.disk), "write a size such as 20g")
	}
	return quota, nil
}

// usageIfKnown ignores errors, because the update has succeeded even if the new usage cannot be read.
func usageIfKnown(ctx context.Context, t target) *provider.Usage {
	status, err := t.Status(ctx)
	if err != nil {
		return nil
	}
	usage, _ := t.Usage(ctx, status)
	return usage
}
