package cmd

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"parallel-cc/internal/egress/broker/pricing"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/run"
)

type budgetStatusOptions struct {
	output outputFlags
	period string
}

func newBudgetGroup(p process) *cobra.Command {
	return newGroup("budget", "Show how much agents have spent", newBudgetStatusCommand(p))
}

// newLegacyBudgetStatusCommand returns `budget status` under its hidden name from the TypeScript parallel-cc.
func newLegacyBudgetStatusCommand(p process) *cobra.Command {
	command := newBudgetStatusCommand(p)
	command.Use = "budget-status"
	command.Hidden = true
	return command
}

func newBudgetStatusCommand(p process) *cobra.Command {
	var options budgetStatusOptions
	command := &cobra.Command{
		Use:   "status",
		Short: "Show spending for the current month, week or day",
		Long: `Show how much agents have spent in the current month, week or day, in total and
for each session.

Costs are estimated from the token usage in the model's responses and the list
prices of ` + pricing.Date + `. Periods are in UTC, and weeks start on Monday.`,
		Example: "  parallel-cc budget status --period weekly\n  parallel-cc config set budget.monthlyLimit 50",
		Args:    checkArgs(cobra.NoArgs),
		RunE:    func(*cobra.Command, []string) error { return runBudgetStatus(p, options) },
	}
	options.output.addJSONFlag(command)
	command.Flags().StringVar(&options.period, "period", string(budget.Monthly),
		"`period` to show: daily, weekly, monthly")
	completeFlag(command, "period", words("daily", "weekly", "monthly"))
	return command
}

func runBudgetStatus(p process, o budgetStatusOptions) error {
	period, err := budget.ParsePeriod(o.period)
	if err != nil {
		return fmt.Errorf("--period: %w", err)
	}
	l, err := newLoader(p, o.output, scope{ignoreUntrusted: true})
	if err != nil {
		return err
	}
	settings, err := l.loadSettings()
	if err != nil {
		return err
	}
	ledger := budget.Ledger{Dir: l.state.SpendDir()}
	report, err := ledger.Report(period, time.Now())
	if err != nil {
		return err
	}
	if report.Damaged > 0 {
		p.log.Warnf("the total leaves out %s of the spending records in %s",
			countOf(report.Damaged, "damaged line"), ledger.Dir)
	}
	run.MarkKilledAsFailed(l.state, report)
	return printBudget(p.output(o.output), newBudgetDocument(period, report, settings.Budget.MonthlyLimit))
}
