package gitsync

import (
	"context"
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// IsBranchName reports whether `git branch` would accept name.
func IsBranchName(name string) bool {
	// A branch is stored as a file, whose name must leave room for the suffix ".lock".
	const maxLength = 200
	if !gitdir.IsRefName(gitdir.BranchPrefix+name) || len(name) > maxLength {
		return false
	}
	return name != "HEAD" && name != "@" && !strings.HasPrefix(name, "-")
}

// HasBranch reports whether the host has a branch. It fails if this checkout could not be switched to a branch of that
// name.
func (r *Repo) HasBranch(ctx context.Context, name string) (bool, error) {
	host, err := r.readHostState(ctx)
	if err != nil {
		return false, err
	}
	ref := gitdir.BranchPrefix + name
	if workTree := host.checkedOutIn[ref]; workTree != "" {
		return true, hint.New(name+" is checked out in "+workTree,
			"run the command in that worktree, or choose another branch name")
	}
	for other := range host.Refs {
		if strings.HasPrefix(other, ref+"/") || strings.HasPrefix(ref, other+"/") {
			problem := fmt.Sprintf("the branch name %s conflicts with the existing branch %s",
				name, gitdir.ShortName(other))
			return false, hint.New(problem, "choose another name")
		}
	}
	return host.Refs[ref] != "", nil
}
