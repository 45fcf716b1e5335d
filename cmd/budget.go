package cmd

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"parallel-cc/internal/egress/broker/pricing"
	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/provider"
)

// budgetDocument is that of the TypeScript parallel-cc.
type budgetDocument struct {
	CurrentPeriod struct {
		Period    budget.Period `json:"period"`
		Start     string        `json:"start"`
		Limit     float64       `json:"limit,omitempty"`
		Spent     float64       `json:"spent"`
		Remaining *float64      `json:"remaining,omitempty"`
	} `json:"currentPeriod"`
	Sessions        []spenderDocument `json:"sessions"`
	TotalSpent      float64           `json:"totalSpent"`
	RemainingBudget *float64          `json:"remainingBudget,omitempty"`
}

type spenderDocument struct {
	SessionID    provider.ID   `json:"sessionId"`
	SandboxID    string        `json:"sandboxId"`
	BudgetLimit  float64       `json:"budgetLimit,omitempty"`
	CostEstimate float64       `json:"costEstimate"`
	Status       budget.Status `json:"status"`
	CreatedAt    string        `json:"createdAt"`
}

func newBudgetStatus(a *app, name string) *cobra.Command {
	var period string
	command := &cobra.Command{
		Use:   name,
		Short: "Show what agents have cost in this month, week or day",
		Long: `Show what agents have cost, from the usage in the model's replies and the prices
of ` + pricing.Date + `. Periods are in UTC, and weeks start on Monday.`,
		Example: "  parallel-cc budget status --period weekly\n  parallel-cc config set budget.monthlyLimit 50",
		Args:    arguments(cobra.NoArgs),
		RunE:    func(command *cobra.Command, _ []string) error { return a.budgetStatus(command, period) },
	}
	a.addJSONFlag(command)
	command.Flags().StringVar(&period, "period", string(budget.Monthly), "`span` to add up: daily, weekly, monthly")
	_ = command.RegisterFlagCompletionFunc("period", cobra.FixedCompletions([]string{"daily", "weekly", "monthly"}, cobra.ShellCompDirectiveNoFileComp))
	return command
}

func (a *app) budgetStatus(command *cobra.Command, span string) error {
	period, err := budget.ParsePeriod(span)
	if err != nil {
		return fmt.Errorf("--period: %w", err)
	}
	s, err := a.locate(command, "")
	if err != nil {
		return err
	}
	s.sources.IgnoreUntrusted = true
	loaded, err := a.load(s)
	if err != nil {
		return err
	}
	report, err := budget.Ledger{Dir: s.store.SpendDir()}.Report(period, time.Now())
	if err != nil {
		return err
	}
	if report.Damaged > 0 {
		a.log.Warnf("damaged lines in %s, which are not counted: %d", s.store.SpendDir(), report.Damaged)
	}
	document := budgetDocument{Sessions: []spenderDocument{}, TotalSpent: report.Spent}
	current := &document.CurrentPeriod
	current.Period, current.Start, current.Spent = period, report.Start.Format(time.DateOnly), report.Spent
	if limit := loaded.Budget.MonthlyLimit; limit > 0 && period == budget.Monthly {
		current.Limit, current.Remaining = limit, new(report.Remaining(limit))
		document.RemainingBudget = current.Remaining
	}
	for _, spender := range report.Sessions {
		id := provider.ID(spender.ID)
		if spender.Status == budget.Running && !s.store.Session(id).Alive() {
			spender.Status = budget.Failed
		}
		document.Sessions = append(document.Sessions, spenderDocument{id, spender.Sandbox, spender.Limit, spender.Cost, spender.Status, spender.Created.Format(time.DateTime)})
	}
	if a.json {
		return printJSON(a.streams.Out, document, true)
	}
	return a.printBudget(document)
}

func (a *app) printBudget(document budgetDocument) error {
	current := document.CurrentPeriod
	line := fmt.Sprintf("%s spent since %s", budget.Dollars(current.Spent), current.Start)
	if current.Remaining != nil {
		line += fmt.Sprintf("; %s of %s remains", budget.Dollars(*current.Remaining), budget.Dollars(current.Limit))
	}
	if _, err := fmt.Fprintln(a.streams.Out, line); err != nil || len(document.Sessions) == 0 {
		return err
	}
	rows := [][]string{{}, {"SESSION", "STARTED (UTC)", "STATUS", "COST", "BUDGET"}}
	for _, s := range document.Sessions {
		rows = append(rows, []string{fmt.Sprintf("%.8s", s.SessionID), s.CreatedAt, string(s.Status), budget.Dollars(s.CostEstimate), unlessZero(s.BudgetLimit, budget.Dollars(s.BudgetLimit))})
	}
	return printTable(a.streams.Out, rows)
}
