// Package budget prices the model's replies, keeps the ledger of what was
// spent, and says when a limit is reached.
package budget

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/hint"
)

// PricesDate is when the built-in prices were checked.
const PricesDate = "2026-12-25"

// Price is what one model costs, in US dollars for a million tokens.
type Price struct {
	Model                    string
	Input, Output, CacheRead float64
	// CacheWrite and CacheWrite1h are zero for the usual 1.25 and 2 times Input.
	CacheWrite, CacheWrite1h float64
	// Fast is the factor for a reply in fast mode, and zero for the usual 2.
	Fast float64
	// Long is the factor for a prompt of over longPrompt tokens, or zero.
	Long float64
}

const (
	longPrompt     = 100_000
	webSearchPrice = 0.01
	usOnlyFactor   = 1.1
)

// Prices is a table, in which a later row for a model overrides an earlier one.
type Prices []Price

// ListPrices returns the built-in table.
func ListPrices() Prices {
	var table Prices
	add := func(models string, price Price) {
		for model := range strings.FieldsSeq(models) {
			price.Model = "claude-" + model
			table = append(table, price)
		}
	}
	add("fable-5-2", Price{Input: 8, Output: 40, CacheRead: 0.2})
	add("fable-5-1 mythos-5-1", Price{Input: 10, Output: 50, CacheRead: 0.25})
	add("fable-5 mythos-5", Price{Input: 10, Output: 50, CacheRead: 1})
	add("opus-5-6 opus-5-5", Price{Input: 4, Output: 20, CacheRead: 0.2})
	add("opus-5 opus-4-8 opus-4-5", Price{Input: 5, Output: 25, CacheRead: 0.5})
	add("opus-4-7 opus-4-6", Price{Input: 5, Output: 25, CacheRead: 0.5, Fast: 6})
	add("opus-4-1 opus-4-0 opus-4", Price{Input: 15, Output: 75, CacheRead: 1.5})
	add("sonnet-5-6 sonnet-5-5", Price{Input: 2, Output: 10, CacheRead: 0.1})
	add("sonnet-5", Price{Input: 2, Output: 10, CacheRead: 0.2})
	add("sonnet-4-6 sonnet-4-5 sonnet-4-0 sonnet-4 3-7-sonnet", Price{Input: 3, Output: 15, CacheRead: 0.3})
	add("haiku-5-5", Price{Input: 0.1, Output: 0.5, CacheRead: 0.01, Long: 5})
	add("haiku-4-5", Price{Input: 1, Output: 5, CacheRead: 0.1})
	add("3-5-haiku", Price{Input: 0.8, Output: 4, CacheRead: 0.08})
	return table
}

// ParsePrice reads MODEL=input:N,output:N, with any of cacheRead, cacheWrite,
// cacheWrite1h and fast after them.
func ParsePrice(text string) (Price, error) {
	const remedy = "write US dollars for a million tokens, as in my-model=input:3,output:15,cacheRead:0.3,cacheWrite:3.75,cacheWrite1h:6"
	model, rates, _ := strings.Cut(text, "=")
	price := Price{Model: strings.ToLower(strings.TrimSpace(model)), Input: -1, Output: -1, CacheRead: -1}
	fields := map[string]*float64{
		"input": &price.Input, "output": &price.Output, "cacheread": &price.CacheRead,
		"cachewrite": &price.CacheWrite, "cachewrite1h": &price.CacheWrite1h, "fast": &price.Fast,
	}
	for rate := range strings.SplitSeq(rates, ",") {
		name, amount, _ := strings.Cut(rate, ":")
		field := fields[strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name))]
		dollars, err := strconv.ParseFloat(strings.TrimSpace(amount), 64)
		if field == nil || err != nil || math.IsNaN(dollars) || dollars < 0 || dollars > 1e9 {
			return price, hint.New(fmt.Sprintf("%q is not a price", text), remedy)
		}
		*field = dollars
	}
	if price.Model == "" || price.Input < 0 || price.Output < 0 {
		return price, hint.New(fmt.Sprintf("%q lacks a model, or its input or output price", text), remedy)
	}
	if price.CacheRead < 0 {
		price.CacheRead = price.Input / 10
	}
	return price, nil
}

// find takes a snapshot, such as claude-haiku-4-5-20251001, for its model. An
// unknown model gets the highest of each rate.
func (table Prices) find(model string) (price Price, known bool) {
	model = strings.ToLower(model)
	for _, name := range []string{model, regexp.MustCompile(`(-20\d{6}|-latest)?(\[1m\])?$`).ReplaceAllString(model, "")} {
		for _, row := range slices.Backward(table) {
			if row.Model == name {
				return row.complete(), true
			}
		}
	}
	for _, row := range table {
		row = row.complete()
		price = Price{
			Input: max(price.Input, row.Input), Output: max(price.Output, row.Output), CacheRead: max(price.CacheRead, row.CacheRead),
			CacheWrite: max(price.CacheWrite, row.CacheWrite), CacheWrite1h: max(price.CacheWrite1h, row.CacheWrite1h),
		}
	}
	return price.complete(), false
}

func (p Price) complete() Price {
	p.CacheWrite, p.CacheWrite1h = cmp.Or(p.CacheWrite, 1.25*p.Input), cmp.Or(p.CacheWrite1h, 2*p.Input)
	p.Fast, p.Long = cmp.Or(p.Fast, 2), cmp.Or(p.Long, 1)
	return p
}

// Tokens counts by the rate that each is charged at.
type Tokens struct {
	Input        int64 `json:"inputTokens"`
	Output       int64 `json:"outputTokens"`
	CacheRead    int64 `json:"cacheReadTokens"`
	CacheWrite   int64 `json:"cacheWriteTokens"`
	CacheWrite1h int64 `json:"cacheWrite1hTokens"`
}

// plus returns t with n times other added.
func (t Tokens) plus(n int64, other Tokens) Tokens {
	return Tokens{
		t.Input + n*other.Input, t.Output + n*other.Output, t.CacheRead + n*other.CacheRead,
		t.CacheWrite + n*other.CacheWrite, t.CacheWrite1h + n*other.CacheWrite1h,
	}
}

// Usage is what one model did for one reply.
type Usage struct {
	Model string
	Tokens
	WebSearches  int64
	Fast, USOnly bool
}

func (p Price) of(u Usage) float64 {
	dollars := (float64(u.Input)*p.Input + float64(u.Output)*p.Output + float64(u.CacheRead)*p.CacheRead +
		float64(u.CacheWrite)*p.CacheWrite + float64(u.CacheWrite1h)*p.CacheWrite1h) / 1e6
	if u.Input+u.CacheRead+u.CacheWrite+u.CacheWrite1h > longPrompt {
		dollars *= p.Long
	}
	if u.Fast {
		dollars *= p.Fast
	}
	if u.USOnly {
		dollars *= usOnlyFactor
	}
	return dollars + float64(u.WebSearches)*webSearchPrice
}

// Dollars writes an amount with enough digits to tell it from nothing.
func Dollars(amount float64) string {
	if text := fmt.Sprintf("$%.4f", amount); amount < 1 {
		return strings.TrimSuffix(strings.TrimSuffix(text, "0"), "0")
	}
	return fmt.Sprintf("$%.2f", amount)
}

// rounded drops the noise that adding fractions leaves.
func rounded(dollars float64) float64 { return math.Round(dollars*1e9) / 1e9 }
