package budget

import (
	"slices"
	"sync"
	"time"
)

// Limits are the spending limits of a session. A limit of zero means no limit.
type Limits struct {
	Session, Monthly float64
	// Thresholds are the fractions of a limit at which to warn.
	Thresholds []float64
	// Total is the session's share of a batch's budget, or nil outside a batch.
	Total *Share
}

// Spend is what a session has used.
type Spend struct {
	Tokens
	Requests int     `json:"requests"`
	USD      float64 `json:"costUsd"`
	// SandboxUSD is the part of USD that pays for the sandbox's running time.
	SandboxUSD float64 `json:"sandboxCostUsd,omitempty"`
	// Unpriced lists the models whose price was not known.
	Unpriced []string `json:"unpricedModels,omitempty"`
}

// Account tracks the spending of one session. It is safe for concurrent use.
type Account struct {
	ledger Ledger
	// share is nil outside a batch.
	share *Share
	log   Log
	now   func() time.Time

	mu sync.Mutex
	// session is empty until Begin is called.
	session string
	spend   Spend
	// writeErr is set once an entry could not be written to the ledger.
	writeErr     error
	sessionLimit limitMonitor
	monthlyLimit monthlyMonitor
	hourly       hourlyCharge
}

// NewAccount returns an account with nothing spent. It does not touch the ledger.
func NewAccount(ledger Ledger, limits Limits, log Log) *Account {
	return &Account{
		ledger: ledger,
		share:  limits.Total,
		log:    log,
		now:    time.Now,
		sessionLimit: limitMonitor{
			name:       "budget",
			remedy:     "raise the limit with --budget",
			limit:      limits.Session,
			thresholds: limits.Thresholds,
			log:        log,
		},
		monthlyLimit: monthlyMonitor{limitMonitor: limitMonitor{
			name:       "monthly budget",
			remedy:     "raise the limit with `parallel-cc config set budget.monthlyLimit USD`",
			limit:      limits.Monthly,
			thresholds: limits.Thresholds,
			log:        log,
		}},
	}
}

// HasOwnLimit reports whether the account has a session limit or a monthly limit. A batch's limit does not count.
func (a *Account) HasOwnLimit() bool { return a.sessionLimit.limit > 0 || a.monthlyLimit.limit > 0 }

// Begin records the start of the session in the ledger.
func (a *Account) Begin(session, sandbox string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session = session
	return a.ledger.append(entry{
		At:      a.now(),
		Session: session,
		Sandbox: sandbox,
		Limit:   a.sessionLimit.limit,
		Status:  Running,
	})
}

// End stops the hourly charge and records how the session ended. It does nothing if Begin was never called.
func (a *Account) End(status Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == "" {
		return
	}
	a.accrueHourlyCharge(0)
	a.hourly.rate = 0
	a.record(entry{Status: status})
}

// Spend returns what the session has used so far.
func (a *Account) Spend() Spend {
	a.mu.Lock()
	defer a.mu.Unlock()
	spend := a.spend
	spend.Unpriced = slices.Clone(spend.Unpriced)
	return spend
}

// Check fails if the session may spend no more, because a limit has been reached or cannot be enforced.
func (a *Account) Check() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.check()
}

// check implements Check. The caller holds a.mu.
func (a *Account) check() error {
	a.accrueHourlyCharge(time.Minute)
	if err := a.checkLimit(&a.sessionLimit, a.spend.USD); err != nil {
		return err
	}
	if a.share != nil {
		if err := a.share.pool.Check(); err != nil {
			return err
		}
	}
	return a.checkMonthlyLimit()
}

func (a *Account) checkMonthlyLimit() error {
	monthly := &a.monthlyLimit
	if monthly.limit == 0 {
		return nil
	}
	// The monthly sum comes from the ledger, so a missing entry makes the limit unenforceable.
	if a.writeErr != nil {
		return a.writeErr
	}
	if err := monthly.update(a.ledger.file(a.now())); err != nil {
		return err
	}
	return a.checkLimit(&monthly.limitMonitor, monthly.spent)
}

// checkLimit gives no warning for a limit that was reached before the session began, because the error says enough.
func (a *Account) checkLimit(monitor *limitMonitor, spent float64) error {
	if a.session == "" {
		if err := monitor.checkSilently(spent); err != nil {
			return err
		}
	}
	return monitor.check(spent)
}

// record appends an entry for this session to the ledger, and warns if that fails. The caller holds a.mu.
func (a *Account) record(e entry) {
	e.At = a.now()
	e.Session = a.session
	if err := a.ledger.append(e); err != nil {
		a.writeErr = err
		a.log.Warnf("%v", err)
	}
}
