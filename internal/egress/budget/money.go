// Package budget records what sessions spend, and enforces spending limits. All amounts are in US dollars.
// Callers work out what a model request costs.
package budget

import (
	"fmt"
	"math"
	"strings"
)

// Dollars formats an amount of US dollars. An amount below one dollar gets up to four decimals,
// so that a small cost does not look like zero.
func Dollars(amount float64) string {
	if amount < 1 {
		text := fmt.Sprintf("$%.4f", amount)
		return strings.TrimSuffix(strings.TrimSuffix(text, "0"), "0")
	}
	return fmt.Sprintf("$%.2f", amount)
}

// roundUSD removes the floating-point error that adding amounts leaves.
func roundUSD(amount float64) float64 { return math.Round(amount*1e9) / 1e9 }
