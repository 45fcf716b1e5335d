package broker

import (
	"slices"

	"parallel-cc/internal/egress/broker/pricing"
	"parallel-cc/internal/egress/budget"
)

const (
	// longPromptTokens is the prompt size above which Price.LongPrompt applies.
	longPromptTokens = 100_000
	// webSearchUSD is the price of one web search.
	webSearchUSD = 0.01
	// usOnlyFactor multiplies the cost of inference that is restricted to the United States.
	usOnlyFactor = 1.1
)

// modelUsage is the billable work that one model did for one response.
type modelUsage struct {
	model       string
	tokens      budget.Tokens
	webSearches int64
	fast        bool
	usOnly      bool
}

// cost returns the cost of the work in US dollars.
func (u modelUsage) cost(price pricing.Price) float64 {
	tokens := u.tokens
	usd := (float64(tokens.Input)*price.Input +
		float64(tokens.Output)*price.Output +
		float64(tokens.CacheRead)*price.CacheRead +
		float64(tokens.CacheWrite)*price.CacheWrite +
		float64(tokens.CacheWrite1h)*price.CacheWrite1h) / 1e6
	if tokens.Input+tokens.CacheRead+tokens.CacheWrite+tokens.CacheWrite1h > longPromptTokens {
		usd *= price.LongPrompt
	}
	if u.fast {
		usd *= price.Fast
	}
	if u.usOnly {
		usd *= usOnlyFactor
	}
	return usd + float64(u.webSearches)*webSearchUSD
}

// pricer converts usage to money. It is safe for concurrent use.
type pricer struct {
	table   pricing.Table
	account *budget.Account
	log     Log
}

func newPricer(options ModelOptions, log Log) *pricer {
	table := slices.Concat(pricing.Builtin(), options.PriceOverrides)
	return &pricer{table: table, account: options.Account, log: log}
}

// total returns the charge for one response. The charge is recorded under the model that answered.
func (p *pricer) total(answer modelUsage, others []modelUsage) budget.Charge {
	charge := budget.Charge{Model: answer.model}
	for _, usage := range append([]modelUsage{answer}, others...) {
		charge.Tokens = charge.Tokens.Add(usage.tokens)
		charge.USD += usage.cost(p.priceOf(usage.model))
	}
	return charge
}

// priceOf returns the price of a model. It notes an unknown model in the account, and warns once if a limit is set.
func (p *pricer) priceOf(model string) pricing.Price {
	price, known := p.table.Find(model)
	if known {
		return price
	}
	isNew := p.account.AddUnpriced(model)
	if isNew && p.account.HasOwnLimit() {
		p.log.Warnf("the model %q is not in the price table (dated %s), so the budget counts it at the highest rate, "+
			"%s per million input tokens and %s per million output tokens; set its price in budget.prices",
			model, pricing.Date, budget.Dollars(price.Input), budget.Dollars(price.Output))
	}
	return price
}
