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

// huskyDirName is the name of the directory in which husky keeps the files that it generates.
const huskyDirName = "_"

// Hooks finds the files through which a sandbox could make the host's git run a program.
type Hooks struct{ repo *Repo }

// Hooks returns the repository's hooks.
func (r *Repo) Hooks() Hooks { return Hooks{repo: r} }

// Paths returns the paths from which the host's git takes programs or configuration for this repository, whether
// they exist or not.
func (h Hooks) Paths() []string {
	var paths []string
	for _, hooksDir := range h.dirs() {
		paths = append(paths, hookLocations(hooksDir, h.repo.Top())...)
		if hooksDir != h.repo.Top() {
			paths = append(paths, symlinkTargets(hooksDir)...)
		}
	}
	for _, setting := range h.repo.config {
		paths = append(paths, filesNamedBy(setting, h.repo.Top())...)
		if filepath.IsAbs(setting.File) && !slices.Contains(paths, setting.File) {
			paths = append(paths, setting.File)
		}
	}
	return paths
}

// dirs returns the directory of the hooks. If `git -c` has named another, which holds only for the git that started
// this process, it returns both.
func (h Hooks) dirs() []string {
	lasting := h.repo.config.Without(func(s gitconfig.Setting) bool { return s.Scope == "command" })
	var dirs []string
	for _, config := range []gitconfig.Config{lasting, h.repo.config} {
		dir := filepath.Join(h.repo.CommonDir, "hooks")
		if configured := config.Get("core.hookspath"); configured != "" {
			dir = gitconfig.ResolvePath(h.repo.Top(), configured)
		}
		dirs = append(dirs, dir)
	}
	return slices.Compact(dirs)
}

// GeneratedDirs returns the directories that husky writes again whenever it is installed, whether they exist or not.
// Each lies in one of Paths.
func (h Hooks) GeneratedDirs() []string {
	var generated []string
	for _, hooksDir := range h.dirs() {
		// Up to version 8, husky had git run the project's scripts directly, and kept only its own files below them.
		below := filepath.Join(hooksDir, huskyDirName)
		switch name := filepath.Base(hooksDir); {
		case name == huskyDirName:
			generated = append(generated, hooksDir)
		case hooksDir != h.repo.Top() && (strings.Contains(name, "husky") || fsutil.IsDir(below)):
			generated = append(generated, below)
		}
	}
	return generated
}

// hookLocations returns the paths that cover the hooks in hooksDir.
func hookLocations(hooksDir, workTree string) []string {
	switch {
	case filepath.Base(hooksDir) == huskyDirName:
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

// Manifests returns the files in which hook managers list what to run. It returns none if the repository has no
// hook that a manager could have installed.
func (h Hooks) Manifests() []string {
	if !h.anyInstalled() {
		return nil
	}
	names := []string{".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "lefthook-local.yml"}
	return joinEach(h.repo.Top(), names)
}

func (h Hooks) anyInstalled() bool {
	hookFiles := joinEach(filepath.Join(h.repo.CommonDir, "hooks"), strings.Fields(hookNames))
	isHookCommand := func(s gitconfig.Setting) bool { return s.Pattern() == "hook.*.command" }
	return slices.ContainsFunc(hookFiles, fsutil.Exists) || slices.ContainsFunc(h.repo.config, isHookCommand)
}

func joinEach(dir string, names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths
}
