package gitsync

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Authorization is an HTTP header for requests to the addresses that start with Site. The zero value adds no header.
type Authorization struct{ Site, Header string }

// Origin is a repository's remote named origin. It is the only remote that this package lists or pushes to.
type Origin struct{ repo *Repo }

// Origin returns the remote named origin.
func (r *Repo) Origin() Origin { return Origin{repo: r} }

// URL returns the address of the remote origin as it is configured, without credentials. It fails if a push to
// origin would be unsafe.
func (o Origin) URL(ctx context.Context) (string, error) {
	configured := o.repo.config.Get("remote.origin.url")
	if configured == "" {
		return "", hint.New("the repository has no remote named origin", "add one with `git remote add origin URL`")
	}
	address := gitconfig.StripCredentials(configured)
	pushURLs, err := o.pushURLs(ctx)
	if err != nil {
		return address, err
	}
	for _, pushURL := range pushURLs {
		// A push to a local directory runs that repository's hooks.
		dir := resolveFrom(o.repo.Top(), gitconfig.ExpandHome(strings.TrimPrefix(pushURL, "file://")))
		if dir != "" && isInCheckout(o.repo.Checkout, dir) {
			return address, hint.New("origin is a directory in the checkout, where a sandbox could write its hooks",
				"move that repository elsewhere")
		}
	}
	return address, nil
}

func (o Origin) pushURLs(ctx context.Context) ([]string, error) {
	listing, err := o.repo.git().Run(ctx, "remote", "get-url", "--push", "--all", "origin")
	return strings.Split(listing, "\n"), err
}

// Tips returns the commits at which origin's branches were last seen.
func (o Origin) Tips(ctx context.Context) ([]string, error) {
	listing, err := o.repo.git().Run(ctx, "for-each-ref", "--format=%(objectname)", "refs/remotes/origin/")
	return strings.Fields(listing), err
}

// RemoteBranches is what origin reports about its branches.
type RemoteBranches struct {
	Names []string
	// Defaults holds origin's default branch, and that of each other repository that a push to origin goes to.
	Defaults []string
	// Aliases maps each symbolic branch to the branch that a push to it would move.
	Aliases map[string]string
	// pushNames holds the branches of the other repositories that a push to origin goes to, such as a fork.
	pushNames []string
}

// IsTaken reports whether origin, or another repository that a push to origin goes to, has a branch of this name.
func (b RemoteBranches) IsTaken(name string) bool {
	return slices.Contains(b.Names, name) || slices.Contains(b.pushNames, name)
}

// ListBranches lists the branches of origin, and of every other address that a push to origin goes to.
func (o Origin) ListBranches(ctx context.Context, auth Authorization) (RemoteBranches, error) {
	branches, err := listRemoteBranches(ctx, o.onlineGit(auth), "origin")
	if err != nil {
		return branches, err
	}
	fetchURL, err := o.repo.git().Run(ctx, "remote", "get-url", "origin")
	if err != nil {
		return branches, err
	}
	pushURLs, err := o.pushURLs(ctx)
	if err != nil {
		return branches, err
	}
	for _, pushURL := range pushURLs {
		if pushURL == fetchURL {
			continue
		}
		// The address may hold a credential, so it is passed as a setting and not as an argument.
		const remote = "parallel-cc-push-url"
		git := o.onlineGit(auth, gitconfig.Setting{Key: "remote." + remote + ".url", Value: pushURL})
		other, err := listRemoteBranches(ctx, git, remote)
		if err != nil {
			return branches, err
		}
		branches.pushNames = append(branches.pushNames, other.Names...)
		branches.Defaults = append(branches.Defaults, other.Defaults...)
		maps.Copy(branches.Aliases, other.Aliases)
	}
	return branches, nil
}

func listRemoteBranches(ctx context.Context, git Git, remote string) (RemoteBranches, error) {
	branches := RemoteBranches{Aliases: map[string]string{}}
	listing, err := git.Run(ctx, "ls-remote", "--symref", remote, "HEAD", "refs/heads/*")
	if err != nil {
		return branches, stripCredentialsInError(err)
	}
	for line := range strings.SplitSeq(listing, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		name, isBranch := strings.CutPrefix(ref, gitdir.BranchPrefix)
		target, isSymbolic := strings.CutPrefix(value, "ref: "+gitdir.BranchPrefix)
		switch {
		case isSymbolic && ref == "HEAD":
			branches.Defaults = append(branches.Defaults, target)
		case isSymbolic && isBranch:
			branches.Aliases[name] = target
		case isBranch:
			branches.Names = append(branches.Names, name)
		}
	}
	return branches, nil
}

// onlineGit returns a Git that can contact a remote with the user's own credentials and settings. It never prompts, and
// its PATH has no directory of the checkout.
func (o Origin) onlineGit(auth Authorization, settings ...gitconfig.Setting) Git {
	git := o.repo.git().WithWorkTree(o.repo.Top())
	git = git.withoutEnv(func(name string) bool { return name == "GIT_ALLOW_PROTOCOL" })
	git = git.withInheritedEnv(isTransportVariable)
	if auth.Header != "" {
		key := "http." + auth.Site + ".extraHeader"
		// The empty value clears the headers that the user has configured.
		settings = append(settings, gitconfig.Setting{Key: key}, gitconfig.Setting{Key: key, Value: auth.Header})
	}
	return git.WithEnv(
		"PATH="+strings.Join(trustedPathDirs(o.repo.Checkout), string(os.PathListSeparator)),
		"GIT_TERMINAL_PROMPT=0",
		configParameters(settings),
	)
}

func isTransportVariable(name string) bool {
	const sshAndSSLPrefix = "GIT_SS"
	return strings.HasPrefix(name, sshAndSSLPrefix) ||
		slices.Contains([]string{"GIT_ASKPASS", "GIT_ALLOW_PROTOCOL", "GIT_PROXY_COMMAND"}, name)
}

// configParameters returns the environment entry that passes settings as `git -c` does. Arguments would be visible to
// every user of the host, and GIT_CONFIG_COUNT needs git 2.31.
func configParameters(settings []gitconfig.Setting) string {
	const name = "GIT_CONFIG_PARAMETERS"
	words := []string{os.Getenv(name)}
	for _, setting := range settings {
		words = append(words, singleQuote(setting.Key+"="+setting.Value))
	}
	return name + "=" + strings.TrimSpace(strings.Join(words, " "))
}

// stripCredentialsInError removes credentials from the addresses in git's error output.
func stripCredentialsInError(err error) error {
	if failure, ok := errors.AsType[*gitError](err); ok {
		failure.stderr = gitconfig.StripCredentialsInText(failure.stderr)
	}
	return err
}
