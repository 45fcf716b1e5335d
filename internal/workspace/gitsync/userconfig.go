package gitsync

import (
	"context"
	"maps"
	"os"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// UserFiles returns the files for the home directory of the sandbox's user. They apply to every repository there, such
// as those that a command creates. The repo is the checkout's repository, or nil if it has none.
func UserFiles(ctx context.Context, checkout string, repo *Repo, chosen Identity) gitdir.Files {
	var host gitconfig.Config
	if repo != nil {
		host = repo.config
	} else {
		host = readGlobalConfig(ctx, checkout)
	}
	config := sandboxConfig(host.Without(belongsOnlyInPrivateDir), chosen)
	// File sharing or --user can make the checkout appear to belong to someone else.
	config = append(config, gitconfig.Setting{Key: "safe.directory", Value: "*"})
	files := gitdir.Files{
		".config/git/config":     config.String(),
		".config/git/ignore":     readGlobalRules(gitconfig.IgnoreFile(), host, checkout),
		".config/git/attributes": readGlobalRules(gitconfig.AttributesFile(), host, checkout),
	}
	if repo != nil && repo.IsColocatedWithJujutsu() {
		files[".config/jj/config.toml"] = jujutsuConfig(chosen.withDefaults(host))
	}
	maps.DeleteFunc(files, func(_, content string) bool { return content == "" })
	return files
}

// readGlobalRules returns the content that a file of rules has for every repository without a setting of its own.
func readGlobalRules(file gitconfig.RuleFile, host gitconfig.Config, top string) string {
	content, _ := file.Read(host.Without(gitconfig.Setting.IsFromRepository), top) // Rules.Warnings reports the error.
	return content
}

// SSHHosts returns the hosts that git would reach with ssh for this repository.
func (r *Repo) SSHHosts() []string { return r.config.SSHHosts() }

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
		return s.IsFromRepository() || !s.NeedsNoKey()
	case "user", "init":
		return false
	}
	return s.IsFromRepository()
}
