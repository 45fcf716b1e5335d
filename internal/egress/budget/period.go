package budget

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/hint"
)

// Period is a calendar day, week or month in UTC. Weeks start on Monday.
type Period string

// The periods that a report can cover.
const (
	Daily   Period = "daily"
	Weekly  Period = "weekly"
	Monthly Period = "monthly"
)

// ParsePeriod parses the name of a period, in any letter case.
func ParsePeriod(text string) (Period, error) {
	period := Period(strings.ToLower(text))
	if !slices.Contains([]Period{Daily, Weekly, Monthly}, period) {
		return "", hint.New(fmt.Sprintf("unknown period %q", text), "use one of: daily, weekly, monthly")
	}
	return period, nil
}

// Start returns the start of the period that contains now.
func (p Period) Start(now time.Time) time.Time {
	now = now.UTC()
	day := now.Day()
	switch p {
	case Weekly:
		daysSinceMonday := (int(now.Weekday()) + 6) % 7
		day -= daysSinceMonday
	case Monthly:
		day = 1
	case Daily:
	}
	return time.Date(now.Year(), now.Month(), day, 0, 0, 0, 0, time.UTC)
}
