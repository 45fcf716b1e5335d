package gitsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
)

// IsBranchName reports whether `git branch` would take a name.
func IsBranchName(name string) bool {
	const longest = 200 // of a file's name, with room for ".lock"
	return isRefName("refs/heads/"+name) && name != "HEAD" && name != "@" && name[0] != '-' && len(name) <= longest
}

// HasBranch reports whether a branch exists, or else why this checkout could not be put on it.
func (r *Repo) HasBranch(ctx context.Context, name string) (bool, error) {
	host, err := r.readHost(ctx)
	if err != nil {
		return false, err
	}
	ref := "refs/heads/" + name
	if tree := host.elsewhere[ref]; tree != "" {
		return true, hint.New(name+" is checked out in "+tree, "run there, or choose another name")
	}
	for other := range host.refs {
		if strings.HasPrefix(other, ref+"/") || strings.HasPrefix(ref, other+"/") {
			return false, hint.New(fmt.Sprintf("git cannot have both %s and the branch %s", name, shortName(other)), "choose another name")
		}
	}
	return host.refs[ref] != "", nil
}

// Origin returns the remote origin as it is written, without credentials.
func (r *Repo) Origin(ctx context.Context) (string, error) {
	written := r.config.get("remote.origin.url")
	if written == "" {
		return "", hint.New("the repository has no remote named origin", "add one with `git remote add origin URL`")
	}
	listing, err := r.host().Run(ctx, "remote", "get-url", "--push", "--all", "origin")
	for address := range strings.SplitSeq(listing, "\n") {
		// A push there would run its hooks.
		if dir := resolveFrom(r.Top(), expandHome(strings.TrimPrefix(address, "file://"))); err == nil && dir != "" && inCheckout(r.Checkout, dir) {
			err = hint.New("origin is a directory in the checkout, where a sandbox could write its hooks", "move that repository elsewhere")
		}
	}
	return withoutCredentials(written), err
}

// Push is what to send to origin.
type Push struct {
	Branch, Commit string
	Authorization  Authorization
}

// Push sends one commit to the branch of that name, whatever the user's settings
// would map it to, and makes that the branch's upstream. It runs no hook.
func (r *Repo) Push(ctx context.Context, push Push) error {
	ref := "refs/heads/" + push.Branch
	now, _ := r.host().Run(ctx, "rev-parse", "--verify", "--quiet", ref)
	if now != push.Commit {
		return errors.New("the branch here is not where the sandbox left it")
	}
	if r.LFSDir() != "" {
		// Only git-lfs's hook sends them, to wherever the tree's .lfsconfig says.
		pointers, err := r.host().Run(ctx, "log", "--max-count=1", "--format=%h", "--no-show-signature", "--no-ext-diff", "--no-textconv", "-G^oid sha256:", push.Commit, "--not", "--remotes=origin", "--")
		if err != nil || pointers != "" {
			return cmp.Or(err, errors.New("it has LFS files, which only your own `git push` can send"))
		}
	}
	g := r.online(push.Authorization, setting{key: "remote.origin.mirror", value: "false"})
	// By its id, since the branch may move while git connects.
	if _, err := g.Run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "origin", push.Commit+":"+ref); err != nil {
		return withoutCredentialsIn(err)
	}
	// A branch without its upstream is pushed all the same.
	_, _ = r.host().Run(ctx, "config", "--local", "--", "branch."+push.Branch+".remote", "origin")
	_, _ = r.host().Run(ctx, "config", "--local", "--", "branch."+push.Branch+".merge", ref)
	return nil
}

// OriginTips returns the commits that origin's branches were last seen at.
func (r *Repo) OriginTips(ctx context.Context) ([]string, error) {
	listing, err := r.host().Run(ctx, "for-each-ref", "--format=%(objectname)", "refs/remotes/origin/")
	return strings.Fields(listing), err
}

// AddedFile is content that some commits bring, with a path that it has there.
type AddedFile struct {
	Path, ID string
	// IsNew means that the commit they start from has no such path.
	IsNew bool
}

// AddedFiles lists what is in the commits from start up to tip, even if a later
// one deletes it. An empty start is the beginning of history. What published leads to is left out.
func (r *Repo) AddedFiles(ctx context.Context, start, tip string, published []string) ([]AddedFile, error) {
	if !isOID(tip) {
		return nil, errors.New("the sandbox named no commit")
	}
	revisions, existing := []string{tip}, map[string]bool{}
	for _, commit := range published {
		revisions = append(revisions, "^"+commit)
	}
	if start != "" {
		listing, err := r.host().Run(ctx, "ls-tree", "-r", "-t", "-z", "--name-only", start)
		if err != nil {
			return nil, err
		}
		for _, name := range SplitNUL(listing) {
			existing[name] = true
		}
		revisions = append(revisions, "^"+start)
	}
	listing, err := r.host().Feed(ctx, lines(revisions), "rev-list", "--objects", "--missing=allow-promisor", "--stdin")
	var files []AddedFile
	for line := range strings.SplitSeq(listing, "\n") {
		id, name, _ := strings.Cut(line, " ")
		if name != "" {
			files = append(files, AddedFile{Path: name, ID: id, IsNew: !existing[name]})
		}
	}
	return files, err
}
