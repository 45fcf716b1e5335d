package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/workspace/bindmount"
	"parallel-cc/internal/workspace/gitscan"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/protect"
	"parallel-cc/internal/workspace/transfer"
)

// Record is the state of one sandbox's workspace. It is stored in the session, so that another process can run a
// command in the sandbox, or recover the changes after the owner has died. It is not safe for concurrent use.
type Record struct {
	// Checkout is the resolved path of the checkout.
	Checkout string
	// Copy means that the workspace is copied instead of bind-mounted.
	Copy bool
	// NoApply means that the changes of a copy stay pending, for the user to review.
	NoApply bool
	// Started is when the checkout was inspected.
	Started time.Time
	// Repos holds the checkout's own repository, followed by its submodules. It is empty if the sandbox has no git.
	Repos   []*gitsync.Repo
	Sandbox SandboxInfo
	Rules   Rules
	Mounts  bindmount.Table
	Status  Status

	storage    storage
	origin     origin
	excluded   excludedPaths
	protection protection
	visibility visibility
	// gitDirs is a cache that speeds up the search for git directories in a bind-mounted workspace. It is not stored.
	gitDirs *gitscan.Index
}

// SandboxInfo says where a sandbox has the workspace, and holds what is needed to reach the files of a copy again after
// its sandbox has ended.
type SandboxInfo struct {
	Image   string `json:"image"`
	User    string `json:"user,omitempty"`
	Runtime string `json:"runtime,omitempty"`
	Remote  bool   `json:"remote,omitempty"`
	// Container and Root are set if the copy is in a container of the user's own. Root is the path of the copy there.
	Container string `json:"container,omitempty"`
	Root      string `json:"root,omitempty"`
	// HostPaths are the checkout's host paths that the provider was asked for, and SkippedPaths those that it left out.
	HostPaths    []provider.HostPath    `json:"hostPaths,omitempty"`
	SkippedPaths []provider.SkippedPath `json:"skippedPaths,omitempty"`
	// HostPathMounts are the targets of the user's mounts that are at their host paths.
	HostPathMounts []string `json:"hostPathMounts,omitempty"`
}

// Status says what has become of the sandbox's changes.
type Status struct {
	// AwaitsUser means that the changes are on the host, and wait for the user to apply or discard them.
	AwaitsUser bool
	// LeftInSandbox means that the sandbox still holds changes that the last sync or collection did not deliver.
	LeftInSandbox bool
	// rounds counts the syncs that created pending refs. A later sync must use other names for its refs.
	rounds int
}

// excludedPaths are the paths, relative to the checkout, that are not part of the checkout's content.
type excludedPaths struct {
	// skip holds the paths in a copy that did not come from the checkout: the user's mounts, the host's git objects
	// and the staging directory.
	skip []string
	// forbidden holds the paths that the sandbox must neither see nor change: the state directory, and the git
	// directories that no private git directory replaces.
	forbidden []string
}

// protection lists the protected files, with the stamp of the git configuration from which the list was derived.
type protection struct {
	files protect.Files
	stamp protect.ConfigStamp
}

// visibility says which private files the sandbox can see in a bind-mounted workspace.
type visibility struct {
	// hidden holds the paths that are hidden from the current command. It is not stored.
	hidden []string
	// ownFiles holds the files that match a rule for hiding, but that the sandbox wrote itself.
	ownFiles []ownFile
}

// Root returns the path of the workspace in the sandbox.
func (r *Record) Root() string { return cmp.Or(r.Sandbox.Root, provider.WorkspaceDir) }

// NeedsSandbox reports whether the sandbox holds the only copy of its changes, because they have not been collected.
func (r *Record) NeedsSandbox() bool { return r.Copy && !fsutil.Exists(r.storage.changesFile()) }

// Reload picks up what other processes have stored since the record was loaded, and drops any collected changes. A
// process calls it after taking the shared lock of a kept sandbox.
func (r *Record) Reload() error {
	stored, err := LoadRecord(string(r.storage))
	if err != nil || stored == nil || len(stored.Repos) != len(r.Repos) {
		return errors.Join(err, fmt.Errorf("%s is missing or damaged", r.storage.recordFile()))
	}
	r.protection = stored.protection
	r.Status.rounds = stored.Status.rounds
	r.Status.LeftInSandbox = stored.Status.LeftInSandbox
	r.Rules.EnvFiles = sortedUnion(r.Rules.EnvFiles, stored.Rules.EnvFiles)
	r.visibility.ownFiles = stored.visibility.ownFiles
	r.Mounts = stored.Mounts
	for i, repo := range stored.Repos {
		r.Repos[i].SecondBaseline = repo.SecondBaseline
	}
	return r.DropCollected() // Another process may have been killed in the middle of a sync.
}

// DropCollected deletes the changes that CollectLive downloaded. The sandbox still has them.
func (r *Record) DropCollected() error {
	if !r.Copy {
		return nil
	}
	// The data file may be large, so it is removed even if the list cannot be.
	listErr := os.RemoveAll(r.storage.changesFile())
	dataErr := os.RemoveAll(r.storage.changesDataFile())
	return errors.Join(listErr, dataErr)
}

// AddEnvFiles makes more of the checkout's files count as secrets, for this and every later command. The caller must
// hold the session's shared lock.
func (r *Record) AddEnvFiles(names []string) error {
	if err := r.Reload(); err != nil {
		return err
	}
	r.Rules.EnvFiles = sortedUnion(r.Rules.EnvFiles, names)
	return r.Save()
}

// PrepareRestart readies the host for restarting a stopped sandbox, as bindmount.Table.CreatePlaceholders describes.
// The caller must hold the session's shared lock, and must remove the placeholders once the sandbox has started.
func (r *Record) PrepareRestart() (*bindmount.Placeholders, error) {
	if err := r.Reload(); err != nil {
		return nil, err
	}
	r.Mounts.UpdateIdentities()
	_ = r.Save() // A full disk must not keep the user from reaching the work in the sandbox.
	return r.Mounts.CreatePlaceholders()
}

func (r *Record) hostPath(name string) string { return filepath.Join(r.Checkout, name) }

// relativePath makes an absolute path in the sandbox relative to the workspace.
func (r *Record) relativePath(sandboxPath string) string {
	name, _ := fsutil.Below(r.Root(), sandboxPath)
	return name
}

// gitPaths returns where the sandbox finds the repository with index i.
func (r *Record) gitPaths(i int) gitPaths {
	if r.Copy {
		return copiedGitPaths(r.Root(), r.Repos, i)
	}
	return boundGitPaths(r.Repos[i], i)
}

// stagingDir returns the directory of a copy in which uploads wait to be moved into place. It is inside .git if
// possible, so that git does not list the uploads.
func (r *Record) stagingDir() string {
	if len(r.Repos) > 0 {
		return ".git/parallel-cc-incoming"
	}
	return ".parallel-cc-incoming"
}

// collectedChanges returns the changes of a copy that have been collected and not applied.
func (r *Record) collectedChanges() (transfer.Changes, error) {
	return transfer.LoadChanges(r.storage.changesFile())
}
