package gitsync

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// pendingPrefix starts every pending ref. The full name is refs/parallel-cc/LABEL/NAME.
const pendingPrefix = "refs/parallel-cc/"

// pendingStagedName is the name of the pending ref that holds what a sandbox had staged and not committed.
const pendingStagedName = "staged"

func pendingStashName(number int) string { return "stash-" + strconv.Itoa(number) }

func isPendingStagedRef(ref string) bool {
	_, name, _ := strings.Cut(strings.TrimPrefix(ref, pendingPrefix), "/")
	return name == pendingStagedName
}

// PendingRef describes a pending ref: work that an import kept below refs/parallel-cc/, for the user to take.
type PendingRef struct {
	// Repo is the path of the repository within the checkout.
	Repo string `json:"repo"`
	Ref  string `json:"ref"`
	// Reason says why the work was not imported.
	Reason string `json:"reason"`
	// Command is a command line with which the user can take the work.
	Command string `json:"command"`
}

// HoldsStagedChanges reports whether the ref keeps what the sandbox had staged and not committed.
func (p PendingRef) HoldsStagedChanges() bool { return isPendingStagedRef(p.Ref) }

// PendingRefSet is a set of pending refs in one repository. It can be used after the run's workspace is gone.
type PendingRefSet struct {
	Checkout, CommonDir string
	Names               []string
}

// Check returns the refs that still exist, and those among them that no ref of the user's reaches.
func (p PendingRefSet) Check(ctx context.Context) (existing, unmerged []string, err error) {
	git := newHostGit(p.Checkout, p.CommonDir)
	listing, err := git.Run(ctx, "for-each-ref", "--format=%(refname)", pendingPrefix)
	if err != nil {
		return nil, nil, err
	}
	for name := range strings.SplitSeq(listing, "\n") {
		if !slices.Contains(p.Names, name) {
			continue
		}
		existing = append(existing, name)
		unmergedCommit, err := git.Run(ctx,
			"rev-list", "--max-count=1", name, "--not", "--exclude="+pendingPrefix+"*", "--all", "--")
		if err != nil {
			return nil, nil, err
		}
		if unmergedCommit != "" {
			unmerged = append(unmerged, name)
		}
	}
	return existing, unmerged, nil
}

// Delete removes the refs.
func (p PendingRefSet) Delete(ctx context.Context) error {
	var commands []string
	for _, name := range p.Names {
		commands = append(commands, "delete "+name)
	}
	git := newHostGit(p.Checkout, p.CommonDir)
	_, err := git.RunWithInput(ctx, joinLines(commands), "update-ref", "--no-deref", "--stdin")
	return err
}
