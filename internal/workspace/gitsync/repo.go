package gitsync

import (
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitconfig"
)

// Repo is a repository on the host, either the checkout's own or a submodule's, together with one sandbox's private
// directory for it. The exported fields are stored in the session. The others are read from the repository on demand.
type Repo struct {
	// Checkout is the top of the whole checkout.
	Checkout string `json:"checkout"`
	// Path is the repository's work tree, relative to Checkout.
	Path string `json:"path"`
	// GitDir is the git directory of this work tree. It differs from CommonDir only in a linked worktree.
	GitDir string `json:"gitDir"`
	// CommonDir holds the objects, the refs and the configuration, which all worktrees share.
	CommonDir string `json:"commonDir"`
	// HashSize is the length of an object ID in bytes.
	HashSize int `json:"hashSize"`
	// ReadOnlyReason is the reason why nothing may be imported, or "".
	ReadOnlyReason string `json:"readOnly,omitempty"`

	// PinRefPrefix is the prefix of the host's refs that protect the baseline's commits from `git gc`, or "".
	PinRefPrefix string `json:"pinned,omitempty"`
	// LFSFilter and CleanFilter are the filter commands with which the private directory was written.
	LFSFilter   string `json:"lfsFilter,omitempty"`
	CleanFilter string `json:"cleanFilter,omitempty"`
	// RescuedRefs are the pending refs that keep the work while the work tree is missing.
	RescuedRefs []string `json:"rescued,omitempty"`
	// Hidden holds the paths that were hidden from the sandbox in a mounted checkout.
	Hidden []string `json:"hidden,omitempty"`
	// Withheld, if set, reports whether the host has a file at a path that the sandbox was not given.
	Withheld func(name string) bool `json:"-"`
	// SecondBaseline says which of two alternating directories holds the baseline.
	SecondBaseline bool `json:"secondBaseline,omitempty"`

	// PausedDir is the directory that keeps an unfinished rebase from one run to the next.
	PausedDir string `json:"paused"`

	// Dir is the repository's directory in the session. It holds the private directory and the baseline.
	Dir string `json:"-"`

	// config and index are the host's, as they were last loaded.
	config gitconfig.Config
	index  indexFile
	// earlyRefs is nil unless startListingRefs has a result that has not been taken.
	earlyRefs <-chan refListing
	// initial holds the files with which the baseline and the private directory were created.
	initial initialFiles
	// objectsRetained means that every object file of the host has a hard link in Dir.
	objectsRetained bool
	// cancelDelayedPin, if set, stops the timer of Pins.CreateLater, or waits for its work to end.
	cancelDelayedPin func()
}

// Top returns the absolute path of the repository's work tree.
func (r *Repo) Top() string { return filepath.Join(r.Checkout, r.Path) }

// PrivateDir returns the path of the git directory that the sandbox gets.
func (r *Repo) PrivateDir() string { return filepath.Join(r.Dir, "private") }

// git returns a Git for the host's repository.
func (r *Repo) git() Git { return newHostGit(r.Checkout, r.GitDir) }

// existsInWorkTree reports whether the host has anything at a path that is relative to the work tree.
func (r *Repo) existsInWorkTree(name string) bool { return fsutil.Exists(filepath.Join(r.Top(), name)) }

// usesReftable reports whether the repository is in the reftable format. Refs and reflogs are not files in that format,
// so only git can read or write them.
func (r *Repo) usesReftable() bool { return fsutil.IsDir(filepath.Join(r.CommonDir, "reftable")) }

// Clone returns a Repo for another sandbox, with a baseline and a private directory in dir. They have the content with
// which this Repo's were created.
func (r *Repo) Clone(dir string) (*Repo, error) {
	clone := *r
	clone.Dir = dir
	clone.PinRefPrefix = ""
	return &clone, clone.Private().writeInitialFiles()
}
