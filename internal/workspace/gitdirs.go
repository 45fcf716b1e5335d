package workspace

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

// In a mounted checkout nothing can keep a sandbox from making a directory that
// the host's git takes for a repository, so they are looked for afterwards.

// dirIndex remembers the directories of a checkout. Only one whose ctime has
// changed can have new entries, so a scan after the first reads few of them.
type dirIndex struct {
	mutex sync.Mutex
	top   indexedDir
}

type indexedDir struct {
	stamp  fsutil.ChangeStamp
	listed time.Time
	// subdirs is nil until the directory is listed.
	subdirs map[string]*indexedDir
	// isGitDir means that git would take it for a repository, and wasGitDir that it would have before the run too.
	isGitDir, wasGitDir bool
	// pointer is the name of a .git in it that is no directory.
	pointer string
}

// gitDirScan is one pass over the checkout.
type gitDirScan struct {
	checkout string
	since    time.Time
	// ours holds the paths that the sandbox cannot write.
	ours []string
	// workers bounds the goroutines.
	workers chan struct{}
	group   sync.WaitGroup
	mutex   sync.Mutex
	found   []string
}

func (w *Workspace) checkedFile() string { return filepath.Join(w.dir, "gitdirs-checked") }

func (w *Workspace) newGitDirScan() *gitDirScan {
	scan := &gitDirScan{checkout: w.Checkout, since: w.Started, ours: slices.Clone(w.Forbidden), workers: make(chan struct{}, runtime.NumCPU())}
	if text, err := os.ReadFile(w.checkedFile()); err == nil {
		_ = scan.since.UnmarshalText(text) // a damaged one only repeats a warning
	}
	for _, repo := range w.Repos {
		scan.ours = append(scan.ours, path.Join(repo.Path, ".git"))
	}
	for _, guard := range w.Guards {
		if path.Base(guard.Path) == ".git" { // which is checked as a guard
			scan.ours = append(scan.ours, guard.Path)
		}
	}
	return scan
}

// indexDirs lists the checkout in the background, while the sandbox starts. The goroutine ends with the listing.
func (w *Workspace) indexDirs() {
	w.dirs = &dirIndex{}
	go w.newGitDirScan().run(w.dirs)
}

// changedGitDirs returns the repositories in a mounted checkout that have appeared,
// or whose configuration or hooks have changed, since the last report.
func (w *Workspace) changedGitDirs() []string {
	if w.Copy {
		return nil
	}
	if w.dirs == nil {
		w.dirs = &dirIndex{}
	}
	return w.newGitDirScan().run(w.dirs)
}

// reportGitDirs adds a warning for changedGitDirs. lasting means that it will be called again.
func (w *Workspace) reportGitDirs(lasting bool, result *Result) {
	now, _ := time.Now().MarshalText()
	found := w.changedGitDirs()
	if len(found) == 0 {
		return
	}
	const shown = 20
	result.Warnings = append(result.Warnings, "git would take these for repositories and run what their configuration and hooks name, "+
		"and they appeared or changed during the run; look at them before you use git there: "+SummarizeUpTo(shown, found))
	if lasting {
		_ = fsutil.WriteVolatile(w.checkedFile(), now, 0o600) // without it, the warning is repeated
	}
}

func (s *gitDirScan) run(index *dirIndex) []string {
	index.mutex.Lock()
	defer index.mutex.Unlock()
	s.visit(&index.top, ".")
	s.group.Wait()
	slices.Sort(s.found)
	return s.found
}

func (s *gitDirScan) visit(dir *indexedDir, name string) {
	file := filepath.Join(s.checkout, name)
	stamp, err := fsutil.ReadChangeStamp(file)
	if err != nil {
		return
	}
	// The kernel takes a ctime from a clock that lags by up to a tick.
	const tick = 20 * time.Millisecond
	if dir.subdirs == nil || stamp != dir.stamp || stamp.Since(dir.listed.Add(-tick)) {
		s.list(dir, name, stamp)
	}
	if dir.isGitDir && s.gitDirChanged(dir, file) {
		s.report(name)
	}
	if dir.pointer != "" && s.pointerChanged(file, dir.pointer) {
		s.report(path.Join(name, dir.pointer))
	}
	for entry, subdir := range dir.subdirs {
		select {
		case s.workers <- struct{}{}:
			s.group.Go(func() {
				s.visit(subdir, path.Join(name, entry))
				<-s.workers
			})
		default:
			s.visit(subdir, path.Join(name, entry))
		}
	}
}

func (s *gitDirScan) report(name string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.found = append(s.found, name)
}

func (s *gitDirScan) list(dir *indexedDir, name string, stamp fsutil.ChangeStamp) {
	file, before := filepath.Join(s.checkout, name), *dir
	*dir = indexedDir{stamp: stamp, listed: time.Now(), subdirs: map[string]*indexedDir{}}
	entries, err := os.ReadDir(file)
	mayBeGitDir := err != nil // git needs no permission to list it
	for _, entry := range entries {
		isGitName := fsutil.IsGitName(entry.Name())
		switch {
		case (isGitName || entry.IsDir()) && slices.Contains(s.ours, path.Join(name, entry.Name())):
		case entry.IsDir() && before.subdirs[entry.Name()] != nil:
			dir.subdirs[entry.Name()] = before.subdirs[entry.Name()]
		case entry.IsDir():
			dir.subdirs[entry.Name()] = &indexedDir{}
		case isGitName:
			dir.pointer = entry.Name()
		case !mayBeGitDir:
			mayBeGitDir = fsutil.GitDirPart(entry.Name()) == fsutil.PartHead
		}
	}
	dir.isGitDir = mayBeGitDir && fsutil.IsGitDir(file)
	if !dir.isGitDir {
		return
	}
	// Read after the listing, so that entries which came during it count as new.
	after, err := fsutil.ReadChangeStamp(file)
	dir.wasGitDir = (err == nil && !after.Since(s.since)) || (before.wasGitDir && before.stamp.Inode == stamp.Inode)
}

// gitDirChanged does not count new commits in a repository that is known to have been one before.
func (s *gitDirScan) gitDirChanged(dir *indexedDir, file string) bool {
	for _, name := range fsutil.GitDirPartNames() {
		if !dir.wasGitDir && s.changed(filepath.Join(file, name)) {
			return true
		}
	}
	changed := false
	for _, name := range fsutil.GitControlNames() {
		_ = filepath.WalkDir(filepath.Join(file, name), func(file string, _ fs.DirEntry, _ error) error {
			changed = changed || s.changed(file)
			return nil
		})
	}
	return changed
}

func (s *gitDirScan) changed(file string) bool {
	stamp, err := fsutil.ReadChangeStamp(file)
	return err == nil && stamp.Since(s.since)
}

// pointerChanged is for a .git that is a file or a link. One that leads nowhere on this machine is harmless.
func (s *gitDirScan) pointerChanged(dir, name string) bool {
	if !s.changed(filepath.Join(dir, name)) {
		return false
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return true
	}
	defer root.Close()
	const maxPointer = 1 << 20 // as in git
	content, err := fsutil.ReadRegular(root, name, maxPointer)
	if err != nil {
		return true
	}
	target, isPointer := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), "gitdir: ")
	target, _, _ = strings.Cut(target, "\x00")
	if !filepath.IsAbs(target) {
		target = dir + "/" + target // not cleaned, since it may pass through a link
	}
	return isPointer && fsutil.IsDir(target)
}
