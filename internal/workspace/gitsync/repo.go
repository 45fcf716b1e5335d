package gitsync

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
)

// Limits on what is read from a private directory.
const (
	maxText  = 256 << 20 // any one file but an object
	maxRefs  = 1_000_000
	maxBytes = 32 << 30 // of new objects
)

// Repo is a repository of the host: the checkout's own, or a submodule's.
type Repo struct {
	// Checkout is the top of the whole checkout, and Path this work tree within it.
	Checkout  string `json:"checkout"`
	Path      string `json:"path"`
	GitDir    string `json:"gitDir"`
	CommonDir string `json:"commonDir"`
	// HashSize is the length of an object's name in bytes.
	HashSize int `json:"hashSize"`
	// ReadOnly, if set, says why nothing may come home.
	ReadOnly string `json:"readOnly,omitempty"`

	// Pinned starts the refs of the host's that keep the sandbox's base from `git gc`.
	Pinned string `json:"pinned,omitempty"`
	// LFSFilter and CleanFilter are those of the Setup.
	LFSFilter   string `json:"lfsFilter,omitempty"`
	CleanFilter string `json:"cleanFilter,omitempty"`
	// Rescued holds the refs that keep the work while the work tree is gone.
	Rescued []string `json:"rescued,omitempty"`
	// Hidden holds the paths that a mounted checkout had covered.
	Hidden []string `json:"hidden,omitempty"`
	// Withheld, if set, reports whether the host has a file at a path that the sandbox was not given.
	Withheld func(name string) bool `json:"-"`
	// SecondBaseline says which of two directories holds the baseline.
	SecondBaseline bool `json:"secondBaseline,omitempty"`

	// Paused is a directory that lasts from run to run, for an unfinished rebase.
	Paused string `json:"paused"`

	// Dir holds the private directory, and the baseline to compare it with.
	Dir string `json:"-"`

	config  config
	index   []byte
	indexed time.Time
	// isRetained means that all the host's object files are linked in Dir.
	isRetained    bool
	cancelLatePin func()
	// first holds the files of the baseline and of the private directory, as Fill made them.
	first struct{ baseline, private files }
}

// Top is the repository's work tree.
func (r *Repo) Top() string { return filepath.Join(r.Checkout, r.Path) }

// Private is the git directory that the sandbox gets.
func (r *Repo) Private() string { return filepath.Join(r.Dir, "private") }

func (r *Repo) baseline() string {
	if r.SecondBaseline {
		return filepath.Join(r.Dir, "baseline-2")
	}
	return filepath.Join(r.Dir, "baseline")
}

func (r *Repo) host() Git { return hostGit(r.Checkout, r.GitDir) }

// Open reads the repository whose .git is at path within the checkout. With an
// error, the Repo still tells what is known of its place.
func Open(ctx context.Context, checkout, path, dir string) (*Repo, error) {
	r := &Repo{Checkout: checkout, Path: path, Dir: dir}
	err := r.locate()
	if err == nil {
		err = r.readConfig(ctx)
	}
	if err == nil {
		err = r.checkPointer()
	}
	if err == nil {
		r.index, r.indexed, err = r.readHostIndex(ctx)
	}
	if err != nil {
		return r, err
	}
	if operation := operationIn(r.GitDir); operation != "" {
		r.ReadOnly = operation + " is in progress"
	}
	return r, os.MkdirAll(r.Private(), 0o755)
}

func (r *Repo) locate() error {
	dotGit := filepath.Join(r.Top(), ".git")
	info, err := os.Lstat(dotGit)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		r.GitDir = dotGit
	case info.Mode().IsRegular():
		pointer, ok := strings.CutPrefix(lineIn(r.Top(), ".git"), "gitdir: ")
		if r.GitDir = resolveFrom(r.Top(), pointer); !ok || r.GitDir == "" {
			return errors.New(".git points at a directory that does not exist")
		}
	default:
		r.GitDir = resolveFrom(r.Top(), ".git")
		r.CommonDir = r.GitDir
		return errors.New(".git is a symbolic link")
	}
	r.CommonDir = r.GitDir
	if common := lineIn(r.GitDir, "commondir"); common != "" {
		r.CommonDir = resolveFrom(r.GitDir, common)
	}
	if !fsutil.Exists(filepath.Join(r.GitDir, "HEAD")) || !isObjectStore(resolveFrom(r.CommonDir, "objects")) {
		return errors.New(".git is not a repository")
	}
	return nil
}

// checkPointer has the repository vouch for a work tree that points at it. An
// earlier sandbox could have written the pointer, to get at another repository.
func (r *Repo) checkPointer() error {
	_, inside := fsutil.Within(r.Top(), r.CommonDir)
	tree := r.config.get("core.worktree")
	switch {
	case r.GitDir != r.CommonDir:
		if r.CommonDir == filepath.Dir(filepath.Dir(r.GitDir)) && sameFile(resolveFrom(r.GitDir, lineIn(r.GitDir, "gitdir")), filepath.Join(r.Top(), ".git")) {
			return nil
		}
		return errors.New("the repository does not list this worktree; run `git worktree repair`")
	case tree != "" && sameFile(resolveFrom(r.GitDir, tree), r.Top()):
		return nil
	case tree == "" && (inside || (filepath.Base(r.GitDir) != ".git" && !r.config.isTrue("core.bare"))):
		return nil
	}
	return errors.New(".git leads to a repository that has another work tree, or none")
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// resolveFrom returns "" for a path that does not exist.
func resolveFrom(dir, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	resolved, _ := fsutil.Resolve(name)
	return resolved
}

func isObjectStore(dir string) bool { return filepath.Base(dir) == "objects" && fsutil.IsDir(dir) }

// operationIn names what is under way and keeps its state as commands to run.
func operationIn(gitDir string) string {
	for _, operation := range [][2]string{{"rebase-merge", "a rebase"}, {"rebase-apply", "a rebase or am"}, {"sequencer", "a series of picks"}} {
		if fsutil.Exists(filepath.Join(gitDir, operation[0])) {
			return operation[1]
		}
	}
	return ""
}

// ObjectDirs returns the repository's object directory, then those it borrows from.
func (r *Repo) ObjectDirs() []string {
	const maxAlternates = 32
	dirs := []string{resolveFrom(r.CommonDir, "objects")}
	for i := 0; i < min(len(dirs), maxAlternates); i++ {
		for line := range strings.Lines(readIn(dirs[i], "info/alternates")) {
			if dir := resolveFrom(dirs[i], strings.TrimRight(line, "\r\n")); isObjectStore(dir) && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// LFSDir returns where the repository keeps the content of LFS files, or "".
func (r *Repo) LFSDir() string {
	if dir := resolveFrom(r.CommonDir, "lfs/objects"); isObjectStore(dir) {
		return dir
	}
	return ""
}

// Worktrees returns the .git files of the repository's linked worktrees.
func (r *Repo) Worktrees() []string {
	var pointers []string
	entries, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees"))
	for _, entry := range entries {
		admin := filepath.Join(r.CommonDir, "worktrees", entry.Name())
		if pointer := resolveFrom(admin, lineIn(admin, "gitdir")); filepath.Base(pointer) == ".git" {
			pointers = append(pointers, pointer)
		}
	}
	return pointers
}

// IsWorktreePointer reports whether a file is the .git of one of the repository's
// linked worktrees, and holds nothing but the path of that worktree's git directory.
func (r *Repo) IsWorktreePointer(file string) bool {
	if !slices.Contains(r.Worktrees(), file) {
		return false
	}
	top := filepath.Dir(file)
	target, isPointer := strings.CutPrefix(strings.TrimRight(readIn(top, ".git"), "\r\n"), "gitdir: ")
	// A path that takes a detour through the checkout could later be made to lead elsewhere.
	admin := filepath.Clean(target)
	if !isPointer || filepath.ToSlash(admin) != target {
		return false
	}
	if !filepath.IsAbs(admin) {
		admin = filepath.Join(top, admin)
	}
	return filepath.Dir(admin) == filepath.Join(r.CommonDir, "worktrees") && resolveFrom(admin, lineIn(admin, "gitdir")) == file
}

// neutral makes a fresh neutral repository that can read this one's objects.
func (r *Repo) neutral() (Git, error) {
	dir := filepath.Join(r.Dir, "neutral")
	if err := fsutil.RemoveAll(dir); err != nil {
		return Git{}, err
	}
	settings := r.config.format()
	for _, key := range []string{"core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode"} {
		if value := r.config.get(key); value != "" {
			settings = append(settings, setting{key: key, value: value})
		}
	}
	settings = append(settings, setting{key: "core.protectHFS", value: "true"})
	g, err := newNeutral(r.Checkout, dir, settings.String(), r.ObjectDirs()[:1])
	if shallow := readIn(r.CommonDir, "shallow"); shallow != "" && err == nil {
		err = put(dir, "shallow", shallow)
	}
	if err != nil {
		return g, fmt.Errorf("make a scratch repository: %w", err)
	}
	return g, nil
}

// Lister returns a neutral git that sees the work tree as the host's git does:
// with its index and its ignore rules.
func (r *Repo) Lister() (Git, error) {
	g, err := r.neutral()
	if err == nil {
		err = errors.Join(put(g.dir, "info/exclude", r.excludes()), r.writeIndex(g.dir))
	}
	return g.In(r.Top()), err
}

func (r *Repo) excludes() string {
	return r.config.userFile("core.excludesfile", "ignore") + "\n" + readIn(r.CommonDir, "info/exclude") + "\n"
}
