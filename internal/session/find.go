package session

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// CheckName refuses a name that would not be one word in a shell, or before the colon of ID:PATH.
func CheckName(name string) error {
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$`).MatchString(name) || provider.ID(strings.ToLower(name)).Validate() == nil {
		return hint.New(fmt.Sprintf("--name: %.100q is not a name for a sandbox", name), "use up to 63 letters, digits and _.-, the first a letter or a digit")
	}
	return nil
}

// Records returns the records of all sessions, newest first, and with finished, those of finished runs too.
func (s Store) Records(finished bool) ([]Record, error) {
	ids, err := s.List()
	sessions := len(ids)
	if finished && err == nil {
		var more []provider.ID
		more, err = listIDs(s.historyDir(), ".json")
		ids = append(ids, more...)
	}
	records, workers := make([]Record, len(ids)), runtime.GOMAXPROCS(0)
	var reading sync.WaitGroup
	for first := range workers {
		reading.Go(func() {
			for i := first; i < len(ids); i += workers {
				if i < sessions {
					records[i] = s.Read(ids[i])
				} else {
					records[i] = s.readFinished(ids[i])
				}
			}
		})
	}
	reading.Wait()
	if finished && err == nil {
		var parked []Record
		parked, err = s.parkedOnlyRecords(ids)
		records = append(records, parked...)
	}
	// With no record, a session is being made or removed.
	records = slices.DeleteFunc(records, func(r Record) bool { return errors.Is(r.Damage, fs.ErrNotExist) && !fsutil.Exists(s.keptFile(r.ID)) })
	slices.SortFunc(records, func(a, b Record) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return records, err
}

// parkedOnlyRecords returns those of the runs that have parked refs, and are not among known.
func (s Store) parkedOnlyRecords(known []provider.ID) ([]Record, error) {
	ids, err := listIDs(s.parkedDir(), parkedSuffix)
	var records []Record
	for _, id := range ids {
		if !slices.Contains(known, id) {
			records = append(records, s.readParkedOnly(id))
		}
	}
	return records, err
}

// checkNameIsFree lets a name go once its run has ended and is not kept.
func (s Store) checkNameIsFree(name string) error {
	records, err := s.Records(false)
	for _, r := range records {
		if strings.EqualFold(r.Name, name) && (s.Alive(r.ID) || s.IsKept(r.ID)) {
			return hint.New(fmt.Sprintf("the name %s is in use by the sandbox %s", name, r.ID.Short()), "choose another, or end that one with `parallel-cc sandbox kill "+r.Name+"`")
		}
	}
	return err
}
