package workspace

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/bindmount"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/hide"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/pattern"
	"parallel-cc/internal/workspace/protect"
)

// Plan says what a sandbox sees of the host. It does not change after Inspection.Plan has returned.
type Plan struct {
	// Mounts holds the checkout unless it is copied, the user's own mounts, and the protective mounts over both.
	Mounts []provider.Mount

	inspection *Inspection
	table      bindmount.Table
	// hiding is empty for a copy, whose files are selected when they are uploaded.
	hiding hide.Result
	// mountedInCopy holds the paths in a copy, relative to its root, at which the user's mounts appear.
	mountedInCopy []string
}

// Plan validates the user's mounts, and decides on hidden files and protective mounts. It also writes the small files
// that are mounted over hidden files and .git files.
func (in *Inspection) Plan() (*Plan, error) {
	shared, err := in.sharedMounts()
	if err != nil {
		return nil, err
	}
	plan := &Plan{inspection: in}
	if in.IsCopy() {
		shared = shared[1:] // The checkout's mount was only needed to validate the others.
		plan.mountedInCopy = targetsInWorkspace(shared)
	} else {
		plan.hiding, err = in.findHidden()
		if err != nil {
			return nil, err
		}
	}
	if err := os.WriteFile(in.storage.emptyFile(), nil, 0o644); err != nil {
		return nil, err
	}
	overlays, err := in.gitMounts()
	if err != nil {
		return nil, err
	}
	for _, m := range shared {
		overlays = append(overlays, in.hidingMounts(m, plan.hiding.Hidden)...)
		overlays = append(overlays, in.readOnlyMounts(m)...)
	}
	overlays = in.withGeneratedHooks(overlays)
	plan.Mounts = bindmount.Layer(shared, overlays)
	plan.table = bindmount.NewTable(plan.Mounts, len(shared), in.deletablePaths())
	return plan, nil
}

func targetsInWorkspace(mounts []provider.Mount) []string {
	var names []string
	for _, m := range mounts {
		if name, inside := fsutil.Below(provider.WorkspaceDir, m.Target); inside {
			names = append(names, name)
		}
	}
	return names
}

// sharedMounts returns the checkout's mount, followed by the user's mounts with their sources resolved.
func (in *Inspection) sharedMounts() ([]provider.Mount, error) {
	mounts := []provider.Mount{{Source: in.Checkout, Target: provider.WorkspaceDir, Writable: true}}
	for _, m := range in.options.Mounts {
		source, err := ResolveUserPath(in.Checkout, m.Source)
		if err != nil {
			return nil, &provider.SettingError{Setting: "mount", Err: err}
		}
		m.Source = source
		mounts = append(mounts, m)
	}
	stateDir := in.options.Rules.StateDir
	for i, m := range mounts {
		if _, inside := fsutil.Within(stateDir, m.Source); inside {
			return nil, hint.New(m.Source+" is in parallel-cc's state directory, which cannot be shared with a sandbox",
				"use a directory outside "+stateDir)
		}
		if i == 0 {
			continue
		}
		if err := in.checkUserMount(mounts, i); err != nil {
			return nil, &provider.SettingError{Setting: "mount", Err: err}
		}
	}
	return mounts, nil
}

func (in *Inspection) checkUserMount(mounts []provider.Mount, i int) error {
	m := mounts[i]
	containsSource := func(dir string) bool {
		_, inside := fsutil.Within(dir, m.Source)
		return inside
	}
	if m.Writable && slices.ContainsFunc(in.readOnlyPaths(), containsSource) {
		return hint.New(m.Source+" is a protected part of the repository, which a sandbox must not write to",
			"mount it read-only")
	}
	return bindmount.CheckTarget(mounts, i)
}

// findHidden returns what to hide in a bind-mounted workspace. It walks the checkout only if a rule could match.
func (in *Inspection) findHidden() (hide.Result, error) {
	rules := in.options.Rules
	patterns := pattern.Compile(rules.Hide...)
	if len(patterns) == 0 && !in.options.HideSecrets {
		return hide.Result{}, nil
	}
	return hide.Find(hide.Request{
		Checkout:    in.Checkout,
		StateDir:    rules.StateDir,
		Hide:        patterns,
		Show:        pattern.Compile(rules.Show...),
		HideSecrets: in.options.HideSecrets,
		Secrets:     hide.Secrets{EnvFiles: rules.EnvFiles},
		Tracked:     trackedPaths(in.Repos),
	})
}

// gitMounts returns the mounts that replace each .git with a private git directory, and that provide the host's
// objects. A copy needs none.
func (in *Inspection) gitMounts() ([]provider.Mount, error) {
	if in.IsCopy() {
		return nil, nil
	}
	var mounts []provider.Mount
	for i, repo := range in.Repos {
		paths := boundGitPaths(repo, i)
		mounts = append(mounts, provider.Mount{
			Source:       repo.PrivateDir(),
			Target:       paths.private,
			Writable:     repo.ReadOnlyReason == "",
			HostUserOnly: true,
		})
		dotGit := path.Join(provider.WorkspaceDir, repo.Path, ".git")
		if paths.private != dotGit {
			gitFile, err := writeGitFile(repo, paths)
			if err != nil {
				return nil, err
			}
			mounts = append(mounts, provider.Mount{Source: gitFile, Target: dotGit})
		}
		for n, dir := range repo.Objects().Dirs() {
			mounts = append(mounts, provider.Mount{Source: dir, Target: paths.objects(n)})
			// The alternates file is hidden because it holds host paths.
			if fsutil.Exists(filepath.Join(dir, "info", "alternates")) {
				alternates := paths.objects(n) + "/info/alternates"
				mounts = append(mounts, provider.Mount{Source: in.storage.emptyFile(), Target: alternates})
			}
		}
		if dir := repo.Objects().LFSDir(); dir != "" {
			mounts = append(mounts, provider.Mount{Source: dir, Target: paths.lfsObjects()})
		}
	}
	return mounts, nil
}

// hidingMounts returns the empty files and directories to mount over whatever a shared mount must not show. The hidden
// paths are relative to the checkout.
func (in *Inspection) hidingMounts(shared provider.Mount, hidden []string) []provider.Mount {
	files := []string{in.options.Rules.StateDir}
	if shared.Target == provider.WorkspaceDir {
		for _, name := range slices.Concat(hidden, in.excluded.forbidden) {
			files = append(files, in.hostPath(name))
		}
		for _, repo := range in.brokenRepos {
			if dotGit := filepath.Join(repo.Top(), ".git"); pathutil.IsSymlinkFree(dotGit) {
				files = append(files, dotGit)
			}
		}
	} else {
		files = append(files, in.options.Credentials...)
	}
	var mounts []provider.Mount
	for _, file := range files {
		name, inside := fsutil.Within(shared.Source, file)
		if !inside {
			continue
		}
		m := provider.Mount{Target: path.Join(shared.Target, name)}
		if !fsutil.IsDir(file) {
			m.Source = in.storage.emptyFile()
		}
		mounts = append(mounts, m)
	}
	return mounts
}

// readOnlyMounts returns the mounts that keep the sandbox from writing readOnlyPaths through a shared mount.
func (in *Inspection) readOnlyMounts(shared provider.Mount) []provider.Mount {
	if !shared.Writable {
		return nil
	}
	var mounts []provider.Mount
	for _, file := range in.readOnlyPaths() {
		if name, inside := fsutil.Within(shared.Source, file); inside && name != "." {
			mounts = append(mounts, provider.Mount{Source: file, Target: path.Join(shared.Target, name)})
		}
	}
	return mounts
}

// readOnlyPaths returns the host paths that no mount may let the sandbox write.
func (in *Inspection) readOnlyPaths() []string {
	files := gitControlledPaths(in.Checkout, slices.Concat(in.Repos, in.brokenRepos), in.protection.files)
	for _, submodule := range in.uninitialized {
		if dir := in.hostPath(submodule); pathutil.IsEmptyDir(dir) {
			files = append(files, dir)
		}
	}
	return outermostMountable(files)
}

// gitControlledPaths returns the host paths of the git directories, and of the protected files that must not change.
func gitControlledPaths(checkout string, repos []*gitsync.Repo, protected protect.Files) []string {
	var files []string
	for _, repo := range repos {
		files = append(files, repo.CommonDir, filepath.Join(repo.Top(), ".git"))
	}
	for _, f := range protected {
		if !f.WatchOnly {
			files = append(files, filepath.Join(checkout, f.Path))
		}
	}
	return files
}

// outermostMountable drops the host paths that cannot be mounted safely, and the paths inside another of the paths.
// A mount of the host's .git/modules/NAME, for example, would expose that directory inside the private git directory.
func outermostMountable(files []string) []string {
	mountable := slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !pathutil.IsSymlinkFree(file) })
	var outermost []string
	for _, file := range mountable {
		containsFile := func(dir string) bool { return strings.HasPrefix(file, dir+string(filepath.Separator)) }
		if !slices.ContainsFunc(mountable, containsFile) {
			outermost = append(outermost, file)
		}
	}
	return outermost
}

// deletablePaths returns the protected host paths that the user deletes in everyday work: the .git files of other
// worktrees, the directories of uninitialized submodules, and generated hooks.
func (in *Inspection) deletablePaths() []string {
	files := in.generatedHookPaths()
	for _, repo := range in.Repos {
		for _, gitFile := range repo.Worktrees().GitFiles() {
			if filepath.Dir(gitFile) != repo.Top() {
				files = append(files, gitFile)
			}
		}
	}
	for _, submodule := range in.uninitialized {
		files = append(files, in.hostPath(submodule))
	}
	return files
}
