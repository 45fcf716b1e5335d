package gitsync

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

const (
	rawGitlink = "160000"
	rawTree    = "040000"
	rawAbsent  = "000000"
)

// treeChange is what a commit has at a path, where it differs from all its parents.
type treeChange struct {
	path, mode, oid string
	parentModes     []string
}

// findTainted notes the tips whose new commits must not land unreviewed.
func (m *merger) findTainted(ctx context.Context, tips []string) error {
	if len(tips) == 0 {
		return nil
	}
	reason, _, err := m.objectionTo(ctx, tips...)
	if err != nil || reason == "" {
		return err
	}
	for _, tip := range tips {
		m.tainted[tip], m.addsWithheld[tip], err = m.objectionTo(ctx, tip)
		if err != nil {
			return err
		}
	}
	return nil
}

// objectionTo returns why the new commits below tips must not land, or "".
func (m *merger) objectionTo(ctx context.Context, tips ...string) (reason string, addsWithheld bool, err error) {
	changes, err := m.newChanges(ctx, tips)
	if err != nil {
		return "", false, err
	}
	for _, change := range changes {
		if change.mode != rawTree && change.mode != rawAbsent && m.coversWithheld(change.path) {
			return withheldReason(change.path), true, nil
		}
	}
	// With a new submodule in its index, the host's git would enter that
	// directory, and obey whatever repository the sandbox had left there.
	for _, change := range changes {
		if change.mode == rawGitlink && !slices.Contains(change.parentModes, rawGitlink) && !m.hadGitlink(change.path) {
			return fmt.Sprintf("it adds the nested repository %q, whose configuration your git would obey; look at that first", change.path), false, nil
		}
	}
	dir, err := m.changedGitDir(ctx, changes)
	if err != nil || dir == "" {
		return "", false, err
	}
	return gitDirReason(dir), false, nil
}

func withheldReason(name string) string {
	return fmt.Sprintf("it adds %q, where you have a file that the sandbox was not given, which git would then track or overwrite", name)
}

func gitDirReason(dir string) string {
	return fmt.Sprintf("it adds or changes %q, which git would take for a repository and whose configuration it would obey; look at that first", dir)
}

// coversWithheld reports whether tracking a path would track or replace a withheld file.
func (m *merger) coversWithheld(name string) bool {
	if m.Withheld == nil || !fsutil.IsPlainPath(name) {
		return false
	}
	if m.tracked == nil {
		m.tracked = map[string]bool{}
		for _, tracked := range m.Tracked(false) {
			m.tracked[tracked] = true
		}
	}
	if !m.tracked[name] && m.Withheld(name) {
		return true
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if !m.tracked[dir] && fsutil.IsRegular(m.Top()+"/"+dir) && m.Withheld(dir) {
			return true
		}
	}
	return false
}

// newChanges lists the changes to files and directories in the commits that the host's refs do not reach.
func (m *merger) newChanges(ctx context.Context, tips []string) ([]treeChange, error) {
	revisions := lines(tips) + m.known()
	raw := []string{"--stdin", "--raw", "-z", "-t", "--root", "--no-abbrev", "--no-renames", "--ignore-submodules=none"}
	listing, err := m.neutral.Feed(ctx, revisions, slices.Concat([]string{"log", "--format=", "-c"}, raw)...)
	if err == nil || !m.isPartial() {
		return parseChanges(listing), err
	}
	// A clone without trees cannot compare each commit with its parent. A commit whose
	// tree is absent holds nothing of the sandbox's, and the others are compared with the base.
	commits, err := m.commitsWithTrees(ctx, revisions)
	if err != nil {
		return nil, err
	}
	pairs := terminated(commits, " "+m.base.head.commit+"\n")
	listing, err = m.neutral.Feed(ctx, pairs, slices.Concat([]string{"diff-tree", "--no-commit-id"}, raw)...)
	return parseChanges(listing), err
}

func (m *merger) commitsWithTrees(ctx context.Context, revisions string) ([]string, error) {
	listing, err := m.neutral.Feed(ctx, revisions, "log", "--stdin", "--format=%T %H")
	if err != nil {
		return nil, err
	}
	listing, err = m.neutral.Feed(ctx, listing+"\n", "cat-file", "--batch-check=%(objecttype) %(rest)")
	var commits []string
	for line := range strings.Lines(listing) {
		if commit, ok := strings.CutPrefix(strings.TrimSpace(line), "tree "); ok {
			commits = append(commits, commit)
		}
	}
	return commits, err
}

// parseChanges reads git's raw format. Each change is ":OLD NEW OID OID STATUS"
// and a path, with a colon, a mode and an OID more for each further parent.
func parseChanges(listing string) []treeChange {
	var changes []treeChange
	for fields := SplitNUL(listing); len(fields) >= 2; fields = fields[1:] {
		header := strings.TrimLeft(fields[0], "\n")
		words := strings.Fields(strings.TrimLeft(header, ":"))
		parents := len(header) - len(strings.TrimLeft(header, ":"))
		if parents == 0 || len(words) <= 2*parents+1 {
			continue
		}
		fields = fields[1:]
		changes = append(changes, treeChange{path: fields[0], mode: words[parents], oid: words[2*parents+1], parentModes: words[:parents]})
	}
	return changes
}

// changedGitDir returns a changed directory that git would take for a repository.
// Projects commit such fixtures, so one that the host's HEAD has, at any path, does not count.
func (m *merger) changedGitDir(ctx context.Context, changes []treeChange) (string, error) {
	dirs := map[string]string{}
	var trees []string
	for _, change := range changes {
		if change.mode == rawTree && dirs[change.oid] == "" {
			dirs[change.oid] = change.path
			trees = append(trees, change.oid)
		}
	}
	contents, err := m.neutral.readObjects(ctx, trees)
	if err != nil {
		return "", err
	}
	trees = slices.DeleteFunc(trees, func(oid string) bool { return !isGitDirTree(contents[oid], m.HashSize) })
	if len(trees) == 0 {
		return "", nil
	}
	existing := ""
	if m.host.head.commit != "" {
		existing, err = m.neutral.Run(ctx, "ls-tree", "-r", "-d", "-z", m.host.head.commit)
		if err != nil {
			return "", err
		}
	}
	for _, oid := range trees {
		if !strings.Contains("\x00"+existing, "\x00"+rawTree+" tree "+oid+"\t") {
			return dirs[oid], nil
		}
	}
	return "", nil
}

// isGitDirTree reads a tree object, each entry of which is "MODE NAME", a NUL and a binary hash.
func isGitDirTree(tree string, hashSize int) bool {
	var parts fsutil.GitDirParts
	for {
		entry, rest, ok := strings.Cut(tree, "\x00")
		if !ok || len(rest) < hashSize {
			return parts.Complete()
		}
		_, name, _ := strings.Cut(entry, " ")
		parts |= fsutil.GitDirPart(name)
		tree = rest[hashSize:]
	}
}
