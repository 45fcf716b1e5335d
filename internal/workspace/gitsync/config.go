package gitsync

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// listConfig returns the settings that git sees. The options can select a single file.
func (g Git) listConfig(ctx context.Context, options ...string) (gitconfig.Config, error) {
	args := append([]string{"config", "--list", "-z", "--show-scope", "--show-origin"}, options...)
	output, err := g.Run(ctx, args...)
	return gitconfig.ParseListing(output), err
}

// parseConfig parses the text of a config file in a neutral repository, without obeying it or following its includes.
func parseConfig(ctx context.Context, neutral Git, text string) (gitconfig.Config, error) {
	const name = "parsed"
	if err := gitdir.WriteFile(neutral.dir, name, text); err != nil {
		return nil, err
	}
	return neutral.listConfig(ctx, "--no-includes", "--file", name)
}

// loadConfig reads the host's configuration, and sets HashSize from it.
func (r *Repo) loadConfig(ctx context.Context) error {
	var err error
	r.config, err = r.git().listConfig(ctx)
	if err != nil {
		return err
	}
	// When git cannot use a repository, it lists the other scopes and reports no error.
	if !slices.ContainsFunc(r.config, func(s gitconfig.Setting) bool { return s.Scope == "local" }) {
		return errors.New("git on the host cannot read the repository")
	}
	r.HashSize = gitdir.SHA1Size
	if r.config.UsesSHA256() {
		r.HashSize = gitdir.SHA256Size
	}
	return nil
}

// ensureConfig calls loadConfig unless that has been done. A Repo that was read from a session has no configuration
// yet.
func (r *Repo) ensureConfig(ctx context.Context) error {
	if r.config != nil {
		return nil
	}
	return r.loadConfig(ctx)
}

// ConfigSources returns the files whose change could alter the configuration that has been loaded, and reports whether
// it knows them all.
func (r *Repo) ConfigSources() ([]string, bool) {
	files, isKnown := r.config.Sources(r.Top())
	dependsOnBranch := func(s gitconfig.Setting) bool { return strings.HasPrefix(s.Key, "includeif.onbranch:") }
	if slices.ContainsFunc(r.config, dependsOnBranch) {
		files = append(files, filepath.Join(r.GitDir, "HEAD"), filepath.Join(r.GitDir, "reftable"))
	}
	return files, isKnown
}

// setUpstream sets a branch's upstream on the host. It ignores errors, because a branch without one has lost no work.
func (r *Repo) setUpstream(ctx context.Context, branch, remote, remoteRef string) {
	_, _ = r.git().Run(ctx, "config", "--local", "--", "branch."+branch+".remote", remote)
	_, _ = r.git().Run(ctx, "config", "--local", "--", "branch."+branch+".merge", remoteRef)
}
