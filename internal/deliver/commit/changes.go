package commit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync"
)

// entry is a file in a tree or an index. The zero value means that there is no file.
type entry struct{ mode, oid string }

// parseEntry converts a mode and an object id from git's raw diff format.
func parseEntry(mode, oid string) entry {
	if mode == "000000" {
		return entry{}
	}
	return entry{mode: mode, oid: oid}
}

func (e entry) exists() bool { return e.mode != "" }

func (e entry) isRegular() bool { return strings.HasPrefix(e.mode, "100") }

// hasContent reports whether the file exists and is not empty.
func (e entry) hasContent() bool { return e.exists() && !gitsync.IsEmptyBlob(e.oid) }

// needsHashing reports whether git has seen the file in the work tree, but has not read it.
func (e entry) needsHashing() bool { return e.exists() && isZeroID(e.oid) }

// isZeroID reports whether oid is the id that git prints where there is no object.
func isZeroID(oid string) bool { return strings.Trim(oid, "0") == "" }

// change says how one path differs from the base, which is the commit that the run started from.
type change struct{ base, current entry }

func (c change) isAddition() bool { return !c.base.exists() && c.current.exists() }

func (c change) isDeletion() bool { return c.base.exists() && !c.current.exists() }

// changes describes a tree by the paths in which it differs from the base.
type changes map[string]change

// paths returns the changed paths in sorted order.
func (c changes) paths() []string { return slices.Sorted(maps.Keys(c)) }

// set records a change. A path that equals the base is removed instead, so that equal trees have equal changes.
func (c changes) set(path string, to change) {
	if to.current == to.base {
		delete(c, path)
		return
	}
	c[path] = to
}

// entryOr returns the current entry of a changed path, or base if the path is unchanged.
func (c changes) entryOr(path string, base entry) entry {
	if found, isChanged := c[path]; isChanged {
		return found.current
	}
	return base
}

// diff runs the command diff-index or diff-tree, and parses its output.
func (g git) diff(ctx context.Context, command string, args ...string) (changes, error) {
	options := []string{command, "--raw", "-r", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty"}
	fields, err := g.list(ctx, slices.Concat(options, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	found := changes{}
	// Each record is ":OLDMODE NEWMODE OLDID NEWID STATUS", followed by the path.
	for record := range slices.Chunk(fields, 2) {
		words := strings.Fields(strings.TrimPrefix(record[0], ":"))
		if len(record) != 2 || len(words) != 5 {
			return nil, errors.New("git " + command + " printed unexpected output")
		}
		found.set(record[1], change{base: parseEntry(words[0], words[2]), current: parseEntry(words[1], words[3])})
	}
	return found, nil
}

// stage writes the current entries of updates to the index, without reading any file.
func (g git) stage(ctx context.Context, updates changes) error {
	var removals, additions []string
	for _, path := range updates.paths() {
		update := updates[path]
		if update.current.exists() {
			additions = append(additions, update.current.mode+" "+update.current.oid+"\t"+path)
		} else {
			// Mode 0 removes a path. Git only checks that the id has the right length.
			removals = append(removals, "0 "+update.base.oid+"\t"+path)
		}
	}
	return g.updateIndex(ctx, slices.Concat(removals, additions), "--index-info")
}

// updateIndex runs `git update-index` with the given items as its input. It does nothing if there are none.
func (g git) updateIndex(ctx context.Context, items []string, options ...string) error {
	if len(items) == 0 {
		return nil
	}
	args := slices.Concat([]string{"update-index", "-z"}, options)
	_, err := g.runWithInput(ctx, gitsync.JoinNUL(items), args...)
	return err
}
