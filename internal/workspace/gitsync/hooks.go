package gitsync

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
)

// HookPaths returns the places from which the host's git takes programs or
// configuration for this repository, whether they exist or not.
func (r *Repo) HookPaths() []string {
	from := func(dir, path string) string {
		if path = expandHome(path); filepath.IsAbs(path) {
			return filepath.Clean(path)
		}
		return filepath.Join(dir, path)
	}
	hooks := filepath.Join(r.CommonDir, "hooks")
	if path := r.config.get("core.hookspath"); path != "" {
		hooks = from(r.Top(), path)
	}
	paths := []string{hooks}
	switch {
	case filepath.Base(hooks) == "_": // husky's wrappers run the scripts one level up
		paths = []string{filepath.Dir(hooks)}
	case hooks == r.Top():
		paths = nil
		for name := range strings.FieldsSeq(hookNames) {
			paths = append(paths, filepath.Join(hooks, name))
		}
	}
	entries, _ := os.ReadDir(hooks)
	for _, entry := range entries {
		if target, err := os.Readlink(filepath.Join(hooks, entry.Name())); err == nil && hooks != r.Top() {
			paths = append(paths, from(resolveFrom(hooks, "."), target))
		}
	}
	for _, s := range r.config {
		section, _, name := split(s.key)
		switch {
		case (section == "include" || section == "includeif") && name == "path":
			paths = append(paths, from(filepath.Dir(s.file), s.value))
		case namesProgram(s.key):
			paths = append(paths, scriptsIn(s.value, r.Top())...)
		}
		if filepath.IsAbs(s.file) && !slices.Contains(paths, s.file) {
			paths = append(paths, s.file)
		}
	}
	return paths
}

const hookNames = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg
	post-commit pre-rebase post-checkout post-merge pre-push reference-transaction pre-auto-gc post-rewrite post-index-change`

// HookManifests returns the files in which hook managers list what to run, if
// the repository has a hook that could be one of theirs.
func (r *Repo) HookManifests() []string {
	if !r.hasHook() {
		return nil
	}
	return []string{
		filepath.Join(r.Top(), ".pre-commit-config.yaml"), filepath.Join(r.Top(), "lefthook.yml"),
		filepath.Join(r.Top(), ".lefthook.yml"), filepath.Join(r.Top(), "lefthook-local.yml"),
	}
}

func (r *Repo) hasHook() bool {
	for name := range strings.FieldsSeq(hookNames) {
		if fsutil.Exists(filepath.Join(r.CommonDir, "hooks", name)) {
			return true
		}
	}
	return slices.ContainsFunc(r.config, func(s setting) bool { return keyPattern(s.key) == "hook.*.command" })
}
