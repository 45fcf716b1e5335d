package cmd

import (
	"context"
	"fmt"
	"strings"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

type updateOptions struct {
	session sessionOptions
	disk    string
	hosts   []string
}

type updateDocument struct {
	sessionHeader
	Usage *provider.Usage `json:"usage,omitempty"`
	// AddedHosts holds the rules that this update has added, with each preset expanded.
	AddedHosts []string `json:"addedHosts,omitempty"`
}

func newUpdateCommand(p process) *cobra.Command {
	var options updateOptions
	command := &cobra.Command{
		Use:   "update ID",
		Short: "Change the resource limits or the allowlist of a running sandbox",
		Long: `Change the memory, CPU or process limit of a sandbox, or let it reach more
hosts, without restarting it. Whatever you do not give stays as it is.

A host is allowed for the commands that are running in the sandbox, and for its
later ones.`,
		Example: `  parallel-cc sandbox update dev --memory 8g --cpus 4
  parallel-cc sandbox update dev --allow-host @pypi`,
		RunE: options.session.runWithID(func(ctx context.Context) error { return runUpdate(ctx, p, options) }),
	}
	limitFlags := []string{"memory", "cpus", "pids"}
	options.session.addFlags(p, command, limitFlags...)
	flags := command.Flags()
	for _, name := range limitFlags {
		flags.Lookup(name).DefValue = "" // The help shows no default, because a limit that is not given stays as it is.
	}
	// This is not the setting's flag, because the hosts in the user's settings must not be added along with it.
	flags.StringArrayVar(&options.hosts, "allow-host", nil,
		"also allow connections to `HOST[:PORT]`, *.HOST, or a preset such as @npm")
	completeFlag(command, "allow-host", allow.Presets)
	flags.StringVar(&options.disk, "disk", "", "disk quota, as a `size` such as 20g; not supported by Docker")
	return command
}

// update is what the user has asked to change.
type update struct {
	limits provider.Limits
	quota  int64
	hosts  allow.List
}

func (u update) resizes() bool { return u.quota != 0 || u.limits != (provider.Limits{}) }

func runUpdate(ctx context.Context, p process, o updateOptions) error {
	return o.session.openInterruptible(ctx, p, session.Changing, func(ctx context.Context, t target) error {
		wanted, err := o.parse(t.settings.Sandbox.Limits)
		if err != nil {
			return err
		}
		if err := wanted.apply(ctx, t); err != nil {
			return err
		}
		document := updateDocument{sessionHeader: t.header(), AddedHosts: wanted.hosts.Strings()}
		if o.session.output.json {
			document.Usage = usageIfKnown(ctx, t)
		}
		return printSuccess(p.output(o.session.output), document, o.describe(wanted, t.displayName()))
	})
}

func (o updateOptions) parse(configured provider.Limits) (update, error) {
	quota, err := o.diskQuota()
	if err != nil {
		return update{}, err
	}
	wanted := update{limits: o.givenLimits(configured), quota: quota}
	for _, text := range o.hosts {
		rules, err := allow.Parse(text)
		if err != nil {
			return update{}, fmt.Errorf("--allow-host: %w", err)
		}
		wanted.hosts = append(wanted.hosts, rules...)
	}
	if !wanted.resizes() && len(wanted.hosts) == 0 {
		return update{}, hint.New("no limit to change and no host to allow was given",
			"add --memory, --cpus, --pids or --allow-host")
	}
	return wanted, nil
}

// apply allows the hosts last, because that cannot be undone if a limit is refused.
func (u update) apply(ctx context.Context, t target) error {
	if len(u.hosts) == 0 {
		return t.Resize(ctx, u.limits, u.quota)
	}
	if err := t.CheckHasAllowlist(ctx); err != nil {
		return err
	}
	if u.resizes() {
		if err := t.Resize(ctx, u.limits, u.quota); err != nil {
			return err
		}
	}
	return t.AllowHosts(ctx, u.hosts)
}

func (o updateOptions) describe(done update, name string) string {
	hosts := strings.Join(o.hosts, ", ")
	switch {
	case len(done.hosts) == 0:
		return "changed the limits of " + name
	case done.resizes():
		return "changed the limits of " + name + ", and allowed it to reach " + hosts
	}
	return "allowed " + name + " to reach " + hosts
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
