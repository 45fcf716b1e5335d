package session

import (
	"fmt"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// Use is what a command does to the session that it is given. The more harm a
// wrong match would do, the more of an id it needs: the name of a run that is
// gone, such as db, may well be the start of another run's id.
type Use int

// The uses.
const (
	Reading Use = iota
	Changing
	Destroying
)

func (u Use) minPrefix() int {
	switch u {
	case Destroying:
		return 8 // as much as `sandbox list` shows
	case Changing:
		return 4
	default:
		return 1
	}
}

// Match is the run or the batch that a word stands for.
type Match struct {
	// Run is nil for a batch whose own record is gone.
	Run *Record
	// Batch is set for a batch, and Tasks holds those of its tasks that are still recorded.
	Batch provider.ID
	Tasks []Record
}

// One returns the record for a command that cannot work on each task of a batch.
func (m Match) One() (Record, error) {
	switch {
	case m.Run != nil:
		return *m.Run, nil
	case len(m.Tasks) == 1:
		return m.Tasks[0], nil
	}
	name := batchName(m.Tasks[0])
	return Record{}, hint.New(fmt.Sprintf("%s is a batch of several tasks", name),
		fmt.Sprintf("name one of them, such as %s; `parallel-cc sandbox list --label batch=%s` shows them", m.Tasks[0].Name, m.Batch))
}

// Find is Resolve for a command that only reads one session.
func (s Store) Find(word string) (Record, error) {
	match, err := s.Resolve(word, Reading)
	if err != nil {
		return Record{}, err
	}
	return match.One()
}

// Resolve takes an id, the name of a run or of a batch, or the start of just one
// id, in that order. Of those that had one name, it takes the newest whose
// session remains, or else the newest.
func (s Store) Resolve(word string, use Use) (Match, error) {
	if word == "" {
		return Match{}, errNotFound()
	}
	id := provider.ID(strings.ToLower(word))
	if id.Validate() == nil && fsutil.IsDir(s.sessionDir(id)) {
		return s.matchOf(s.Read(id))
	}
	var records []Record
	for _, finished := range []bool{false, true} {
		var err error
		records, err = s.Records(finished)
		if err != nil {
			return Match{}, err
		}
		named := filter(records, func(r Record) bool { return strings.EqualFold(r.Name, word) || isTaskOf(r, word) })
		if len(named) > 0 {
			return s.matchName(word, named, use)
		}
	}
	return s.matchPrefix(word, records, use)
}

// errNotFound is in the words of the TypeScript parallel-cc.
func errNotFound() error { return hint.New("Session not found", "see `parallel-cc sandbox list`") }

func (s Store) matchName(word string, named []Record, use Use) (Match, error) {
	newest := named[0]
	inUse := s.Alive(newest.ID) || s.IsKept(newest.ID)
	elsewhere := slices.IndexFunc(named, func(r Record) bool { return r.Checkout != newest.Checkout })
	if use == Destroying && !inUse && elsewhere >= 0 {
		other := named[elsewhere]
		return Match{}, hint.New(
			fmt.Sprintf("%q is ambiguous: it names %s in %s, and %s in %s", word, newest.ID.Short(), newest.Checkout, other.ID.Short(), other.Checkout),
			"give the id; see `parallel-cc sandbox list`")
	}
	if strings.EqualFold(newest.Name, word) {
		return s.matchOf(newest)
	}
	return s.matchBatchOf(newest)
}

func (s Store) matchPrefix(word string, records []Record, use Use) (Match, error) {
	found := filter(records, func(r Record) bool { return strings.HasPrefix(string(r.ID), strings.ToLower(word)) })
	switch {
	case len(found) == 0:
		return Match{}, errNotFound()
	case len(word) < use.minPrefix():
		return Match{}, hint.New(
			fmt.Sprintf("nothing is named %q, and that is too short for an id: this command needs at least %d characters of one", word, use.minPrefix()),
			"see `parallel-cc sandbox list`")
	case len(found) > 1:
		return Match{}, hint.New(fmt.Sprintf("%q is ambiguous: %d sessions start with it", word, len(found)), "give more of the id")
	}
	return s.matchOf(found[0])
}

// matchOf adds the tasks to a batch's own record.
func (s Store) matchOf(record Record) (Match, error) {
	if record.Tasks == 0 {
		return Match{Run: &record}, nil
	}
	records, err := s.Records(true)
	tasks := filter(records, func(r Record) bool { return isTaskOf(r, string(record.ID)) || ranUnder(r, record) })
	return Match{Run: &record, Batch: record.ID, Tasks: tasks}, err
}

// matchBatchOf returns the batch that a task belongs to.
func (s Store) matchBatchOf(task Record) (Match, error) {
	records, err := s.Records(true)
	match := Match{Batch: provider.ID(task.label("batch"))}
	match.Tasks = filter(records, func(r Record) bool { return isTaskOf(r, string(match.Batch)) })
	if len(match.Tasks) == 0 { // it has just ended
		match.Tasks = []Record{task}
	}
	if i := slices.IndexFunc(records, func(r Record) bool { return ranUnder(task, r) }); i >= 0 {
		match.Run = &records[i]
	}
	return match, err
}

// ranUnder reports whether task was started by the batch with that record. The
// task's label cannot tell, since a resumed batch passes on the id of its first run.
func ranUnder(task, batch Record) bool {
	return batch.Tasks > 0 && task.PID == batch.PID && batchName(task) != "" &&
		(isTaskOf(task, batch.Name) || isTaskOf(task, batch.ID.Short()))
}

// isTaskOf reports whether a run is a task of the batch with that name or id.
func isTaskOf(r Record, batch string) bool {
	name := batchName(r)
	return name != "" && (strings.EqualFold(name, batch) || strings.EqualFold(r.label("batch"), batch))
}

// batchName returns NAME for a batch's task NAME-N, and "" for any other run.
func batchName(r Record) string {
	name, isTask := strings.CutSuffix(r.Name, "-"+r.label("task"))
	if !isTask || provider.ID(r.label("batch")).Validate() != nil {
		return ""
	}
	return name
}

// label returns the last value, since a batch adds its own after the user's.
func (r Record) label(key string) string {
	for _, label := range slices.Backward(r.Labels) {
		if label.Key == key {
			return label.Value
		}
	}
	return ""
}

func filter(records []Record, keep func(Record) bool) []Record {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return !keep(r) })
}
