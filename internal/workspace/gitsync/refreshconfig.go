package gitsync

import (
	"context"
	"slices"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// syncedConfigFile, in Repo.Dir, holds the host's settings as the sandbox last received them.
const syncedConfigFile = "shared-config"

// syncedConfig returns the settings whose changes a kept sandbox receives. The identity is not among them, because a
// flag may have chosen it.
func (p Private) syncedConfig() gitconfig.Config {
	return append(p.repo.config.Shareable().Without(isIdentityOverride), p.repo.Filters().sandboxSettings()...)
}

// configUpdate passes the changes in the host's settings on to a kept sandbox.
type configUpdate struct {
	// before and after are the content of the private directory's config file.
	before, after string
	// synced is the new content of syncedConfigFile.
	synced string
}

// newConfigUpdate returns nil if the host's settings have not changed. Keys that the host has not changed keep the
// values that they have in the sandbox.
func newConfigUpdate(ctx context.Context, repo *Repo) (*configUpdate, error) {
	if repo.CleanFilter == "" {
		// The sandbox was created by an earlier release, which recorded neither its filters nor its settings.
		return nil, nil
	}
	if err := repo.loadConfig(ctx); err != nil {
		return nil, err
	}
	host := repo.Private().syncedConfig()
	baseText := gitdir.ReadFile(repo.Dir, syncedConfigFile)
	if host.String() == baseText {
		return nil, nil
	}

	neutral, err := repo.resetNeutral()
	if err != nil {
		return nil, err
	}
	base, err := parseConfig(ctx, neutral, baseText)
	if err != nil {
		return nil, err
	}
	sandboxText := gitdir.ReadFile(repo.PrivateDir(), "config")
	sandbox, err := parseConfig(ctx, neutral, sandboxText)
	if err != nil {
		return nil, err
	}
	merged := mergeConfig(base, host, sandbox)
	return &configUpdate{before: sandboxText, after: merged.String(), synced: host.String()}, nil
}

// mergeConfig returns the sandbox's settings, with the host's values for each key that the host has changed since base.
func mergeConfig(base, host, sandbox gitconfig.Config) gitconfig.Config {
	isUnchanged := func(s gitconfig.Setting) bool { return slices.Equal(base.Values(s.Key), host.Values(s.Key)) }
	isChanged := func(s gitconfig.Setting) bool { return !isUnchanged(s) }
	return slices.Concat(sandbox.Without(isChanged), host.Without(isUnchanged))
}
