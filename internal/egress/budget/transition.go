package budget

import "parallel-cc/internal/egress/broker/pricing"

// This file keeps callers compiling until they use package pricing and NewSessionAccount.

// PricesDate forwards to pricing.Date.
const PricesDate = pricing.Date

// Price forwards to pricing.Price.
type Price = pricing.Price

// Prices forwards to pricing.Table.
type Prices = pricing.Table

// ListPrices forwards to pricing.Builtin.
func ListPrices() Prices { return pricing.Builtin() }

// ParsePrice forwards to pricing.Parse.
func ParsePrice(text string) (Price, error) { return pricing.Parse(text) }

// transitionFields is embedded in Account, and carries prices from NewAccount to the broker.
type transitionFields struct{ prices Prices }

// TransitionPrices returns the prices that were given to NewAccount.
func (f transitionFields) TransitionPrices() Prices { return f.prices }

// NewAccount forwards to NewSessionAccount. The prices belong in broker.ModelOptions.PriceOverrides.
func NewAccount(ledger Ledger, limits Limits, prices Prices, log Log) *Account {
	account := NewSessionAccount(ledger, limits, log)
	account.prices = prices
	return account
}
