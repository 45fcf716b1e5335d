// Package gitscan finds the git directories that appeared or changed in a bind-mounted checkout. No mount can stop a
// sandbox from creating a directory that the host's git takes for a repository, so the checkout is searched afterwards.
package gitscan

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/fsutil"
)

// clockTick is how far the clock from which the kernel takes a ctime can lag behind the real time.
const clockTick = 20 * time.Millisecond

// maxGitFileSize is git's own limit on the size of a .git file.
const maxGitFileSize = 1 << 20

// Query says what a scan looks for.
type Query struct {
	// Checkout is the resolved path of the directory to search.
	Checkout string
	// Since is the time from which changes count.
	Since time.Time
	// Exclude holds the relative paths that are not searched, because the sandbox cannot write them.
	Exclude []string
}

// Index caches the directory tree of one checkout. A directory can only have new entries if its ctime has changed, so
// scans after the first list few directories. The zero value is ready for use, and is safe for concurrent use.
type Index struct {
	mu  sync.Mutex
	top directory
}

// directory is the cached state of one directory.
type directory struct {
	stamp    fsutil.ChangeStamp
	listedAt time.Time
	// subdirs is nil until the directory has been listed.
	subdirs map[string]*directory
	// isGitDir means that git would take the directory for a repository.
	isGitDir bool
	// wasGitDir means that isGitDir was already true before Query.Since.
	wasGitDir bool
	// gitFile is the name of a .git entry that is a file or a link, or "".
	gitFile string
}

// Scan returns, sorted and relative to the checkout, the git directories and .git files that have appeared or whose
// configuration or hooks have changed.
func (x *Index) Scan(query Query) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	s := &scan{Query: query, slots: make(chan struct{}, runtime.NumCPU())}
	s.visit(&x.top, ".")
	s.workers.Wait()
	slices.Sort(s.found)
	return s.found
}

// scan is one pass over the checkout.
type scan struct {
	Query
	// slots limits the number of workers.
	slots   chan struct{}
	workers sync.WaitGroup
	// mu guards found.
	mu    sync.Mutex
	found []string
}

func (s *scan) visit(dir *directory, name string) {
	file := filepath.Join(s.Checkout, name)
	stamp, err := fsutil.ReadChangeStamp(file)
	if err != nil {
		return
	}
	// A directory that changed within a tick of its listing may have changed again without getting a new ctime.
	if dir.subdirs == nil || stamp != dir.stamp || stamp.Since(dir.listedAt.Add(-clockTick)) {
		s.list(dir, name, stamp)
	}
	if dir.isGitDir && s.gitDirChanged(dir, file) {
		s.report(name)
	}
	if dir.gitFile != "" && s.gitFileChanged(file, dir.gitFile) {
		s.report(path.Join(name, dir.gitFile))
	}
	for entry, subdir := range dir.subdirs {
		select {
		case s.slots <- struct{}{}:
			s.workers.Go(func() {
				s.visit(subdir, path.Join(name, entry))
				<-s.slots
			})
		default:
			s.visit(subdir, path.Join(name, entry))
		}
	}
}

func (s *scan) report(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found = append(s.found, name)
}

// list reads the entries of a directory into its cached state, keeping the cached state of its subdirectories.
func (s *scan) list(dir *directory, name string, stamp fsutil.ChangeStamp) {
	file := filepath.Join(s.Checkout, name)
	previous := *dir
	*dir = directory{stamp: stamp, listedAt: time.Now(), subdirs: map[string]*directory{}}
	entries, err := os.ReadDir(file)
	mayBeGitDir := err != nil // Git can use a directory without permission to list it.
	for _, entry := range entries {
		isGitName := fsutil.IsGitName(entry.Name())
		if (isGitName || entry.IsDir()) && slices.Contains(s.Exclude, path.Join(name, entry.Name())) {
			continue
		}
		switch {
		case entry.IsDir() && previous.subdirs[entry.Name()] != nil:
			dir.subdirs[entry.Name()] = previous.subdirs[entry.Name()]
		case entry.IsDir():
			dir.subdirs[entry.Name()] = &directory{}
		case isGitName:
			dir.gitFile = entry.Name()
		case !mayBeGitDir:
			mayBeGitDir = fsutil.GitDirPart(entry.Name()) == fsutil.PartHead
		}
	}
	dir.isGitDir = mayBeGitDir && fsutil.IsGitDir(file)
	if !dir.isGitDir {
		return
	}
	// The stamp is read again, so that entries created during the listing count as new.
	after, err := fsutil.ReadChangeStamp(file)
	unchanged := err == nil && !after.Since(s.Since)
	dir.wasGitDir = unchanged || (previous.wasGitDir && previous.stamp.Inode == stamp.Inode)
}

// gitDirChanged reports whether a git directory is new, or has changed hooks or configuration. New commits do not
// count if the directory is known to have been a repository before.
func (s *scan) gitDirChanged(dir *directory, gitDir string) bool {
	for _, name := range fsutil.GitDirPartNames() {
		if !dir.wasGitDir && s.changed(filepath.Join(gitDir, name)) {
			return true
		}
	}
	changed := false
	for _, name := range fsutil.GitControlNames() {
		_ = filepath.WalkDir(filepath.Join(gitDir, name), func(file string, _ fs.DirEntry, _ error) error {
			changed = changed || s.changed(file)
			return nil
		})
	}
	return changed
}

func (s *scan) changed(file string) bool {
	stamp, err := fsutil.ReadChangeStamp(file)
	return err == nil && stamp.Since(s.Since)
}

// gitFileChanged reports whether a .git that is a file or a link has changed, and may lead git to a repository. A .git
// file that names no directory on the host is harmless.
func (s *scan) gitFileChanged(dir, name string) bool {
	if !s.changed(filepath.Join(dir, name)) {
		return false
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return true
	}
	defer root.Close()
	content, err := fsutil.ReadRegular(root, name, maxGitFileSize)
	if err != nil {
		return true
	}
	target, ok := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), "gitdir: ")
	if !ok {
		return false
	}
	target, _, _ = strings.Cut(target, "\x00")
	if !filepath.IsAbs(target) {
		target = dir + "/" + target // The path is not cleaned, because it may pass through a symbolic link.
	}
	return fsutil.IsDir(target)
}
