package gitsync

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/fsutil"
)

// With reftable, reflogs and refs such as CHERRY_PICK_HEAD are no files, and only git can read or write them.

func (r *Repo) usesReftable() bool { return fsutil.IsDir(filepath.Join(r.CommonDir, "reftable")) }

// isRootRef reports whether git keeps one of noteNames as a ref. MERGE_HEAD is always a file.
func isRootRef(note string) bool { return namesCommits(note) && note != "MERGE_HEAD" }

// readReftableJournal returns the newest entries of HEAD's reflog, oldest first.
func (r *Repo) readReftableJournal(ctx context.Context) []logEntry {
	// An unborn HEAD has none to show.
	listing, _ := r.host().Run(ctx, "log", "--walk-reflogs", "--no-show-signature", "--date=raw",
		"--max-count="+strconv.Itoa(journalLength), "--format=%H %H %gn <%ge> %gd%x09%gs", "HEAD", "--")
	selector := regexp.MustCompile(`> HEAD@\{(\d+ [+-]\d{4})\}\t`)
	return chainEntries(parseLog(selector.ReplaceAllString(listing, "> $1\t")))
}

// chainEntries puts entries that git has listed, newest first and without their origins, in the order of a reflog file.
func chainEntries(entries []logEntry) []logEntry {
	slices.Reverse(entries)
	for i := range entries {
		if i == 0 {
			entries[i].from = strings.Repeat("0", len(entries[i].to))
		} else {
			entries[i].from = entries[i-1].to
		}
	}
	return entries
}

// countReftableJournal returns the number of entries in HEAD's reflog, which is 0 while HEAD is unborn.
func (r *Repo) countReftableJournal(ctx context.Context) int64 {
	output, _ := r.host().Run(ctx, "rev-list", "--walk-reflogs", "--count", "HEAD", "--")
	count, _ := strconv.ParseInt(output, 10, 64)
	return count
}

// writeReftableJournal replaces the entries that were added since HEAD's reflog had some number of them.
func (m *merger) writeReftableJournal(ctx context.Context, steps []logEntry, before int64) error {
	g := m.Repo.host().With(m.committer()...)
	added := m.countReftableJournal(ctx) - before
	for i, step := range steps {
		_, err := g.Run(ctx, "reflog", "write", "--", "HEAD", step.from, step.to, step.message)
		if err != nil && i == 0 { // git has that command since 2.52; our summary then stays
			return nil
		}
		if err != nil {
			return err
		}
	}
	if m.host.head.commit == "" || before == 0 { // the count of older entries is unknown
		return nil
	}
	for range added {
		if _, err := g.Run(ctx, "reflog", "delete", fmt.Sprintf("HEAD@{%d}", len(steps))); err != nil {
			return err
		}
	}
	return nil
}

// lastSwitch returns the message of the newest change of branch among some steps, or "".
func lastSwitch(steps []logEntry) string {
	for _, step := range slices.Backward(steps) {
		if strings.HasPrefix(step.message, "checkout: moving from ") {
			return step.message
		}
	}
	return ""
}
