package budget

import "slices"

// Tokens holds the token counts that are recorded and reported along with a cost.
type Tokens struct {
	Input        int64 `json:"inputTokens"`
	Output       int64 `json:"outputTokens"`
	CacheRead    int64 `json:"cacheReadTokens"`
	CacheWrite   int64 `json:"cacheWriteTokens"`
	CacheWrite1h int64 `json:"cacheWrite1hTokens"`
}

// Add returns the sum of two sets of counts.
func (t Tokens) Add(other Tokens) Tokens { return t.addMultiple(1, other) }

func (t Tokens) subtract(other Tokens) Tokens { return t.addMultiple(-1, other) }

func (t Tokens) addMultiple(factor int64, other Tokens) Tokens {
	return Tokens{
		Input:        t.Input + factor*other.Input,
		Output:       t.Output + factor*other.Output,
		CacheRead:    t.CacheRead + factor*other.CacheRead,
		CacheWrite:   t.CacheWrite + factor*other.CacheWrite,
		CacheWrite1h: t.CacheWrite1h + factor*other.CacheWrite1h,
	}
}

// Charge is what a request has cost so far.
type Charge struct {
	USD float64
	// Model and Tokens are recorded for information. They have no effect on any limit.
	Model  string
	Tokens Tokens
}

// Bill is the running charge for one request.
type Bill struct {
	account *Account
	total   Charge
}

// OpenBill counts a request and returns an empty bill for the request. It fails whenever Check fails.
func (a *Account) OpenBill() (*Bill, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.check(); err != nil {
		return nil, err
	}
	a.spend.Requests++
	return &Bill{account: a}, nil
}

// Set replaces the bill's total. The difference is written to the ledger at once,
// so that other runs see the cost and a killed run loses little of its record.
func (b *Bill) Set(total Charge) {
	account := b.account
	account.mu.Lock()
	defer account.mu.Unlock()
	if total.USD == b.total.USD && total.Tokens == b.total.Tokens {
		return
	}
	difference := entry{
		Model:  total.Model,
		USD:    total.USD - b.total.USD,
		Tokens: total.Tokens.subtract(b.total.Tokens),
	}
	b.total = total
	account.spend.Tokens = account.spend.Add(difference.Tokens)
	account.spend.USD = roundUSD(account.spend.USD + difference.USD)
	account.record(difference)
	if account.share != nil {
		account.share.add(difference.USD)
	}
	// This call is only for its warnings. The next OpenBill returns the error.
	_ = account.check()
}

// AddUnpriced lists a model in Spend.Unpriced. It reports false if the model is already listed or the list is full.
func (a *Account) AddUnpriced(model string) bool {
	const maxUnpriced = 20
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.spend.Unpriced) >= maxUnpriced || slices.Contains(a.spend.Unpriced, model) {
		return false
	}
	a.spend.Unpriced = append(a.spend.Unpriced, model)
	return true
}
