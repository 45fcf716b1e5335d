// Package pricing holds the prices of Claude models. It is separate from package broker
// so that the configuration can parse prices without importing the broker.
package pricing

import (
	"regexp"
	"slices"
	"strings"
)

// Date is the day on which the built-in prices were last checked.
const Date = "2026-12-25"

// Table is a list of prices. A later row for a model overrides an earlier row.
type Table []Price

// Builtin returns the list prices as of Date.
func Builtin() Table {
	var table Table
	add := func(models string, price Price) {
		for model := range strings.FieldsSeq(models) {
			price.Model = "claude-" + model
			table = append(table, price)
		}
	}
	add("fable-5-2 mythos-5-2", Price{Input: 8, Output: 40, CacheRead: 0.2})
	add("fable-5-1 mythos-5-1", Price{Input: 10, Output: 50, CacheRead: 0.25})
	add("fable-5 mythos-5", Price{Input: 10, Output: 50, CacheRead: 1})
	add("opus-5-6 opus-5-5", Price{Input: 4, Output: 20, CacheRead: 0.2})
	add("opus-5 opus-4-8 opus-4-5", Price{Input: 5, Output: 25, CacheRead: 0.5})
	add("opus-4-7 opus-4-6", Price{Input: 5, Output: 25, CacheRead: 0.5, Fast: 6})
	add("opus-4-1 opus-4-0 opus-4", Price{Input: 15, Output: 75, CacheRead: 1.5})
	add("sonnet-5-6 sonnet-5-5", Price{Input: 2, Output: 10, CacheRead: 0.1})
	add("sonnet-5", Price{Input: 2, Output: 10, CacheRead: 0.2})
	add("sonnet-4-6 sonnet-4-5 sonnet-4-0 sonnet-4 3-7-sonnet", Price{Input: 3, Output: 15, CacheRead: 0.3})
	add("haiku-5-5", Price{Input: 0.1, Output: 0.5, CacheRead: 0.01, LongPrompt: 5})
	add("haiku-4-5", Price{Input: 1, Output: 5, CacheRead: 0.1})
	add("3-5-haiku", Price{Input: 0.8, Output: 4, CacheRead: 0.08})
	return table
}

// Find returns the price of a model, and reports whether the table knows the model. A snapshot such as
// claude-haiku-4-5-20251001 falls back to the price of its model. An unknown model gets the highest of each rate.
func (t Table) Find(model string) (Price, bool) {
	model = strings.ToLower(model)
	if price, found := t.findExact(model); found {
		return price, true
	}
	snapshotSuffix := regexp.MustCompile(`(-20\d{6}|-latest)?(\[1m\])?$`)
	if price, found := t.findExact(snapshotSuffix.ReplaceAllString(model, "")); found {
		return price, true
	}
	return t.highestRates(), false
}

func (t Table) findExact(model string) (Price, bool) {
	for _, row := range slices.Backward(t) {
		if row.Model == model {
			return row.withDefaults(), true
		}
	}
	return Price{}, false
}

func (t Table) highestRates() Price {
	var highest Price
	for _, row := range t {
		row = row.withDefaults()
		highest.Input = max(highest.Input, row.Input)
		highest.Output = max(highest.Output, row.Output)
		highest.CacheRead = max(highest.CacheRead, row.CacheRead)
		highest.CacheWrite = max(highest.CacheWrite, row.CacheWrite)
		highest.CacheWrite1h = max(highest.CacheWrite1h, row.CacheWrite1h)
	}
	return highest.withDefaults()
}
