package gitsync

import (
	"context"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitconfig"
)

// HostFilters returns the names of the clean filters that only the host can run. A file whose filter attribute names
// one of them cannot be staged in a sandbox.
func (r *Repo) HostFilters() []string {
	var filters []string
	for _, setting := range r.config {
		section, filter, name := gitconfig.SplitKey(setting.Key)
		isCleanCommand := section == "filter" && (name == "clean" || name == "process")
		if isCleanCommand && filter != "lfs" && r.config.Get(setting.Key) != "" {
			filters = append(filters, filter)
		}
	}
	return sortedSet(filters)
}

// filterSettings returns the settings that replace each of the host's filters with the guest. A filter may redact or
// encrypt a file, so the guest lets git compare a changed file, but never store it.
func (r *Repo) filterSettings() gitconfig.Config {
	config := r.config.Without(func(s gitconfig.Setting) bool { return s.Pattern() != "filter.*.required" })
	set := func(key, value string) { config = append(config, gitconfig.Setting{Key: key, Value: value}) }
	// A host without git-lfs stores such files as they are, so the sandbox must do the same.
	if r.config.Get("filter.lfs.clean") != "" {
		set("filter.lfs.clean", r.LFSFilter+" clean")
		set("filter.lfs.smudge", r.LFSFilter+" smudge")
	}
	for _, filter := range r.HostFilters() {
		prefix := "filter." + filter + "."
		set(prefix+"clean", r.CleanFilter+" %f")
		// Git ignores the failure of a filter that is not required. A required filter needs a smudge command too.
		set(prefix+"required", "true")
		if !r.config.IsTrue(prefix + "required") {
			set(prefix+"smudge", "cat")
		}
	}
	return config
}

// FilterAttributes returns the output of `git check-attr -z filter` for the paths twice: first with the attributes in
// the host's index, and then with those on disk. It runs no filter.
func (r *Repo) FilterAttributes(ctx context.Context, paths []string) (string, error) {
	git := r.git().WithWorkTree(r.Top())
	var output strings.Builder
	for _, source := range []string{"--cached", "--no-cached"} {
		input := strings.NewReader(JoinNUL(paths))
		if err := git.Stream(ctx, input, &output, "check-attr", "-z", "--stdin", source, "filter"); err != nil {
			return "", err
		}
	}
	return output.String(), nil
}
