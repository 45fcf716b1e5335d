package workspace

import (
	"context"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// GitUserFiles returns the files of git's configuration for the sandbox user's home directory.
func (p *Provisioner) GitUserFiles(ctx context.Context) gitdir.Files {
	var top *gitsync.Repo
	if len(p.record.Repos) > 0 {
		top = p.record.Repos[0]
	}
	return gitsync.UserFiles(ctx, p.record.Checkout, top, p.inspection.options.GitIdentity)
}

// SSHHosts returns the hosts that git in the checkout would reach with ssh. They may be aliases.
func (p *Provisioner) SSHHosts() []string {
	var hosts []string
	for _, repo := range p.record.Repos {
		hosts = sortedUnion(hosts, repo.SSHHosts())
	}
	return hosts
}

// TranslateGitPaths replaces the host's path of each file in which git hands a commit message to a hook. In a linked
// worktree or a submodule that path is absolute, and leads into a git directory that the sandbox does not have.
func (r *Record) TranslateGitPaths(texts []string) []string {
	texts = slices.Clone(texts)
	for i, repo := range r.Repos {
		for onHost, inSandbox := range repo.Private().MessagePaths(r.gitPaths(i).private) {
			for j, text := range texts {
				texts[j] = strings.ReplaceAll(text, onHost, inSandbox)
			}
		}
	}
	return texts
}
