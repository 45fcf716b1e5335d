package gitsync

import (
	"context"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// These are modes as git prints them in a raw diff.
const (
	treeModeGitlink = "160000"
	treeModeDir     = "040000"
	treeModeAbsent  = "000000"
)

// treeChange is what a commit has at a path where it differs from all of its parents.
type treeChange struct {
	path, mode, oid string
	parentModes     []string
}

func (c treeChange) addsGitlink() bool {
	return c.mode == treeModeGitlink && !slices.Contains(c.parentModes, treeModeGitlink)
}

// diffWithParents lists the changes to files and directories in the commits that the revisions select.
func diffWithParents(ctx context.Context, git Git, revisions string) ([]treeChange, error) {
	return runRawDiff(ctx, git, revisions, "log", "--format=", "-c")
}

// diffWithBase is like diffWithParents, but compares each commit with base. It skips the commits whose tree is missing,
// which can hold nothing that the sandbox wrote.
func diffWithBase(ctx context.Context, git Git, revisions, base string) ([]treeChange, error) {
	treesAndCommits, err := git.RunWithInput(ctx, revisions, "log", "--stdin", "--format=%T %H")
	if err != nil {
		return nil, err
	}
	listing, err := git.RunWithInput(ctx, treesAndCommits+"\n", "cat-file", "--batch-check=%(objecttype) %(rest)")
	if err != nil {
		return nil, err
	}
	var pairs []string
	for line := range strings.Lines(listing) {
		if commit, hasTree := strings.CutPrefix(strings.TrimSpace(line), "tree "); hasTree {
			pairs = append(pairs, commit+" "+base)
		}
	}
	return runRawDiff(ctx, git, joinLines(pairs), "diff-tree", "--no-commit-id")
}

func runRawDiff(ctx context.Context, git Git, input string, command ...string) ([]treeChange, error) {
	options := []string{
		"--stdin", "--raw", "-z", "-t", "--root", "--no-abbrev", "--no-renames", "--ignore-submodules=none",
	}
	listing, err := git.RunWithInput(ctx, input, slices.Concat(command, options)...)
	if err != nil {
		return nil, err
	}
	return parseRawDiff(listing), nil
}

// parseRawDiff parses git's raw format. Each change is ":OLDMODE NEWMODE OLDID NEWID STATUS" followed by a path. For
// each further parent there is one more colon, old mode and old ID.
func parseRawDiff(listing string) []treeChange {
	var changes []treeChange
	fields := SplitNUL(listing)
	for len(fields) >= 2 {
		header := strings.TrimLeft(fields[0], "\n")
		withoutColons := strings.TrimLeft(header, ":")
		parents := len(header) - len(withoutColons)
		words := strings.Fields(withoutColons)
		if parents == 0 || len(words) <= 2*parents+1 {
			fields = fields[1:]
			continue
		}
		changes = append(changes, treeChange{
			path:        fields[1],
			mode:        words[parents],
			oid:         words[2*parents+1],
			parentModes: words[:parents],
		})
		fields = fields[2:]
	}
	return changes
}

// listSubtrees returns the object IDs of all directories in a commit, which may be "".
func listSubtrees(ctx context.Context, git Git, commit string) (map[string]bool, error) {
	if commit == "" {
		return nil, nil
	}
	listing, err := git.Run(ctx, "ls-tree", "-r", "-d", "-z", commit)
	if err != nil {
		return nil, err
	}
	trees := map[string]bool{}
	for _, line := range SplitNUL(listing) {
		if rest, isTree := strings.CutPrefix(line, treeModeDir+" tree "); isTree {
			oid, _, _ := strings.Cut(rest, "\t")
			trees[oid] = true
		}
	}
	return trees, nil
}

// isGitDirTree reports whether a tree object has the entries by which git recognizes a git directory. Each entry is
// "MODE NAME", a NUL and a binary object ID.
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
