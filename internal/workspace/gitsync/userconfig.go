package gitsync

import (
	"context"
	"os"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
)

// UserConfig returns the global config file of the sandbox's user, which applies to the repositories that a command
// creates. The repo is the checkout's repository, or nil if it has none.
func UserConfig(ctx context.Context, checkout string, repo *Repo, chosen Identity) string {
	var host gitconfig.Config
	if repo != nil {
		host = repo.config
	} else {
		host = readGlobalConfig(ctx, checkout)
	}
	config := sandboxConfig(host.Without(belongsOnlyInPrivateDir), chosen)
	// File sharing or --user can make the checkout appear to belong to someone else.
	config = append(config, gitconfig.Setting{Key: "safe.directory", Value: "*"})
	return config.String()
}

// readGlobalConfig returns the settings that apply outside a repository, or none if the host has no git.
func readGlobalConfig(ctx context.Context, checkout string) gitconfig.Config {
	git := newHostGit(checkout, os.DevNull)
	git.dir = ""
	config, _ := git.listConfig(ctx)
	return config
}

// belongsOnlyInPrivateDir reports whether a setting must not affect the sandbox's other repositories.
func belongsOnlyInPrivateDir(s gitconfig.Setting) bool {
	switch s.Section() {
	case "url":
		// A URL rewrite often turns https into ssh, for which a package manager in the sandbox has no key.
		return true
	case "user", "init":
		return false
	}
	return s.IsFromRepository()
}
