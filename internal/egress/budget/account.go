package budget

import (
	"slices"
	"sync"
	"time"

	"parallel-cc/internal/hint"
)

// Log is where an account warns.
type Log interface {
	Warnf(format string, args ...any)
}

// Limits are in US dollars, and zero is none.
type Limits struct {
	Session, Monthly float64
	// Thresholds are the fractions of a limit at which to warn.
	Thresholds []float64
	// Total is nil for a session that is no part of a batch.
	Total *Share
}

// Spend is what a session has used.
type Spend struct {
	Tokens
	Requests int     `json:"requests"`
	USD      float64 `json:"costUsd"`
	// Rent is the part of USD that is for the sandbox's time.
	Rent float64 `json:"sandboxCostUsd,omitempty"`
	// Unpriced holds the models that were charged at the highest rate.
	Unpriced []string `json:"unpricedModels,omitempty"`
}

// Account is one session's spending. It is safe for concurrent use.
type Account struct {
	ledger Ledger
	limits Limits
	prices Prices
	log    Log
	now    func() time.Time

	mu      sync.Mutex
	session string
	spend   Spend
	// month is what all sessions have spent, as far as cursor has read.
	month  float64
	cursor cursor
	// unrecorded is why the ledger lacks one of our charges.
	unrecorded   error
	own, monthly gauge
	// rate is hourly. The ledger has the rent as far as recordedRent, as of recordedAt.
	rate, recordedRent   float64
	rentedAt, recordedAt time.Time
}

// NewAccount writes nothing yet.
func NewAccount(ledger Ledger, limits Limits, prices Prices, log Log) *Account {
	return &Account{
		ledger: ledger, limits: limits, prices: prices, log: log, now: time.Now,
		own:     gauge{name: "budget", limit: limits.Session, thresholds: limits.Thresholds, log: log},
		monthly: gauge{name: "monthly budget", limit: limits.Monthly, thresholds: limits.Thresholds, log: log},
	}
}

// Begin records the session's start.
func (a *Account) Begin(session, sandbox string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session = session
	return a.ledger.append(entry{At: a.now(), Session: session, Sandbox: sandbox, Limit: a.limits.Session, Status: Running})
}

// End records how the session ended, if it began.
func (a *Account) End(status Status) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session != "" {
		a.accrue(0)
		a.rate = 0
		a.write(entry{Status: status})
	}
}

// Rent charges for the time from now until End, at an hourly rate.
func (a *Account) Rent(rate float64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.rate, a.rentedAt, a.recordedAt = rate, a.now(), a.now()
}

// accrue brings the rent up to date, and in the ledger too if that has waited so long.
func (a *Account) accrue(wait time.Duration) {
	if a.rate == 0 {
		return
	}
	rent := rounded(a.rate * a.now().Sub(a.rentedAt).Hours())
	if a.limits.Total != nil {
		a.limits.Total.add(rent - a.spend.Rent)
	}
	a.spend.USD, a.spend.Rent = rounded(a.spend.USD+rent-a.spend.Rent), rent
	if a.now().Sub(a.recordedAt) >= wait {
		a.write(entry{USD: rent - a.recordedRent})
		a.recordedRent, a.recordedAt = rent, a.now()
	}
}

func (a *Account) write(e entry) {
	e.At, e.Session = a.now(), a.session
	if err := a.ledger.append(e); err != nil {
		a.unrecorded = err
		a.log.Warnf("%v", err)
	}
}

// Spend returns what has been used so far.
func (a *Account) Spend() Spend {
	a.mu.Lock()
	defer a.mu.Unlock()
	spend := a.spend
	spend.Unpriced = slices.Clone(spend.Unpriced)
	return spend
}

// Check returns why nothing more may be spent, if there is a reason.
func (a *Account) Check() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.check()
}

func (a *Account) check() error {
	a.accrue(time.Minute)
	err := hint.With(a.own.read(a.spend.USD, a.session != ""), "allow more with --budget")
	if err == nil && a.limits.Total != nil {
		err = a.limits.Total.Check()
	}
	if err != nil || a.limits.Monthly == 0 {
		return err
	}
	if a.unrecorded != nil {
		return a.unrecorded
	}
	if path := a.ledger.file(a.now()); path != a.cursor.path {
		a.cursor, a.month, a.monthly.warnedAt = cursor{path: path}, 0, 0
	}
	if err := a.cursor.read(func(e entry) { a.month = rounded(a.month + e.USD) }); err != nil {
		return err
	}
	return hint.With(a.monthly.read(a.month, a.session != ""), "allow more with `parallel-cc config set budget.monthlyLimit USD`")
}

// Bill is the running charge for one reply.
type Bill struct {
	account *Account
	tokens  Tokens
	dollars float64
}

// Open admits a request, unless Check fails.
func (a *Account) Open() (*Bill, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.check(); err != nil {
		return nil, err
	}
	a.spend.Requests++
	return &Bill{account: a}, nil
}

// Set charges for all that the reply has used so far. It goes to the ledger at
// once, so that other runs see it, and a kill loses little.
func (b *Bill) Set(usages ...Usage) {
	a := b.account
	a.mu.Lock()
	defer a.mu.Unlock()
	was := *b
	b.tokens, b.dollars = Tokens{}, 0
	for _, usage := range usages {
		b.tokens, b.dollars = b.tokens.plus(1, usage.Tokens), b.dollars+a.priceOf(usage.Model).of(usage)
	}
	if *b == was {
		return
	}
	charge := entry{Model: usages[0].Model, USD: b.dollars - was.dollars, Tokens: b.tokens.plus(-1, was.tokens)}
	a.spend.Tokens, a.spend.USD = a.spend.plus(1, charge.Tokens), rounded(a.spend.USD+charge.USD)
	if a.write(charge); a.limits.Total != nil {
		a.limits.Total.add(charge.USD)
	}
	_ = a.check() // for its warnings; the next request meets its error
}

func (a *Account) priceOf(model string) Price {
	const maxUnpriced = 20
	price, known := a.prices.find(model)
	if !known && !slices.Contains(a.spend.Unpriced, model) && len(a.spend.Unpriced) < maxUnpriced {
		if a.spend.Unpriced = append(a.spend.Unpriced, model); a.limits.Session > 0 || a.limits.Monthly > 0 {
			a.log.Warnf("the model %q is unknown to the price table of %s, so it is charged at the highest rate, %s in and %s out for a million tokens; set budget.prices to correct that",
				model, PricesDate, Dollars(price.Input), Dollars(price.Output))
		}
	}
	return price
}
