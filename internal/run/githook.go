package run

import (
	"slices"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
	"parallel-cc/internal/workspace/transfer"
)

// gitHookVariables returns the variables in which git describes its work to a hook, if git started this process. Those
// that hold the host's paths are left out, because git in the sandbox finds the same index and repository without them.
func gitHookVariables(env hostenv.Env, settings config.Config) []string {
	if !gitsync.StartedByGit(env) {
		return nil
	}
	entries := env.Select(func(name string) bool {
		switch name {
		case "GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME":
			return settings.Sandbox.GitUser == ""
		case "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL":
			return settings.Sandbox.GitEmail == ""
		case "GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE", "GIT_PREFIX", "GIT_REFLOG_ACTION":
			return true
		case "GIT_EDITOR":
			return env.Get(name) == ":" // This is how git says that it will open no editor.
		}
		return strings.HasPrefix(name, "GITHEAD_")
	})
	for i, entry := range entries {
		// A pull describes itself with the URL as it was typed.
		name, value, _ := strings.Cut(entry, "=")
		entries[i] = name + "=" + gitconfig.StripCredentialsInText(value)
	}
	return entries
}

// commitHookError fails a command that has succeeded in a commit's hook, if its changes could not be applied or staged.
// Git would otherwise commit something else than what the hook has checked.
func (r Result) commitHookError() error {
	isHeldBack := slices.ContainsFunc(r.Changes.PendingRefs, gitsync.PendingRef.HoldsStagedChanges) ||
		slices.ContainsFunc(r.Changes.Conflicts, transfer.Conflict.IsBlocking)
	if !isHeldBack || !r.Succeeded() || !gitsync.InCommitHook() {
		return nil
	}
	return hint.New("the hook's changes are not in the index that git is about to commit",
		"deal with the pending changes, and then commit again")
}
