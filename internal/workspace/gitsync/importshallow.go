package gitsync

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// readShallow returns the entries of a git directory's file "shallow": the commits whose parents git does not look for.
func readShallow(gitDir string) []string { return strings.Fields(gitdir.ReadFile(gitDir, "shallow")) }

// importShallowBoundary records on the host where the history ends that `git fetch --depth` brought into the sandbox.
// It never records a commit whose parents exist, so a sandbox cannot cut off history that the host has.
func (o *objectImporter) importShallowBoundary(ctx context.Context, tips []string) error {
	existing := readShallow(o.repo.CommonDir)
	claimed := slices.DeleteFunc(readShallow(o.repo.PrivateDir()), func(oid string) bool {
		return !gitdir.IsOID(oid) || slices.Contains(existing, oid)
	})
	boundary, err := o.commitsWithMissingParents(ctx, claimed)
	if err != nil || len(boundary) == 0 {
		return err
	}
	setNeutralBoundary := func(added []string) error {
		return gitdir.WriteFile(o.neutral.dir, "shallow", joinLines(slices.Concat(existing, added)))
	}
	if err := setNeutralBoundary(boundary); err != nil {
		return err
	}

	// Only the commits that the imported work reaches are recorded, on the host and in the neutral repository alike.
	reached, err := o.neutral.RunWithInput(ctx, o.host.newRevisions(tips), "rev-list", "--stdin")
	if err != nil {
		return err
	}
	boundary = slices.DeleteFunc(boundary, func(oid string) bool { return !strings.Contains(reached, oid) })
	if len(boundary) == 0 {
		return nil
	}
	if err := setNeutralBoundary(boundary); err != nil {
		return err
	}
	return appendShallow(o.repo.CommonDir, boundary)
}

func (o *objectImporter) commitsWithMissingParents(ctx context.Context, commits []string) ([]string, error) {
	contents, err := o.neutral.readObjects(ctx, commits)
	if err != nil {
		return nil, err
	}
	var allParents []string
	for _, content := range contents {
		allParents = append(allParents, parseParents(content)...)
	}
	found, err := o.neutral.readObjects(ctx, allParents)
	if err != nil {
		return nil, err
	}
	isMissing := func(oid string) bool { return found[oid] == "" }
	var result []string
	for _, commit := range commits {
		if slices.ContainsFunc(parseParents(contents[commit]), isMissing) {
			result = append(result, commit)
		}
	}
	return result, nil
}

// parseParents returns the parents that the content of a commit object names.
func parseParents(commit string) []string {
	header, _, _ := strings.Cut(commit, "\n\n")
	var parents []string
	for line := range strings.SplitSeq(header, "\n") {
		if parent, ok := strings.CutPrefix(line, "parent "); ok && gitdir.IsOID(parent) {
			parents = append(parents, parent)
		}
	}
	return parents
}

// appendShallow adds commits to the host's file "shallow", under the lock that git uses.
func appendShallow(commonDir string, commits []string) error {
	file := filepath.Join(commonDir, "shallow")
	lock, err := createExclusive(file + ".lock")
	if err != nil {
		return fmt.Errorf("record a shallow fetch: %w", err)
	}
	_, writeErr := lock.WriteString(joinLines(slices.Concat(readShallow(commonDir), commits)))
	if err := errors.Join(writeErr, lock.Close()); err != nil {
		return errors.Join(err, os.Remove(lock.Name()))
	}
	return os.Rename(lock.Name(), file)
}
