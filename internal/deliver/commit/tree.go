package commit

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync"
)

// entry is a file in a tree or an index. The zero entry is no file.
type entry struct{ mode, oid string }

func (e entry) exists() bool    { return e.mode != "" }
func (e entry) isRegular() bool { return strings.HasPrefix(e.mode, "100") }

// isHashed is false of a file that git has seen in the work tree, but not read.
func (e entry) isHashed() bool { return strings.Trim(e.oid, "0") != "" }

// change is how one path differs from the commit that the run started from.
type change struct{ base, now entry }

// changes describes a tree by its difference from that commit.
type changes map[string]change

func (c changes) paths() []string { return slices.Sorted(maps.Keys(c)) }

// set drops a change that is none, so that equal trees have equal changes.
func (c changes) set(path string, to change) {
	if to.now == to.base {
		delete(c, path)
		return
	}
	c[path] = to
}

// diff runs diff-index or diff-tree.
func (g git) diff(ctx context.Context, command string, args ...string) (changes, error) {
	options := []string{command, "--raw", "-r", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=dirty"}
	fields, err := g.list(ctx, slices.Concat(options, args, []string{"--"})...)
	if err != nil {
		return nil, err
	}
	found := changes{}
	for record := range slices.Chunk(fields, 2) {
		words := strings.Fields(strings.TrimPrefix(record[0], ":"))
		if len(record) != 2 || len(words) != 5 {
			return nil, errors.New("git " + command + " printed something unexpected")
		}
		found.set(record[1], change{base: newEntry(words[0], words[2]), now: newEntry(words[1], words[3])})
	}
	return found, nil
}

func newEntry(mode, oid string) entry {
	if mode == "000000" {
		return entry{}
	}
	return entry{mode: mode, oid: oid}
}

// stage gives paths of the index their new entries. It reads no file.
func (g git) stage(ctx context.Context, updates changes) error {
	var removals, additions []string
	for _, path := range updates.paths() {
		update := updates[path]
		if update.now.exists() {
			additions = append(additions, update.now.mode+" "+update.now.oid+"\t"+path)
		} else {
			removals = append(removals, "0 "+update.base.oid+"\t"+path) // any id of the right length will do
		}
	}
	return g.updateIndex(ctx, slices.Concat(removals, additions), "--index-info")
}

// updateIndex runs update-index on NUL-separated input, if there is any.
func (g git) updateIndex(ctx context.Context, items []string, options ...string) error {
	if len(items) == 0 {
		return nil
	}
	_, err := g.feed(ctx, gitsync.JoinNUL(items), slices.Concat([]string{"update-index", "-z"}, options)...)
	return err
}
