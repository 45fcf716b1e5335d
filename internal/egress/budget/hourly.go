package budget

import "time"

// hourlyCharge is the charge for a sandbox's running time.
type hourlyCharge struct {
	// rate is the cost of an hour. It is zero while nothing is being charged.
	rate      float64
	startedAt time.Time
	// recorded is the amount that the ledger holds, and recordedAt is when that amount was written.
	recorded   float64
	recordedAt time.Time
}

// ChargeHourly charges an hourly rate for the time from since until End.
func (a *Account) ChargeHourly(rate float64, since time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hourly.rate = rate
	a.hourly.startedAt = since
	a.hourly.recordedAt = since
}

// accrueHourlyCharge brings the session's spending up to date. It also writes to the ledger
// if the last write was at least recordInterval ago. The caller holds a.mu.
func (a *Account) accrueHourlyCharge(recordInterval time.Duration) {
	hourly := &a.hourly
	if hourly.rate == 0 {
		return
	}
	cost := roundUSD(hourly.rate * a.now().Sub(hourly.startedAt).Hours())
	if a.share != nil {
		a.share.add(cost - a.spend.SandboxUSD)
	}
	a.spend.USD = roundUSD(a.spend.USD + cost - a.spend.SandboxUSD)
	a.spend.SandboxUSD = cost
	if a.now().Sub(hourly.recordedAt) < recordInterval {
		return
	}
	a.record(entry{USD: cost - hourly.recorded})
	hourly.recorded = cost
	hourly.recordedAt = a.now()
}
