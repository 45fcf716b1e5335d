package cmd

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"parallel-cc/internal/session"
)

func newStatusCommand(p process) *cobra.Command {
	var options sessionOptions
	command := &cobra.Command{
		Use:   "status ID",
		Short: "Show a sandbox's state and resource usage",
		Long: `Show the state of a sandbox, the result of its command, its ports, and its
current memory and CPU usage.

The exit code is 0 whatever the state is.`,
		Example: "  parallel-cc sandbox status dev\n  parallel-cc sandbox status --json dev | jq -r .state",
		RunE:    options.runWithID(func(ctx context.Context) error { return runStatus(ctx, p, options) }),
	}
	options.addFlags(p, command)
	return command
}

func runStatus(ctx context.Context, p process, o sessionOptions) error {
	return o.openInterruptible(ctx, p, session.Reading, func(ctx context.Context, t target) error {
		status, err := t.Status(ctx)
		if t.LoadErr != nil || ctx.Err() != nil {
			return err
		}
		// Any other error is part of the report, because the session's record can be shown without the provider.
		report := statusReport{header: t.header(), status: status, audit: t.Audit(), providerErr: err}
		if err == nil {
			report.usage, report.providerErr = t.Usage(ctx, status)
		}
		out := p.output(o.output).cancellable(ctx)
		if out.json {
			return printJSON(out.stdout, report.document(time.Now()))
		}
		if err := report.table(time.Now()).print(out.stdout); err != nil {
			return err
		}
		return writeAudit(out.stdout, report.audit)
	})
}
