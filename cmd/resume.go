package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

func newResumeCommand(p process) *cobra.Command {
	var options sessionOptions
	command := &cobra.Command{
		Use:   "resume ID",
		Short: "Start a hibernated or stopped sandbox",
		Long: `Start a sandbox that is hibernated, or a kept sandbox that has stopped, for
example after a timeout or a restart of the container engine.

The sandbox's first command is not run again. For that, use sandbox restart.`,
		Example: "  parallel-cc sandbox resume dev",
		RunE:    options.runWithID(func(ctx context.Context) error { return runResume(ctx, p, options) }),
	}
	options.addFlags(p, command)
	return command
}

func runResume(ctx context.Context, p process, o sessionOptions) error {
	return o.openInterruptible(ctx, p, session.Changing, func(ctx context.Context, t target) error {
		preserved, err := t.Resume(ctx)
		if err != nil {
			return err
		}
		document := hibernationDocument{
			sessionHeader:      t.header(),
			State:              sandbox.Running,
			ProcessesPreserved: preserved,
		}
		message := describeResumption(t.displayName(), preserved)
		if !preserved && t.CanRestart() {
			message += " `parallel-cc sandbox restart " + t.displayName() + "` runs its detached command again."
		}
		return printSuccess(p.output(o.output), document, message)
	})
}

func describeResumption(name string, processesPreserved bool) string {
	if processesPreserved {
		return name + " is running. Its files and processes were kept."
	}
	return name + " is running. Its files were kept; its earlier processes have ended."
}
