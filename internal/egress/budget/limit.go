package budget

import (
	"fmt"

	"parallel-cc/internal/hint"
)

// Log receives warnings about spending.
type Log interface {
	Warnf(format string, args ...any)
}

// ExceededError means that a limit has been reached.
type ExceededError struct {
	// Name is the limit's name, such as "monthly budget".
	Name         string
	Limit, Spent float64
}

func (e *ExceededError) Error() string {
	return fmt.Sprintf("the %s of %s is used up (%s spent)", e.Name, Dollars(e.Limit), Dollars(e.Spent))
}

// limitMonitor compares spending with one limit, and warns once for each threshold.
type limitMonitor struct {
	name string
	// remedy tells the user how to raise the limit.
	remedy string
	// limit is zero if there is no limit.
	limit      float64
	thresholds []float64
	log        Log
	// warnedThreshold is the highest threshold that has had its warning.
	warnedThreshold float64
}

// check warns if spending has reached a new threshold, and fails if spending has reached the limit.
func (m *limitMonitor) check(spent float64) error {
	if m.limit == 0 {
		return nil
	}
	m.warn(spent)
	return m.checkSilently(spent)
}

// checkSilently fails if spending has reached the limit.
func (m *limitMonitor) checkSilently(spent float64) error {
	if m.limit != 0 && spent >= m.limit {
		return hint.With(&ExceededError{Name: m.name, Limit: m.limit, Spent: spent}, m.remedy)
	}
	return nil
}

func (m *limitMonitor) warn(spent float64) {
	reached := 0.0
	for _, threshold := range m.thresholds {
		if spent >= roundUSD(threshold*m.limit) {
			reached = max(reached, threshold)
		}
	}
	if reached <= m.warnedThreshold {
		return
	}
	m.warnedThreshold = reached
	m.log.Warnf("%.4g%% of the %s of %s is used (%s spent)",
		100*reached, m.name, Dollars(m.limit), Dollars(spent))
}

// monthlyMonitor follows what all sessions have spent in the current month.
type monthlyMonitor struct {
	limitMonitor
	reader ledgerReader
	// spent is the sum of the entries that reader has read.
	spent float64
}

// update reads the new entries in the current month's ledger file. A new month resets the sum and the warnings.
func (m *monthlyMonitor) update(path string) error {
	if path != m.reader.path {
		m.reader = ledgerReader{path: path}
		m.spent = 0
		m.warnedThreshold = 0
	}
	return m.reader.readNew(func(e entry) { m.spent = roundUSD(m.spent + e.USD) })
}
