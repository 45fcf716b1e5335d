package budget

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/hint"
)

// Period is a span of the calendar in UTC. Weeks start on Monday.
type Period string

// The periods.
const (
	Daily   Period = "daily"
	Weekly  Period = "weekly"
	Monthly Period = "monthly"
)

// ParsePeriod takes any letter case.
func ParsePeriod(text string) (Period, error) {
	if period := Period(strings.ToLower(text)); slices.Contains([]Period{Daily, Weekly, Monthly}, period) {
		return period, nil
	}
	return "", hint.New(fmt.Sprintf("%q is not a period", text), "use one of: daily, weekly, monthly")
}

// Start returns the start of the period that holds now.
func (p Period) Start(now time.Time) time.Time {
	now = now.UTC()
	day := now.Day()
	switch p {
	case Weekly:
		day -= (int(now.Weekday()) + 6) % 7
	case Monthly:
		day = 1
	case Daily:
	}
	return time.Date(now.Year(), now.Month(), day, 0, 0, 0, 0, time.UTC)
}

// Session is one run's part of a Report.
type Session struct {
	ID, Sandbox string
	Limit, Cost float64
	// Status stays Running for a run that was killed.
	Status  Status
	Created time.Time
}

// Report is what was spent in a period.
type Report struct {
	Start time.Time
	Spent float64
	// Sessions are those that were active in it, newest first, with all that each cost.
	Sessions []*Session
	// Damaged counts the lines that could not be read.
	Damaged int
}

// Report reads the month before too, where a week or a session may have begun.
func (l Ledger) Report(period Period, now time.Time) (Report, error) {
	report := Report{Start: period.Start(now)}
	sessions, active := map[string]*Session{}, map[string]bool{}
	month := Monthly.Start(now)
	for _, c := range []*cursor{{path: l.file(month.AddDate(0, -1, 0))}, {path: l.file(month)}} {
		err := c.read(func(e entry) {
			s := sessions[e.Session]
			if s == nil {
				s = &Session{ID: e.Session, Sandbox: e.Sandbox, Limit: e.Limit, Status: Running, Created: e.At}
				sessions[e.Session] = s
			}
			if s.Cost = rounded(s.Cost + e.USD); e.Status != "" {
				s.Status = e.Status
			}
			if e.At.Before(report.Start) {
				return
			}
			if report.Spent = rounded(report.Spent + e.USD); !active[s.ID] {
				active[s.ID], report.Sessions = true, append(report.Sessions, s)
			}
		})
		if report.Damaged += c.damaged; err != nil {
			return report, err
		}
	}
	slices.SortStableFunc(report.Sessions, func(a, b *Session) int { return b.Created.Compare(a.Created) })
	return report, nil
}

// Remaining is what is left of a limit.
func (r Report) Remaining(limit float64) float64 { return rounded(max(0, limit-r.Spent)) }

// CostOf returns what a session of this month or the last has cost, as far as the ledger can be read.
func (l Ledger) CostOf(session string, now time.Time) (dollars float64) {
	for _, month := range []time.Time{Monthly.Start(now).AddDate(0, -1, 0), now} {
		_ = (&cursor{path: l.file(month)}).read(func(e entry) {
			if e.Session == session {
				dollars = rounded(dollars + e.USD)
			}
		})
	}
	return dollars
}
