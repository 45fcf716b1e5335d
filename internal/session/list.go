package session

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
)

// IDs returns the ids of all sessions, whether or not their owners are alive.
func (x Index) IDs() ([]provider.ID, error) { return listIDs(x.path(), "") }

// Records returns the records of all sessions, newest first.
func (x Index) Records() ([]Record, error) {
	ids, err := x.IDs()
	if err != nil {
		return nil, err
	}
	return x.sorted(readEach(ids, x.read)), nil
}

// AllRecords is like Records, but includes the finished runs that still have a log or pending refs.
func (x Index) AllRecords() ([]Record, error) {
	history := x.state.History()
	// A record moves from the sessions to the history, so listing them in this order misses none.
	ids, err := x.IDs()
	if err != nil {
		return nil, err
	}
	finishedIDs, err := history.ids()
	if err != nil {
		return nil, err
	}
	records := slices.Concat(readEach(ids, x.read), readEach(finishedIDs, history.read))
	idsWithRefs, err := listIDs(pendingRefsDir(x.state), pendingRefsSuffix)
	if err != nil {
		return nil, err
	}
	for _, id := range idsWithRefs {
		if !slices.Contains(ids, id) && !slices.Contains(finishedIDs, id) {
			records = append(records, x.state.Session(id).PendingRefs().readRecord())
		}
	}
	return x.sorted(records), nil
}

func (x Index) read(id provider.ID) Record { return x.state.Session(id).ReadRecord() }

// sorted puts the newest record first. It drops the sessions that have no record because they are being created or
// removed right now. A kept sandbox without a record stays, so that the user can see and remove it.
func (x Index) sorted(records []Record) []Record {
	records = slices.DeleteFunc(records, func(r Record) bool {
		return errors.Is(r.LoadErr, fs.ErrNotExist) && !fsutil.Exists(x.state.Session(r.ID).file(keptName))
	})
	slices.SortFunc(records, func(a, b Record) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return records
}

// readEach reads records on all processors, because the history may hold thousands.
func readEach(ids []provider.ID, read func(provider.ID) Record) []Record {
	records := make([]Record, len(ids))
	workers := min(runtime.GOMAXPROCS(0), len(ids))
	var reading sync.WaitGroup
	for worker := range workers {
		reading.Go(func() {
			for i := worker; i < len(ids); i += workers {
				records[i] = read(ids[i])
			}
		})
	}
	reading.Wait()
	return records
}

// listIDs returns the ids in the names of a directory's entries that have the form ID + suffix.
func listIDs(dir, suffix string) ([]provider.ID, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var ids []provider.ID
	for _, entry := range entries {
		name, hasSuffix := strings.CutSuffix(entry.Name(), suffix)
		if hasSuffix && provider.ID(name).Validate() == nil {
			ids = append(ids, provider.ID(name))
		}
	}
	return ids, nil
}

// FinishedRecord returns a run's record in the history. A failure is reported in Record.LoadErr.
func (x Index) FinishedRecord(id provider.ID) Record { return x.state.History().read(id) }
