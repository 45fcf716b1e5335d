package gitsync

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
)

const hookNames = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
	commit-msg post-commit pre-rebase post-checkout post-merge pre-push reference-transaction pre-auto-gc post-rewrite
	post-index-change`

// HookPaths returns the paths from which the host's git takes programs or configuration for this repository, whether
// they exist or not.
func (r *Repo) HookPaths() []string {
	hooksDir := filepath.Join(r.CommonDir, "hooks")
	if configured := r.config.Get("core.hookspath"); configured != "" {
		hooksDir = gitconfig.ResolvePath(r.Top(), configured)
	}
	paths := hookLocations(hooksDir, r.Top())
	if hooksDir != r.Top() {
		paths = append(paths, symlinkTargets(hooksDir)...)
	}
	for _, setting := range r.config {
		paths = append(paths, filesNamedBy(setting, r.Top())...)
		if filepath.IsAbs(setting.File) && !slices.Contains(paths, setting.File) {
			paths = append(paths, setting.File)
		}
	}
	return paths
}

// hookLocations returns the paths that cover the hooks in hooksDir.
func hookLocations(hooksDir, workTree string) []string {
	switch {
	case filepath.Base(hooksDir) == "_":
		// Husky installs wrappers there, which run the scripts in the parent directory.
		return []string{filepath.Dir(hooksDir)}
	case hooksDir == workTree:
		// The rest of the work tree must stay writable, so each hook is listed.
		return joinEach(hooksDir, strings.Fields(hookNames))
	}
	return []string{hooksDir}
}

func symlinkTargets(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var targets []string
	for _, entry := range entries {
		if target, err := os.Readlink(filepath.Join(dir, entry.Name())); err == nil {
			targets = append(targets, gitconfig.ResolvePath(resolveFrom(dir, "."), target))
		}
	}
	return targets
}

// filesNamedBy returns the config file that a setting includes, or the scripts that it runs.
func filesNamedBy(setting gitconfig.Setting, workTree string) []string {
	section, _, name := gitconfig.SplitKey(setting.Key)
	switch {
	case (section == "include" || section == "includeif") && name == "path":
		return []string{gitconfig.ResolvePath(filepath.Dir(setting.File), setting.Value)}
	case setting.NamesProgram():
		return gitconfig.FindScripts(setting.Value, workTree)
	}
	return nil
}

// HookManifests returns the files in which hook managers list what to run. It returns none if the repository has no
// hook that a manager could have installed.
func (r *Repo) HookManifests() []string {
	if !r.hasHook() {
		return nil
	}
	return joinEach(r.Top(), []string{".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml"})
}

func (r *Repo) hasHook() bool {
	hookFiles := joinEach(filepath.Join(r.CommonDir, "hooks"), strings.Fields(hookNames))
	isHookCommand := func(s gitconfig.Setting) bool { return s.Pattern() == "hook.*.command" }
	return slices.ContainsFunc(hookFiles, fsutil.Exists) || slices.ContainsFunc(r.config, isHookCommand)
}

func joinEach(dir string, names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}
