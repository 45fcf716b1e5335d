package cmd

import (
	"fmt"
	"io"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/provider"
)

// budgetDocument has the keys of the TypeScript parallel-cc.
type budgetDocument struct {
	CurrentPeriod   periodDocument `json:"currentPeriod"`
	Sessions        []costDocument `json:"sessions"`
	TotalSpent      float64        `json:"totalSpent"`
	RemainingBudget *float64       `json:"remainingBudget,omitempty"`
}

type periodDocument struct {
	Period budget.Period `json:"period"`
	Start  string        `json:"start"`
	Limit  float64       `json:"limit,omitempty"`
	Spent  float64       `json:"spent"`
	// Remaining is nil if the period has no limit.
	Remaining *float64 `json:"remaining,omitempty"`
}

// costDocument says what one session has cost.
type costDocument struct {
	SessionID    provider.ID   `json:"sessionId"`
	SandboxID    string        `json:"sandboxId"`
	BudgetLimit  float64       `json:"budgetLimit,omitempty"`
	CostEstimate float64       `json:"costEstimate"`
	Status       budget.Status `json:"status"`
	CreatedAt    string        `json:"createdAt"`
}

func newBudgetDocument(period budget.Period, report budget.Report, monthlyLimit float64) budgetDocument {
	current := periodDocument{Period: period, Start: report.Start.Format(time.DateOnly), Spent: report.Spent}
	if monthlyLimit > 0 && period == budget.Monthly {
		current.Limit = monthlyLimit
		current.Remaining = new(report.Remaining(monthlyLimit))
	}
	sessions := []costDocument{}
	for _, s := range report.Sessions {
		sessions = append(sessions, costDocument{
			SessionID:    provider.ID(s.ID),
			SandboxID:    s.Sandbox,
			BudgetLimit:  s.Limit,
			CostEstimate: s.Cost,
			Status:       s.Status,
			CreatedAt:    s.Created.Format(time.DateTime),
		})
	}
	return budgetDocument{
		CurrentPeriod:   current,
		Sessions:        sessions,
		TotalSpent:      report.Spent,
		RemainingBudget: current.Remaining,
	}
}

func printBudget(out output, document budgetDocument) error {
	if out.json {
		return printJSON(out.stdout, document)
	}
	current := document.CurrentPeriod
	text := fmt.Sprintf("%s spent since %s", budget.Dollars(current.Spent), current.Start)
	if current.Remaining != nil {
		text += fmt.Sprintf("; %s of %s remains", budget.Dollars(*current.Remaining), budget.Dollars(current.Limit))
	}
	text += "\n"
	if len(document.Sessions) > 0 {
		text += "\n" + costTable(document.Sessions).String()
	}
	_, err := io.WriteString(out.stdout, text)
	return err
}

func costTable(sessions []costDocument) table {
	rows := table{{"SESSION", "STARTED (UTC)", "STATUS", "COST", "BUDGET"}}
	for _, s := range sessions {
		rows.add(
			fmt.Sprintf("%.8s", s.SessionID),
			s.CreatedAt,
			string(s.Status),
			budget.Dollars(s.CostEstimate),
			limitText(s.BudgetLimit, budget.Dollars(s.BudgetLimit)),
		)
	}
	return rows
}
