package budget

import "fmt"

// ExceededError means that a limit has been reached.
type ExceededError struct {
	// Name says which.
	Name         string
	Limit, Spent float64
}

func (e *ExceededError) Error() string {
	return fmt.Sprintf("the %s of %s is used up: %s is spent", e.Name, Dollars(e.Limit), Dollars(e.Spent))
}

// gauge compares spending with one limit, and warns once of each threshold.
type gauge struct {
	name       string
	limit      float64
	thresholds []float64
	log        Log
	// warnedAt is the highest threshold told of.
	warnedAt float64
}

// read leaves it to the error to tell of a limit that was reached before anything had begun.
func (g *gauge) read(spent float64, begun bool) error {
	if g.limit == 0 {
		return nil
	}
	passed := 0.0
	for _, threshold := range g.thresholds {
		if spent >= rounded(threshold*g.limit) && (begun || spent < g.limit) {
			passed = max(passed, threshold)
		}
	}
	if passed > g.warnedAt {
		g.warnedAt = passed
		g.log.Warnf("%.4g%% of the %s of %s has been reached: %s is spent", 100*passed, g.name, Dollars(g.limit), Dollars(spent))
	}
	if spent >= g.limit {
		return &ExceededError{g.name, g.limit, spent}
	}
	return nil
}
