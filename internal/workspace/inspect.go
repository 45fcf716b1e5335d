package workspace

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/protect"
)

// maxRepos limits the submodules of a checkout, each of which needs several mounts.
const maxRepos = 500

// Inspection describes a checkout at one moment: its repositories and its protected files. It does not change after
// Inspect has returned.
type Inspection struct {
	// Checkout is the resolved path of the checkout.
	Checkout string
	// Repos holds the checkout's own repository, followed by its submodules. It is empty if the sandbox has no git.
	Repos []*gitsync.Repo

	options InspectOptions
	storage storage
	started time.Time
	origin  origin
	// brokenRepos could not be opened. Their git directories are hidden.
	brokenRepos []*gitsync.Repo
	// uninitialized holds the paths of the submodules that have no repository.
	uninitialized []string
	excluded      excludedPaths
	protection    protection
	gitIsReadOnly bool
	warnings      []string
	// snapshot is the source of the files if the inspection came from Snapshot.Inspection. Otherwise it is nil.
	snapshot *Snapshot
}

// Inspect reads a checkout. The workspace stores its files in dir, which is emptied first unless options.ReuseDir is
// set.
func Inspect(ctx context.Context, checkout, dir string, options InspectOptions) (*Inspection, error) {
	for _, file := range options.Credentials {
		if name, inside := fsutil.Within(checkout, file); inside {
			options.Rules.Hide = append(slices.Clip(options.Rules.Hide), gitsync.ExactPattern(name))
		}
	}
	in := &Inspection{Checkout: checkout, options: options, started: time.Now()}
	if err := in.useDir(dir); err != nil {
		return nil, err
	}
	if fsutil.Exists(in.hostPath(".git")) {
		if err := in.openRepo(ctx, "."); err != nil {
			return nil, err
		}
	}
	in.origin = readOrigin(checkout, in.Repos)
	in.protection.stamp = protect.ReadConfigStamp(checkout, in.Repos)
	in.protection.files = in.findProtectedFiles()
	in.excluded.forbidden = in.findForbiddenPaths()
	// An audit includes these files, so that the user sees all that the command did.
	if options.Copy && !options.Rules.Audit {
		in.excluded.skip = in.generatedHookDirs()
	}
	return in, nil
}

// inspectAgain reads the checkout of an existing sandbox as it is now. Other files may have become tracked, ignored or
// protected since the sandbox was created. The caller must hold the session's shared lock.
func inspectAgain(ctx context.Context, r *Record) (*Inspection, error) {
	return Inspect(ctx, r.Checkout, r.storage.path("now"), InspectOptions{Copy: true, Rules: r.Rules})
}

// IsCopy reports whether the workspace will be copied instead of bind-mounted.
func (in *Inspection) IsCopy() bool { return in.options.Copy }

func (in *Inspection) hostPath(name string) string { return filepath.Join(in.Checkout, name) }

func (in *Inspection) useDir(dir string) error {
	open := createStorage
	if in.options.ReuseDir {
		open = openStorage
	}
	var err error
	in.storage, err = open(dir)
	return err
}

// openRepo adds the repository at a path relative to the checkout, and then the repository's submodules.
func (in *Inspection) openRepo(ctx context.Context, name string) error {
	if len(in.Repos) == maxRepos {
		return fmt.Errorf("the checkout is over the limit of %d submodules", maxRepos)
	}
	location := ""
	if name != "." {
		location = " in " + name
	}
	open := gitsync.Open
	if in.options.ReuseDir {
		open = gitsync.OpenAndListRefs // A warm sandbox is running already, so the run waits for the refs.
	}
	repo, err := open(ctx, in.Checkout, name, in.storage.repoDir(len(in.Repos)))
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		in.brokenRepos = append(in.brokenRepos, repo)
		in.warnings = append(in.warnings, fmt.Sprintf("the git repository%s is not available in the sandbox: %v",
			location, err))
		return nil
	}
	if repo.ReadOnlyReason != "" {
		in.gitIsReadOnly = true
		in.warnings = append(in.warnings, "git is read-only"+location+": "+repo.ReadOnlyReason)
	}
	for _, warning := range repo.Rules().Warnings() {
		if !slices.Contains(in.warnings, warning) {
			in.warnings = append(in.warnings, warning)
		}
	}
	repo.PausedDir = filepath.Join(in.options.Rules.StateDir, "paused", gitsync.PausedDirName(repo.GitDir))
	in.Repos = append(in.Repos, repo)
	for _, gitlink := range repo.Index().Tracked(true) {
		submodule := path.Join(name, gitlink)
		top := in.hostPath(submodule)
		if !pathutil.IsSymlinkFree(top) || !fsutil.Exists(filepath.Join(top, ".git")) {
			in.uninitialized = append(in.uninitialized, submodule)
			continue
		}
		if err := in.openRepo(ctx, submodule); err != nil {
			return err
		}
	}
	return nil
}

// findForbiddenPaths returns the state directory if it is in the checkout, and the git directories in the checkout
// that no private git directory replaces.
func (in *Inspection) findForbiddenPaths() []string {
	var names []string
	for _, repo := range slices.Concat(in.Repos, in.brokenRepos) {
		name, inside := fsutil.Within(in.Checkout, repo.CommonDir)
		if inside && name != "." && !inDotGit(in.Repos, name) {
			names = append(names, name)
		}
	}
	if name, inside := fsutil.Within(in.Checkout, in.options.Rules.StateDir); inside {
		names = append(names, name)
	}
	return names
}

// findProtectedFiles returns the protected files, without fingerprints.
func (in *Inspection) findProtectedFiles() protect.Files {
	var files protect.Files
	for _, repo := range slices.Concat(in.Repos, in.brokenRepos) {
		if filepath.Join(repo.Top(), ".git") != repo.GitDir {
			files = append(files, protect.File{Path: path.Join(repo.Path, ".git"), WatchOnly: true})
		}
	}
	for _, repo := range in.Repos {
		paths := slices.Concat(repo.Hooks().Paths(), repo.Worktrees().GitFiles())
		for _, name := range in.newProtectedNames(files, paths) {
			files = append(files, protect.File{Path: name})
		}
		for _, name := range in.newProtectedNames(files, repo.Hooks().Manifests()) {
			files = append(files, protect.File{Path: name, WatchOnly: true})
		}
	}
	others := protect.HardLinksToHooks(in.Checkout, in.Repos)
	// The host's git enters a submodule as soon as the submodule has a .git. An empty submodule directory is mounted
	// read-only instead.
	for _, submodule := range in.uninitialized {
		if !pathutil.IsEmptyDir(in.hostPath(submodule)) {
			others = append(others, in.hostPath(submodule+"/.git"))
		}
	}
	for _, name := range in.newProtectedNames(files, others) {
		files = append(files, protect.File{Path: name})
	}
	return files
}

// newProtectedNames returns the relative names of some host paths, and of the paths that they resolve to. It leaves
// out names that are known already, are outside the checkout, or are in a git directory.
func (in *Inspection) newProtectedNames(known protect.Files, hostPaths []string) []string {
	var names []string
	for _, hostPath := range hostPaths {
		resolved, _ := fsutil.Resolve(hostPath)
		for _, file := range []string{hostPath, resolved} {
			name, inside := fsutil.Within(in.Checkout, file)
			if !inside || name == "." || inCommonDir(in.Repos, file) {
				continue
			}
			if !known.Has(name) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
