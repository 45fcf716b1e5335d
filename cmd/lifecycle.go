package cmd

import (
	"context"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/workspace"
)

type killDocument struct {
	sessionHead
	Terminated bool `json:"terminated"`
	CleanedUp  bool `json:"cleanedUp"`
	workspace.ApplyResult
}

func newKill(a *app) *cobra.Command {
	kill := removal[killDocument]{
		applies: func(_ session.StateDir, record session.Record) bool { return !record.OnlyPendingRefs },
		remove:  a.kill,
	}
	return kill.attach(a, &cobra.Command{
		Use:   "kill ID...",
		Short: "End a sandbox, bring its work home, and delete it",
		Long: `End a sandbox's processes, with TERM and after 10 seconds KILL, and bring its
work home. Then delete it, with its record and its log. Work that cannot come
home waits for sandbox apply or discard.`,
		Example: "  parallel-cc sandbox kill dev\n  parallel-cc sandbox kill $(parallel-cc sandbox list --ids --repo .)",
	})
}

func (a *app) kill(ctx context.Context, t target) (killDocument, error) {
	killed, err := t.Kill(ctx)
	if err != nil {
		return killDocument{}, err
	}
	t.Sandbox = killed.Sandbox
	document := killDocument{t.head(), killed.Terminated, killed.CleanedUp, killed.Changes}
	document.Pending = killed.Changes.Pending || len(t.PendingRefs().List(ctx)) > 0
	switch {
	case a.json:
	case t.Finished:
		a.log.Infof("removed the record and the log of %s", t.describe())
	default:
		a.log.Infof("ended %s", t.describe())
	}
	return document, nil
}

type sleepDocument struct {
	sessionHead
	State              sandbox.State            `json:"state"`
	Method             provider.HibernateMethod `json:"method,omitempty"`
	ProcessesPreserved bool                     `json:"processesPreserved"`
}

func newHibernate(a *app) *cobra.Command {
	var pause bool
	command := &cobra.Command{
		Use:   "hibernate ID",
		Short: "Put a sandbox to sleep, keeping its files",
		Long: `Put a sandbox to sleep. Where the engine can make a checkpoint, its processes
are kept too. Otherwise they get TERM, and it is stopped. Its files stay either way.`,
		Example: "  parallel-cc sandbox hibernate dev\n  parallel-cc sandbox hibernate --pause dev",
	}
	command.Flags().BoolVar(&pause, "pause", false, "only freeze it: its processes stay, and so does its memory")
	return a.sessionCommand(command, func(ctx context.Context, t target) error {
		how, err := t.Hibernate(ctx, pause)
		if err != nil {
			return err
		}
		return conclude(a, sleepDocument{t.head(), sandbox.Hibernated, how, how != provider.Stop}, "hibernated %s by a %s, %s", called(t.ID, t.Name), how, withProcesses(how != provider.Stop))
	})
}

func withProcesses(preserved bool) string {
	if preserved {
		return "with its files and its processes"
	}
	return "with its files, but not its processes"
}

func newResume(a *app) *cobra.Command {
	return a.sessionCommand(&cobra.Command{
		Use:     "resume ID",
		Short:   "Start a sandbox that is hibernated, or has stopped",
		Long:    "Start a sandbox that is hibernated, or that its timeout or its engine has stopped.\nIts first command is not run again.",
		Example: "  parallel-cc sandbox resume dev",
	}, func(ctx context.Context, t target) error {
		preserved, err := t.Resume(ctx)
		if err != nil {
			return err
		}
		return conclude(a, sleepDocument{t.head(), sandbox.Running, "", preserved}, "%s is running, %s", called(t.ID, t.Name), withProcesses(preserved))
	})
}

type updateDocument struct {
	sessionHead
	Usage *provider.Usage `json:"usage,omitempty"`
}

func newUpdate(a *app) *cobra.Command {
	var disk string
	command := &cobra.Command{
		Use:     "update ID",
		Short:   "Change the limits of a sandbox while it runs",
		Example: "  parallel-cc sandbox update dev --memory 8g --cpus 4",
	}
	flags := command.Flags()
	flags.StringVar(&disk, "disk", "", "disk quota, as a `size`; refused where the engine cannot enforce one")
	a.sessionCommand(command, func(ctx context.Context, t target) error {
		var limits provider.Limits
		if flags.Changed("memory") {
			limits.Memory = t.config.Sandbox.Limits.Memory
		}
		if flags.Changed("cpus") {
			limits.CPUs = t.config.Sandbox.Limits.CPUs
		}
		if flags.Changed("pids") {
			limits.Pids = t.config.Sandbox.Limits.Pids
		}
		quota, err := units.RAMInBytes(disk)
		switch {
		case !flags.Changed("disk") && limits == provider.Limits{}:
			return hint.New("nothing to change was given", "add --memory, --cpus or --pids")
		case !flags.Changed("disk"):
			quota = 0
		case err != nil || quota <= 0:
			return hint.New("--disk: that is not a size", "write one such as 20g")
		}
		if err := t.Resize(ctx, limits, quota); err != nil {
			return err
		}
		document := updateDocument{sessionHead: t.head()}
		if status, err := t.Status(ctx); err == nil && a.json {
			document.Usage, _ = t.Usage(ctx, status) // the change is made
		}
		return conclude(a, document, "changed the limits of %s", called(t.ID, t.Name))
	}, "memory", "cpus", "pids")
	for _, name := range []string{"memory", "cpus", "pids"} {
		flags.Lookup(name).DefValue = "" // what is not given stays as it is
	}
	return command
}
