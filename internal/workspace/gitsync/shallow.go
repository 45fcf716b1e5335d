package gitsync

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// importShallow records on the host where the history of a `git fetch --depth`
// inside ends. A commit whose parents exist is never recorded, so the sandbox
// cannot cut off history that the host has.
func (m *merger) importShallow(ctx context.Context, tips []string) error {
	existing := strings.Fields(readIn(m.CommonDir, "shallow"))
	claimed := slices.DeleteFunc(strings.Fields(readIn(m.Private(), "shallow")), func(oid string) bool {
		return !isOID(oid) || slices.Contains(existing, oid)
	})
	ends, err := m.withMissingParents(ctx, claimed)
	if err != nil || len(ends) == 0 {
		return err
	}
	if err := put(m.neutral.dir, "shallow", lines(slices.Concat(existing, ends))); err != nil {
		return err
	}
	reached, err := m.neutral.Feed(ctx, lines(tips)+m.known(), "rev-list", "--stdin")
	if err != nil {
		return err
	}
	ends = slices.DeleteFunc(ends, func(oid string) bool { return !strings.Contains(reached, oid) })
	if len(ends) == 0 {
		return nil
	}
	// The rest stay unknown to the neutral repository, as they do to the host.
	if err := put(m.neutral.dir, "shallow", lines(slices.Concat(existing, ends))); err != nil {
		return err
	}
	return m.appendShallow(ends)
}

func (m *merger) withMissingParents(ctx context.Context, commits []string) ([]string, error) {
	contents, err := m.neutral.readObjects(ctx, commits)
	if err != nil || len(contents) == 0 {
		return nil, err
	}
	parents := map[string][]string{}
	var all []string
	for oid, content := range contents {
		header, _, _ := strings.Cut(content, "\n\n")
		for line := range strings.SplitSeq(header, "\n") {
			if parent, ok := strings.CutPrefix(line, "parent "); ok && isOID(parent) {
				parents[oid] = append(parents[oid], parent)
				all = append(all, parent)
			}
		}
	}
	found, err := m.neutral.readObjects(ctx, all)
	isMissing := func(oid string) bool { return found[oid] == "" }
	return slices.DeleteFunc(commits, func(oid string) bool { return !slices.ContainsFunc(parents[oid], isMissing) }), err
}

// appendShallow changes the host's file under git's own lock.
func (r *Repo) appendShallow(commits []string) error {
	file := filepath.Join(r.CommonDir, "shallow")
	lock, err := os.OpenFile(file+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("record a shallow fetch: %w", err)
	}
	_, err = lock.WriteString(lines(slices.Concat(strings.Fields(readIn(r.CommonDir, "shallow")), commits)))
	if err := errors.Join(err, lock.Close()); err != nil {
		return errors.Join(err, os.Remove(lock.Name()))
	}
	return os.Rename(lock.Name(), file)
}
