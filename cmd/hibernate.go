package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

type hibernateOptions struct {
	session sessionOptions
	pause   bool
}

// hibernationDocument describes a sandbox that has been hibernated or resumed.
type hibernationDocument struct {
	sessionHeader
	State              sandbox.State            `json:"state"`
	Method             provider.HibernateMethod `json:"method,omitempty"`
	ProcessesPreserved bool                     `json:"processesPreserved"`
}

func newHibernateCommand(p process) *cobra.Command {
	var options hibernateOptions
	command := &cobra.Command{
		Use:   "hibernate ID",
		Short: "Stop a sandbox and keep its files",
		Long: `Stop a sandbox and keep its files, so that sandbox resume can start it again.

If the container engine supports checkpoints, the sandbox's processes are saved
too. Otherwise they get SIGTERM, and are killed after 10 seconds.`,
		Example: "  parallel-cc sandbox hibernate dev\n  parallel-cc sandbox hibernate --pause dev",
		RunE:    options.session.runWithID(func(ctx context.Context) error { return runHibernate(ctx, p, options) }),
	}
	options.session.addFlags(p, command)
	command.Flags().BoolVar(&options.pause, "pause", false,
		"freeze the processes instead of stopping them; their memory stays in use")
	return command
}

func runHibernate(ctx context.Context, p process, o hibernateOptions) error {
	return o.session.openInterruptible(ctx, p, session.Destroying, func(ctx context.Context, t target) error {
		method, err := t.Hibernate(ctx, o.pause)
		if err != nil {
			return err
		}
		preserved := method != provider.Stop
		document := hibernationDocument{
			sessionHeader:      t.header(),
			State:              sandbox.Hibernated,
			Method:             method,
			ProcessesPreserved: preserved,
		}
		return printSuccess(p.output(o.session.output), document, describeHibernation(t.displayName(), method))
	})
}

func describeHibernation(name string, method provider.HibernateMethod) string {
	switch method {
	case provider.Stop:
		return name + " is stopped. Its files are kept; its processes have ended."
	case provider.Pause:
		return name + " is paused. Its files and processes are kept, and its memory stays in use."
	default:
		return name + " is stopped. Its files are kept, and its processes are saved in a checkpoint."
	}
}
