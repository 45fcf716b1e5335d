package run

import (
	"context"
	"fmt"
	"sync"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	"parallel-cc/internal/supervise"
)

// meter records what one run spends on the model and on its sandbox's time.
type meter struct {
	// account is nil for a run that costs nothing, whose meter then does nothing.
	account    *budget.Account
	hourlyRate float64
	begun      bool
	// overBudget receives once the sandbox's time has used up a budget. It and stopClock are nil until startClock.
	overBudget chan error
	stopClock  func()
}

// newMeter fails if a budget is used up already. share is nil unless the run is a task of a batch.
func (r Runner) newMeter(command Command, share *budget.Share) (*meter, error) {
	if !command.CostsMoney() {
		return &meter{}, nil
	}
	settings := command.settings.Budget
	limits := budget.Limits{
		Session:    settings.PerSessionDefault,
		Monthly:    settings.MonthlyLimit,
		Thresholds: settings.WarningThresholds,
		Total:      share,
	}
	account := budget.NewAccount(budget.Ledger{Dir: r.Sandboxes.State.SpendDir()}, limits, r.Log)
	return &meter{account: account, hourlyRate: command.hourlyRate}, account.Check()
}

// begin records the run in the spend ledger, unless it is there already.
func (m *meter) begin(box *sandbox.Sandbox) error {
	if m.account == nil || m.begun {
		return nil
	}
	if err := m.account.Begin(string(box.ID()), box.Applied().Handle); err != nil {
		return fmt.Errorf("record the run's cost: %w", err)
	}
	m.begun = true
	return nil
}

// startClock charges for a sandbox that costs money, from the moment that the sandbox was created.
func (m *meter) startClock(box *sandbox.Sandbox) error {
	const checkInterval = 250 * time.Millisecond
	createdAt := box.Applied().CreatedAt
	if m.hourlyRate == 0 || createdAt.IsZero() {
		return nil
	}
	if err := m.begin(box); err != nil {
		return err
	}
	m.account.ChargeHourly(m.hourlyRate, createdAt)
	m.overBudget = make(chan error, 1)
	ctx, cancel := context.WithCancel(context.Background())
	var checking sync.WaitGroup
	checking.Go(func() {
		for provider.Wait(ctx, checkInterval) == nil {
			if err := m.account.Check(); err != nil {
				m.overBudget <- err
				return
			}
		}
	})
	m.stopClock = func() {
		cancel()
		checking.Wait()
	}
	return nil
}

// end records how the run ended. Call it last, because a sandbox costs money until it is gone. It returns what the run
// spent, or nil if the run never got far enough to spend anything.
func (m *meter) end(outcome supervise.Outcome, err error) *budget.Spend {
	if !m.begun {
		return nil
	}
	if m.stopClock != nil {
		m.stopClock()
	}
	status := budget.Failed
	switch {
	case err == nil && outcome.Succeeded():
		status = budget.Completed
	case outcome.Reason == session.TimedOut:
		status = budget.TimedOut
	}
	m.account.End(status)
	return new(m.account.Spend())
}

// MarkKilledAsFailed corrects the sessions of a report that the ledger shows as running, because they were killed
// before they could record their end.
func MarkKilledAsFailed(state session.StateDir, report budget.Report) {
	for _, s := range report.Sessions {
		if s.Status == budget.Running && !state.Session(provider.ID(s.ID)).Alive() {
			s.Status = budget.Failed
		}
	}
}
