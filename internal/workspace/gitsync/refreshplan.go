package gitsync

import (
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Plan reads the private directory and decides which files to write and to remove, replacing any earlier plan. It fails
// with ErrBusy if the sandbox has changed something that the refresh would overwrite.
func (f *Refresh) Plan() error {
	current, err := gitdir.ReadState(f.repo.PrivateDir())
	if err != nil || current.Damaged || f.conflictsWith(current) {
		return ErrBusy
	}
	f.Writes = map[string]string{}
	f.Removals = nil
	f.Dependencies = nil
	if f.changesCheckout {
		f.Dependencies = []string{"HEAD", "index"}
		if branch := f.base.Head.Branch; branch != "" {
			f.Dependencies = append(f.Dependencies, branch)
		}
	}
	packedRefs, err := f.planRefs(current)
	if err != nil {
		return err
	}
	f.planFiles(packedRefs)
	maps.Copy(f.Writes, f.rules)
	return f.planConfig()
}

// conflictsWith reports whether the sandbox and the host have both changed the same part of the state. Refs are checked
// one by one in planRefs.
func (f *Refresh) conflictsWith(current *gitdir.State) bool {
	if f.changesStashes() && !current.SameStashes(f.base) {
		return true
	}
	if f.changesMergeFiles() && !maps.Equal(current.MergeFiles, f.base.MergeFiles) {
		return true
	}
	if !f.changesCheckout {
		return false
	}
	return current.Head != f.base.Head ||
		!maps.Equal(current.SequencerFiles, f.base.SequencerFiles) ||
		!gitdir.SameIndex(current.Index, f.base.Index, f.repo.HashSize)
}

// planRefs returns the new content of packed-refs: the sandbox's current refs, with the host's changes. It plans to
// remove the loose file of each ref that changes, which would override the packed value.
func (f *Refresh) planRefs(current *gitdir.State) (map[string]string, error) {
	refs := maps.Clone(current.Refs)
	for _, name := range sortedUnion(f.base.Refs, f.target.Refs) {
		if f.target.Refs[name] == f.base.Refs[name] || strings.HasPrefix(name, gitdir.WorktreeHeadPrefix) {
			continue
		}
		if current.Refs[name] != f.base.Refs[name] {
			return nil, ErrBusy
		}
		refs[name] = f.target.Refs[name]
		f.Removals = append(f.Removals, name, "logs/"+name)
	}
	// The stash must be included, because after a `git gc` in the sandbox it exists only in packed-refs.
	refs[gitdir.StashRef] = current.Stashes.Tip()
	if f.changesStashes() {
		refs[gitdir.StashRef] = f.target.Stashes.Tip()
	}
	maps.DeleteFunc(refs, func(name, oid string) bool { return oid == "" || isSandboxLocalRef(name) })
	return refs, nil
}

// planFiles plans the changes to the files that differ between the baseline and the target.
func (f *Refresh) planFiles(packedRefs map[string]string) {
	before := f.base.Files()
	before["index"] = string(f.base.Index)
	before["shallow"] = gitdir.ReadFile(f.repo.PrivateDir(), "shallow")
	// The sandbox's packed-refs need not match the baseline's, so it is always written.
	before["packed-refs"] = ""

	target := *f.target
	target.Refs = packedRefs
	after := target.Files()
	after["index"] = string(target.Index)
	after["shallow"] = gitdir.ReadFile(f.repo.CommonDir, "shallow")

	// A message from the host is always written, because any `git commit` in the sandbox may have replaced the last.
	delete(before, gitdir.CommitMessageFile)
	if target.CommitMessage != nil {
		f.Writes[gitdir.CommitMessageFile] = *target.CommitMessage
	}

	for _, name := range sortedUnion(before, after) {
		content, exists := after[name]
		_, existed := before[name]
		// Some of these files have a meaning even when they are empty.
		_, isSequencerFile := target.SequencerFiles[name]
		switch {
		case !exists, content == "" && before[name] != "" && !isSequencerFile:
			f.Removals = append(f.Removals, name)
		case content != before[name], isSequencerFile && !existed:
			f.Writes[name] = content
		}
	}
	// The directories come last, because they are empty only once their files have been removed.
	for _, dir := range gitdir.SequencerDirs() {
		if hasFileIn(f.base.SequencerFiles, dir) && !hasFileIn(target.SequencerFiles, dir) {
			f.Removals = append(f.Removals, dir)
		}
	}
}

func hasFileIn(files gitdir.Files, dir string) bool {
	return slices.ContainsFunc(sortedKeys(files), func(name string) bool { return strings.HasPrefix(name, dir+"/") })
}

func (f *Refresh) planConfig() error {
	if f.config == nil {
		return nil
	}
	if gitdir.ReadFile(f.repo.PrivateDir(), "config") != f.config.before {
		return ErrBusy
	}
	f.Dependencies = append(f.Dependencies, "config")
	f.Writes["config"] = f.config.after
	return nil
}
