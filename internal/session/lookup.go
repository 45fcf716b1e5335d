package session

import (
	"fmt"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Use says what a command will do to the session that it looks up. The more harm a wrong match would do, the more
// characters of an id the command needs, because the name of a run that is gone, such as "db", may well be the start
// of another run's id.
type Use int

// The uses, from the least harmful to the most.
const (
	Reading Use = iota
	Changing
	Destroying
)

func (u Use) minPrefix() int {
	switch u {
	case Destroying:
		return 8 // This is as much of an id as `sandbox list` shows.
	case Changing:
		return 4
	default:
		return 1
	}
}

// Match is the run or the batch that an argument refers to.
type Match struct {
	// Run is the record of the run or the batch. It is nil for a batch whose own record is gone.
	Run *Record
	// Batch is the id of the batch, if the argument refers to one.
	Batch provider.ID
	// Tasks holds those tasks of the batch that still have a record.
	Tasks []Record
}

// One returns the matching record, for a command that cannot work on each task of a batch.
func (m Match) One() (Record, error) {
	if m.Run != nil {
		return *m.Run, nil
	}
	if len(m.Tasks) == 1 {
		return m.Tasks[0], nil
	}
	return Record{}, m.BatchError()
}

// BatchError returns the error for a command that was given this batch, but works on only one of its tasks.
func (m Match) BatchError() error {
	if len(m.Tasks) == 0 {
		return hint.New(m.Batch.Short()+" is a batch, and none of its tasks has a sandbox, a log or pending changes",
			"the results of its finished tasks are in the batch's output directory")
	}
	// The tasks of a resumed batch are labelled with the id of its first run, which is not m.Batch.
	task := m.Tasks[0]
	return hint.New(batchName(task)+" is a batch, and this command works on one task at a time",
		fmt.Sprintf("name a task, such as %s; `parallel-cc sandbox list --label batch=%s` lists them",
			task.Name, lastLabel(task, BatchLabel)))
}

// EndedBatch returns the tasks of a batch that has ended, followed by the batch's own record if that remains. To remove
// such a batch, remove each of them. It reports false for a run, and for a running batch, which ends its own tasks.
func (x Index) EndedBatch(match Match) (members []Record, ok bool) {
	if match.Run == nil {
		return match.Tasks, true
	}
	if len(match.Tasks) == 0 || x.state.Session(match.Run.ID).Alive() {
		return nil, false
	}
	return append(slices.Clone(match.Tasks), *match.Run), true
}

// Find returns the one record that an argument refers to, for a command that only reads it.
func (x Index) Find(argument string) (Record, error) {
	match, err := x.Lookup(argument, Reading)
	if err != nil {
		return Record{}, err
	}
	return match.One()
}

// Lookup reads an argument as an id, as the name of a run or a batch, or as the start of exactly one id, in that
// order. If several runs had the name, it prefers those that have not finished, and then the newest.
func (x Index) Lookup(argument string, use Use) (Match, error) {
	if argument == "" {
		return Match{}, notFoundError()
	}
	id := provider.ID(strings.ToLower(argument))
	if id.Validate() == nil && fsutil.IsDir(x.state.Session(id).Path()) {
		return x.MatchRecord(x.read(id))
	}
	hasName := func(r Record) bool { return strings.EqualFold(r.Name, argument) || isTaskOf(r, argument) }
	unfinished, err := x.Records()
	if err != nil {
		return Match{}, err
	}
	if named := filter(unfinished, hasName); len(named) > 0 {
		return x.matchName(argument, named, use)
	}
	all, err := x.AllRecords()
	if err != nil {
		return Match{}, err
	}
	if named := filter(all, hasName); len(named) > 0 {
		return x.matchName(argument, named, use)
	}
	return x.matchPrefix(argument, all, use)
}

// notFoundError has the exact words of the TypeScript parallel-cc, which scripts may test for.
func notFoundError() error { return hint.New("Session not found", "see `parallel-cc sandbox list`") }

func (x Index) matchName(name string, named []Record, use Use) (Match, error) {
	newest := named[0]
	elsewhere := filter(named, func(r Record) bool { return r.Checkout != newest.Checkout })
	if use == Destroying && len(elsewhere) > 0 && !x.isInUse(newest.ID) {
		other := elsewhere[0]
		message := fmt.Sprintf("%q is ambiguous: it is the name of run %s in %s and of run %s in %s",
			name, newest.ID.Short(), newest.Checkout, other.ID.Short(), other.Checkout)
		return Match{}, hint.New(message, "use the ID instead of the name")
	}
	if strings.EqualFold(newest.Name, name) {
		return x.MatchRecord(newest)
	}
	return x.batchOf(newest)
}

func (x Index) matchPrefix(prefix string, records []Record, use Use) (Match, error) {
	found := filter(records, func(r Record) bool { return strings.HasPrefix(string(r.ID), strings.ToLower(prefix)) })
	switch {
	case len(found) == 0:
		return x.matchShortBatchID(prefix, records)
	case len(prefix) < use.minPrefix():
		message := fmt.Sprintf("no run is named %q, and this command needs at least %d characters of an ID",
			prefix, use.minPrefix())
		return Match{}, hint.New(message, "see `parallel-cc sandbox list`")
	case len(found) > 1:
		message := fmt.Sprintf("%q is ambiguous: %d IDs start with it", prefix, len(found))
		return Match{}, hint.New(message, "give more characters of the ID")
	}
	return x.MatchRecord(found[0])
}

// matchShortBatchID finds a batch by the short id that messages give, when only its tasks still have records.
func (x Index) matchShortBatchID(shortID string, records []Record) (Match, error) {
	for _, record := range records {
		id := provider.ID(lastLabel(record, BatchLabel))
		if batchName(record) != "" && strings.EqualFold(id.Short(), shortID) {
			return x.batchOf(record)
		}
	}
	return Match{}, notFoundError()
}

// MatchRecord returns the match for a record, which includes the tasks if the record is a batch's.
func (x Index) MatchRecord(record Record) (Match, error) {
	if !record.IsBatch() {
		return Match{Run: &record}, nil
	}
	all, err := x.AllRecords()
	tasks := filter(all, func(r Record) bool { return isTaskOf(r, string(record.ID)) || wasStartedBy(r, record) })
	return Match{Run: &record, Batch: record.ID, Tasks: tasks}, err
}

// batchOf returns the match for the batch that a task belongs to.
func (x Index) batchOf(task Record) (Match, error) {
	all, err := x.AllRecords()
	match := Match{Batch: provider.ID(lastLabel(task, BatchLabel))}
	match.Tasks = filter(all, func(r Record) bool { return isTaskOf(r, string(match.Batch)) })
	if len(match.Tasks) == 0 { // The task has just been removed.
		match.Tasks = []Record{task}
	}
	if i := slices.IndexFunc(all, func(r Record) bool { return wasStartedBy(task, r) }); i >= 0 {
		match.Run = &all[i]
	}
	return match, err
}

func filter(records []Record, keep func(Record) bool) []Record {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return !keep(r) })
}
