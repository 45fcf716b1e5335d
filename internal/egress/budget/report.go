package budget

import (
	"slices"
	"time"
)

// Session is one session's row in a Report.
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
	// Sessions lists the sessions that were active in the period, newest first.
	// The cost of a session includes what the session spent before the period.
	Sessions []*Session
	// Damaged counts the ledger lines that could not be parsed.
	Damaged int
}

// Remaining returns what is left of a limit.
func (r Report) Remaining(limit float64) float64 { return roundUSD(max(0, limit-r.Spent)) }

// Report sums up the period that contains now. After an error, the report covers the entries that were read.
func (l Ledger) Report(period Period, now time.Time) (Report, error) {
	builder := reportBuilder{
		report:   Report{Start: period.Start(now)},
		sessions: map[string]*Session{},
		listed:   map[string]bool{},
	}
	for _, path := range l.recentFiles(now) {
		reader := ledgerReader{path: path}
		err := reader.readNew(builder.add)
		builder.report.Damaged += reader.damagedLines
		if err != nil {
			return builder.report, err
		}
	}
	slices.SortStableFunc(builder.report.Sessions, func(a, b *Session) int { return b.Created.Compare(a.Created) })
	return builder.report, nil
}

// CostOf returns what a session has cost in this month and the previous month.
// It leaves out any part of the ledger that cannot be read.
func (l Ledger) CostOf(session string, now time.Time) float64 {
	cost := 0.0
	for _, path := range l.recentFiles(now) {
		reader := ledgerReader{path: path}
		_ = reader.readNew(func(e entry) {
			if e.Session == session {
				cost = roundUSD(cost + e.USD)
			}
		})
	}
	return cost
}

// recentFiles returns the files of the previous month and this month.
// A week or a session may have begun in the previous month.
func (l Ledger) recentFiles(now time.Time) []string {
	thisMonth := Monthly.Start(now)
	return []string{l.file(thisMonth.AddDate(0, -1, 0)), l.file(thisMonth)}
}

// reportBuilder collects ledger entries into a Report.
type reportBuilder struct {
	report Report
	// sessions holds every session that has been seen, by ID.
	sessions map[string]*Session
	// listed holds the IDs of the sessions in report.Sessions.
	listed map[string]bool
}

func (b *reportBuilder) add(e entry) {
	session := b.sessions[e.Session]
	if session == nil {
		session = &Session{ID: e.Session, Sandbox: e.Sandbox, Limit: e.Limit, Status: Running, Created: e.At}
		b.sessions[e.Session] = session
	}
	session.Cost = roundUSD(session.Cost + e.USD)
	if e.Status != "" {
		session.Status = e.Status
	}
	if e.At.Before(b.report.Start) {
		return
	}
	b.report.Spent = roundUSD(b.report.Spent + e.USD)
	if !b.listed[session.ID] {
		b.listed[session.ID] = true
		b.report.Sessions = append(b.report.Sessions, session)
	}
}
