package gitsync

import (
	"context"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
)

// failingSmudge replaces the smudge command of a required filter, whose files are useless as they are stored.
const failingSmudge = `echo %f "needs a git filter that only the host has, so it cannot be checked out ` +
	`in the sandbox; restore it with git on the host instead" >&2; false`

// Filters describes the clean and smudge filters in the host's configuration.
type Filters struct{ repo *Repo }

// Filters returns the repository's filters.
func (r *Repo) Filters() Filters { return Filters{repo: r} }

// HostOnly returns the names of the clean filters that only the host can run. A file whose filter attribute names
// one of them cannot be staged in a sandbox.
func (f Filters) HostOnly() []string {
	var filters []string
	for _, setting := range f.repo.config {
		section, filter, name := gitconfig.SplitKey(setting.Key)
		isCleanCommand := section == "filter" && (name == "clean" || name == "process")
		if isCleanCommand && filter != "lfs" && f.repo.config.Get(setting.Key) != "" {
			filters = append(filters, filter)
		}
	}
	return sortedSet(filters)
}

// HasLFS reports whether the host has the filter of git-lfs.
func (f Filters) HasLFS() bool { return f.repo.config.Get("filter.lfs.clean") != "" }

// sandboxSettings returns the settings that replace each of the host's filters with the guest. A filter may redact or
// encrypt a file, so the guest lets git compare a changed file, but never store it.
func (f Filters) sandboxSettings() gitconfig.Config {
	config := f.repo.config.Without(func(s gitconfig.Setting) bool { return s.Pattern() != "filter.*.required" })
	set := func(key, value string) { config = append(config, gitconfig.Setting{Key: key, Value: value}) }
	// A host without git-lfs stores such files as they are, so the sandbox must do the same.
	if f.HasLFS() {
		set("filter.lfs.clean", f.repo.LFSFilter+" clean")
		set("filter.lfs.smudge", f.lfsSmudgeCommand())
	}
	for _, filter := range f.HostOnly() {
		prefix := "filter." + filter + "."
		set(prefix+"clean", f.repo.CleanFilter+" %f")
		// Git ignores the failure of a filter that is not required. A required filter needs a smudge command too.
		set(prefix+"required", "true")
		smudge := "cat"
		if f.repo.config.IsTrue(prefix + "required") {
			smudge = failingSmudge
		}
		set(prefix+"smudge", smudge)
	}
	return config
}

// lfsSmudgeCommand leaves pointers as they are if the host's does, as after `git lfs install --skip-smudge`.
func (f Filters) lfsSmudgeCommand() string {
	if slices.Contains(strings.Fields(f.repo.config.Get("filter.lfs.smudge")), "--skip") {
		return "cat"
	}
	return f.repo.LFSFilter + " smudge"
}

// Attributes returns the output of `git check-attr -z filter` for the paths twice: first with the attributes in
// the host's index, and then with those on disk. It runs no filter.
func (f Filters) Attributes(ctx context.Context, paths []string) (string, error) {
	git := f.repo.git().WithWorkTree(f.repo.Top())
	var output strings.Builder
	for _, source := range []string{"--cached", "--no-cached"} {
		input := strings.NewReader(JoinNUL(paths))
		if err := git.Stream(ctx, input, &output, "check-attr", "-z", "--stdin", source, "filter"); err != nil {
			return "", err
		}
	}
	return output.String(), nil
}
