package gitsync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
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
	// Header, if set, goes with requests to addresses that start with Site.
	Site, Header string
}

// Push sends a branch with the user's own credentials and settings, but runs
// no hook, and no program from the checkout's part of PATH.
func (r *Repo) Push(ctx context.Context, push Push) error {
	ref := "refs/heads/" + push.Branch
	if now, _ := r.host().Run(ctx, "rev-parse", "--verify", "--quiet", ref); now != push.Commit {
		return errors.New("the branch here is not where the sandbox left it")
	}
	if r.LFSDir() != "" {
		// Only git-lfs's hook sends them, to wherever the tree's .lfsconfig says.
		pointers, err := r.host().Run(ctx, "log", "--max-count=1", "--format=%h", "--no-show-signature", "--no-ext-diff", "--no-textconv", "-G^oid sha256:", ref, "--not", "--remotes=origin", "--")
		if err != nil || pointers != "" {
			return cmp.Or(err, errors.New("it has LFS files, which only your own `git push` can send"))
		}
	}
	g := r.host().In(r.Top())
	g.env = slices.DeleteFunc(g.env, func(entry string) bool { return strings.HasPrefix(entry, "GIT_ALLOW_PROTOCOL=") })
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GIT_SS") || slices.Contains([]string{"GIT_ASKPASS", "GIT_ALLOW_PROTOCOL", "GIT_PROXY_COMMAND"}, name) {
			g = g.With(entry)
		}
	}
	g = g.With("PATH="+strings.Join(outside(r.Checkout), string(os.PathListSeparator)), "GIT_TERMINAL_PROMPT=0")
	if push.Header != "" { // in a variable, since arguments are for all to see
		n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
		for i, value := range []string{"", push.Header} { // an empty one drops any that is configured
			g = g.With(fmt.Sprintf("GIT_CONFIG_KEY_%d=http.%s.extraHeader", n+i, push.Site), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n+i, value))
		}
		g = g.With("GIT_CONFIG_COUNT=" + strconv.Itoa(n+2))
	}
	_, err := g.Run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--recurse-submodules=no", "--set-upstream", "origin", ref+":"+ref)
	if failure, ok := errors.AsType[*gitError](err); ok {
		failure.complaint = scrubURLs(failure.complaint)
	}
	return err
}
