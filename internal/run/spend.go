package run

import (
	"context"
	"fmt"
	"time"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/session"
)

// HourlyRate is what a back end's sandboxes cost, in US dollars.
func HourlyRate(p provider.Provider) float64 {
	return p.Capabilities().HourlyRate
}

// planAccount gives one to a run that can cost anything, and refuses that if a budget is used up.
func (r *run) planAccount() error {
	if !r.Agent && HourlyRate(r.Provider) == 0 {
		if r.OwnBudget {
			return hint.New("--budget is for a run that uses the model", "add --prompt TEXT, or --agent claude")
		}
		return nil
	}
	settings := r.Config.Budget
	limits := budget.Limits{Session: settings.PerSessionDefault, Monthly: settings.MonthlyLimit, Thresholds: settings.WarningThresholds}
	if r.Task != nil {
		limits.Total = r.Task.Share
	}
	r.account = budget.NewAccount(budget.Ledger{Dir: r.Store.SpendDir()}, limits, append(budget.ListPrices(), settings.Prices...), r.Log)
	return r.account.Check()
}

// startRent begins the account of a sandbox that costs money from the moment that it exists.
func (r *run) startRent() error {
	rate := HourlyRate(r.Provider)
	if rate == 0 || r.stopRent != nil {
		return nil
	}
	if err := r.openAccount(); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	r.overspent, r.stopRent = make(chan error, 1), stop
	r.account.Rent(rate)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(250 * time.Millisecond):
			}
			if err := r.account.Check(); err != nil {
				r.overspent <- err
				return
			}
		}
	}()
	return nil
}

// openAccount may be repeated.
func (r *run) openAccount() error {
	if r.account == nil || r.stopRent != nil {
		return nil
	}
	if err := r.account.Begin(string(r.session.ID), r.instance.Handle); err != nil {
		return fmt.Errorf("record what the run costs: %w", err)
	}
	return nil
}

// closeAccount comes last, since a sandbox costs money until it is gone.
func (r *run) closeAccount(result *Result, succeeded bool) {
	if r.account == nil {
		return
	}
	if r.stopRent != nil {
		r.stopRent()
	}
	status := budget.Failed
	if succeeded {
		status = budget.Completed
	} else if result.Reason == session.TimedOut {
		status = budget.TimedOut
	}
	r.account.End(status)
	if r.gateway != nil || r.stopRent != nil {
		result.Spend = new(r.account.Spend())
	}
}

// halted receives why the run must end early, by the model's broker. It is nil if there is none.
func (r *run) halted() <-chan error {
	if r.gateway == nil || r.gateway.Model == nil {
		return nil
	}
	return r.gateway.Model.Halted()
}
