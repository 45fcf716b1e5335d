package pricing

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"parallel-cc/internal/hint"
)

// Price holds the rates of one model, in US dollars for a million tokens.
type Price struct {
	Model                    string
	Input, Output, CacheRead float64
	// CacheWrite and CacheWrite1h default to 1.25 and 2 times Input if they are zero.
	CacheWrite, CacheWrite1h float64
	// Fast multiplies the cost of a response in fast mode. It defaults to 2 if it is zero.
	Fast float64
	// LongPrompt multiplies the cost of a response to a long prompt. It defaults to 1 if it is zero.
	LongPrompt float64
}

func (p Price) withDefaults() Price {
	p.CacheWrite = cmp.Or(p.CacheWrite, 1.25*p.Input)
	p.CacheWrite1h = cmp.Or(p.CacheWrite1h, 2*p.Input)
	p.Fast = cmp.Or(p.Fast, 2)
	p.LongPrompt = cmp.Or(p.LongPrompt, 1)
	return p
}

// Parse parses MODEL=input:N,output:N, optionally followed by cacheRead, cacheWrite, cacheWrite1h and fast.
func Parse(text string) (Price, error) {
	const remedy = "give US dollars per million tokens, " +
		"as in my-model=input:3,output:15,cacheRead:0.3,cacheWrite:3.75,cacheWrite1h:6"
	const unset = -1
	model, rates, _ := strings.Cut(text, "=")
	price := Price{Model: strings.ToLower(strings.TrimSpace(model)), Input: unset, Output: unset, CacheRead: unset}
	for rate := range strings.SplitSeq(rates, ",") {
		name, amountText, _ := strings.Cut(rate, ":")
		field := price.fieldByName(name)
		amount, ok := parseAmount(amountText)
		if field == nil || !ok {
			return Price{}, hint.New(fmt.Sprintf("invalid price %q", text), remedy)
		}
		*field = amount
	}
	if price.Model == "" || price.Input == unset || price.Output == unset {
		return Price{}, hint.New(fmt.Sprintf("%q needs a model, an input price and an output price", text), remedy)
	}
	if price.CacheRead == unset {
		price.CacheRead = price.Input / 10
	}
	return price, nil
}

// fieldByName returns the rate with a name, or nil. It ignores letter case, hyphens, underscores and spaces.
func (p *Price) fieldByName(name string) *float64 {
	switch strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.ToLower(name)) {
	case "input":
		return &p.Input
	case "output":
		return &p.Output
	case "cacheread":
		return &p.CacheRead
	case "cachewrite":
		return &p.CacheWrite
	case "cachewrite1h":
		return &p.CacheWrite1h
	case "fast":
		return &p.Fast
	}
	return nil
}

func parseAmount(text string) (float64, bool) {
	const maxAmount = 1e9
	amount, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(amount) || amount < 0 || amount > maxAmount {
		return 0, false
	}
	return amount, true
}
