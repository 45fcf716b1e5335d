package gitsync

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
)

// Authorization is a header for the requests to addresses that start with Site. The zero value is none.
type Authorization struct{ Site, Header string }

// online returns a git that reaches origin with the user's own credentials and
// settings, but runs no program from the checkout's part of PATH.
func (r *Repo) online(auth Authorization, settings ...setting) Git {
	g := r.host().In(r.Top())
	g.env = slices.DeleteFunc(g.env, func(entry string) bool { return strings.HasPrefix(entry, "GIT_ALLOW_PROTOCOL=") })
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "GIT_SS") || slices.Contains([]string{"GIT_ASKPASS", "GIT_ALLOW_PROTOCOL", "GIT_PROXY_COMMAND"}, name) {
			g = g.With(entry)
		}
	}
	if auth.Header != "" {
		key := "http." + auth.Site + ".extraHeader"
		settings = append(settings, setting{key: key}, setting{key: key, value: auth.Header}) // an empty one drops any that is configured
	}
	return g.With("PATH="+strings.Join(outside(r.Checkout), string(os.PathListSeparator)), "GIT_TERMINAL_PROMPT=0", configVariable(settings))
}

// configVariable passes settings as -c does, since arguments are for all to see.
// GIT_CONFIG_COUNT would need git 2.31.
func configVariable(settings []setting) string {
	const name = "GIT_CONFIG_PARAMETERS"
	words := []string{os.Getenv(name)}
	for _, s := range settings {
		words = append(words, "'"+strings.ReplaceAll(s.key+"="+s.value, "'", `'\''`)+"'")
	}
	return name + "=" + strings.TrimSpace(strings.Join(words, " "))
}

// withoutCredentialsIn takes them out of the addresses that git has complained of.
func withoutCredentialsIn(err error) error {
	if failure, ok := errors.AsType[*gitError](err); ok {
		failure.complaint = scrubURLs(failure.complaint)
	}
	return err
}

// RemoteBranches is what origin says of its branches.
type RemoteBranches struct {
	Names []string
	// Defaults holds its default branch, and that of each other repository that a push to it goes to.
	Defaults []string
	// Aliases maps each symbolic branch to the one that a push to it would move.
	Aliases map[string]string
	// PushesElsewhere means that a push goes to another address than a fetch.
	PushesElsewhere bool
}

// ReadOrigin asks origin, and every other address that a push to it goes to.
func (r *Repo) ReadOrigin(ctx context.Context, auth Authorization) (RemoteBranches, error) {
	found := RemoteBranches{Aliases: map[string]string{}}
	var err error
	if found.Names, err = found.read(ctx, r.online(auth), "origin"); err != nil {
		return found, err
	}
	fetchURL, err := r.host().Run(ctx, "remote", "get-url", "origin")
	if err != nil {
		return found, err
	}
	pushURLs, err := r.host().Run(ctx, "remote", "get-url", "--push", "--all", "origin")
	if err != nil {
		return found, err
	}
	for address := range strings.SplitSeq(pushURLs, "\n") {
		if address == fetchURL {
			continue
		}
		found.PushesElsewhere = true
		const remote = "parallel-cc-push-url" // a name, since the address may hold a credential
		if _, err := found.read(ctx, r.online(auth, setting{key: "remote." + remote + ".url", value: address}), remote); err != nil {
			return found, err
		}
	}
	return found, nil
}

// read adds one repository's default branch and aliases, and returns its branches.
func (b *RemoteBranches) read(ctx context.Context, g Git, remote string) (names []string, err error) {
	listing, err := g.Run(ctx, "ls-remote", "--symref", remote, "HEAD", "refs/heads/*")
	if err != nil {
		return nil, withoutCredentialsIn(err)
	}
	for line := range strings.SplitSeq(listing, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		name, isBranch := strings.CutPrefix(ref, "refs/heads/")
		target, isSymbolic := strings.CutPrefix(value, "ref: refs/heads/")
		switch {
		case isSymbolic && ref == "HEAD":
			b.Defaults = append(b.Defaults, target)
		case isSymbolic && isBranch:
			b.Aliases[name] = target
		case isBranch:
			names = append(names, name)
		}
	}
	return names, nil
}
