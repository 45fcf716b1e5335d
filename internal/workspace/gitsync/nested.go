package gitsync

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// The branches that a bundle gets for commits that are on no branch. A clone takes only branches and tags.
const (
	bundleBranchPrefix = "refs/heads/sandbox-"
	bundleHeadBranch   = bundleBranchPrefix + "head"
)

// Nested is a repository that a sandbox created in the workspace. Like a private directory, it is untrusted, and git
// never runs in it.
type Nested struct {
	dir   string
	state *gitdir.State
	// configText is only searched, and never given to git.
	configText string
	// reftableList is the list of tables if the repository is in the reftable format, whose refs cannot be read.
	reftableList string
}

// ReadNested reads the refs of the git directory at dir.
func ReadNested(dir string) (*Nested, error) {
	state, err := gitdir.ReadState(dir)
	if err != nil {
		return nil, err
	}
	return &Nested{
		dir:          dir,
		state:        state,
		configText:   gitdir.ReadFile(dir, "config"),
		reftableList: gitdir.ReadFile(dir, "reftable/tables.list"),
	}, nil
}

// Digest returns a hash that changes whenever the refs do, or "" if the repository has none.
func (n *Nested) Digest() string {
	refs := n.bundleRefs()
	if len(refs) == 0 && n.reftableList == "" {
		return ""
	}
	// Package fmt prints a map sorted by key, so the text is stable.
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, refs, n.reftableList)))
}

// bundleRefs returns the repository's refs, with a branch for each stash and each detached HEAD.
func (n *Nested) bundleRefs() map[string]string {
	refs := map[string]string{}
	for name, oid := range n.state.Refs {
		if number, isWorktree := strings.CutPrefix(name, gitdir.WorktreeHeadPrefix); isWorktree {
			name = bundleBranchPrefix + "worktree-" + number
		}
		refs[name] = oid
	}
	for i, stash := range n.state.Stashes {
		refs[bundleBranchPrefix+"stash-"+strconv.Itoa(i)] = stash.To
	}
	if n.state.Head.IsDetached() {
		refs[bundleHeadBranch] = n.state.Head.Commit
	}
	return refs
}

// publishedRevisions returns arguments for `git rev-list` that name the commits that also exist outside the sandbox.
func (n *Nested) publishedRevisions() []string {
	revisions := n.shallowBoundary()
	urls := n.configValues("url")
	if len(urls) == 0 || slices.ContainsFunc(urls, isLocalURL) {
		return revisions
	}
	revisions = append(revisions, "--remotes")
	// A clone's tags may reach commits that are on no branch. They must be the remote's if no commit was made here.
	if len(n.state.Reflog) > 0 && !slices.ContainsFunc(n.state.Reflog, mayHaveMadeCommit) {
		revisions = append(revisions, "--tags")
	}
	return revisions
}

func mayHaveMadeCommit(entry gitdir.ReflogEntry) bool {
	return entry.Message != "" && !hasAnyPrefix(entry.Message, "clone: ", "checkout: ")
}

// isLocalURL reports whether a remote is a path, which may be destroyed together with the sandbox.
func isLocalURL(url string) bool {
	host, _, hasColon := strings.Cut(url, ":")
	return !hasColon || host == "file" || strings.Contains(host, "/")
}

// shallowBoundary returns the commits at which the history of a shallow clone ends.
func (n *Nested) shallowBoundary() []string {
	return slices.DeleteFunc(readShallow(n.dir), func(oid string) bool { return !gitdir.IsOID(oid) })
}

// configValues returns the values of the settings that have the given name, in any section.
func (n *Nested) configValues(name string) []string {
	pattern := regexp.MustCompile(`(?im)^\s*` + name + `\s*=\s*(\S+)`)
	var values []string
	for _, match := range pattern.FindAllStringSubmatch(n.configText, -1) {
		values = append(values, match[1])
	}
	return values
}

func (n *Nested) isPartialClone() bool { return slices.Contains(n.configValues("promisor"), "true") }

func (n *Nested) usesSHA256() bool { return slices.Contains(n.configValues("objectformat"), "sha256") }
