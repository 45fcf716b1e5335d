package audit

import (
	"context"

	"parallel-cc/internal/workspace"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/risk"
)

// ListFiles describes the collected changes of a copy.
func ListFiles(ctx context.Context, work *workspace.Record, pending workspace.Pending) (*Files, error) {
	inventory, err := pending.Inventory(ctx)
	if err != nil {
		return nil, err
	}
	files := &Files{
		Created: NewFileList(inventory.Created, maxFileEntries, work.IsDependencyDir),
		Changed: NewFileList(inventory.Changed, maxFileEntries, work.IsDependencyDir),
		Deleted: NewFileList(inventory.Deleted, maxFileEntries, work.IsDependencyDir),
		Risky:   GroupRisky(inventory.Risky),
		Git:     DescribeGit(inventory.Git),
	}
	files.Git.OnlyInGit = NewFileList(inventory.OnlyInGit, maxOtherEntries, noBulk)
	files.Git.Dropped = NewFileList(inventory.GitControl, maxOtherEntries, noBulk)
	markIgnored(ctx, pending, files.Created, files.Changed, files.Deleted)
	return files, context.Cause(ctx) // A cancelled git may have left parts out.
}

func markIgnored(ctx context.Context, pending workspace.Pending, lists ...FileList) {
	var names []string
	for _, list := range lists {
		for _, entry := range list.Entries {
			names = append(names, entry.Path)
		}
	}
	ignored := pending.Ignored(ctx, names)
	for _, list := range lists {
		for i, entry := range list.Entries {
			list.Entries[i].Ignored = ignored[entry.Path]
		}
	}
}

// GroupRisky gives each kind a list of its own, so that a flood of one kind cannot crowd out another.
func GroupRisky(risky workspace.RiskyFiles) []RiskyGroup {
	groups := []RiskyGroup{}
	for _, kind := range risk.Kinds() {
		// Nobody reviews installed packages file by file, so it is enough to know roughly where they are.
		isBulk := func(string) bool { return kind == risk.Dependency }
		if names := risky[kind]; len(names) > 0 {
			groups = append(groups, RiskyGroup{Kind: kind, FileList: NewFileList(names, maxOtherEntries, isBulk)})
		}
	}
	return groups
}

// DescribeGit bounds the description of a sandbox's pending git work.
func DescribeGit(changes workspace.GitChanges) Git {
	git := Git{
		TotalCommits: len(changes.Commits),
		Commits:      []gitsync.Commit{},
		Refs:         NewFileList(changes.Refs, maxOtherEntries, noBulk),
		Staged:       NewFileList(changes.Staged, maxOtherEntries, noBulk),
	}
	for _, commit := range changes.Commits[:min(len(changes.Commits), maxOtherEntries)] {
		commit.Subject = Abbreviate(commit.Subject, maxPathLength)
		git.Commits = append(git.Commits, commit)
	}
	if changes.Err != nil {
		git.Error = Abbreviate(changes.Err.Error(), maxPathLength)
	}
	return git
}

// ListSecrets describes the secret files of a checkout that has just been copied. mounted holds the resolved sources of
// the user's mounts.
func ListSecrets(ctx context.Context, work *workspace.Record, mounted []string) (*Secrets, error) {
	withheld, readable, err := workspace.SecretFiles(ctx, work, mounted)
	if err != nil {
		return nil, err
	}
	return &Secrets{
		Withheld: NewFileList(withheld, maxOtherEntries, noBulk),
		Readable: NewFileList(readable, maxOtherEntries, noBulk),
	}, nil
}
