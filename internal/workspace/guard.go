package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
)

// Guard is a path in the checkout from which the host's git takes a program or
// its configuration. In a mounted checkout it is read-only if it can be, and is
// compared afterwards. From a copy, changes to it wait for the user.
type Guard struct {
	Path string `json:"path"`
	// WatchOnly is for a file that everyday work edits.
	WatchOnly bool `json:"watchOnly,omitempty"`
	// Fingerprint is empty for a path that did not exist.
	Fingerprint string `json:"fingerprint,omitempty"`
}

func (w *Workspace) findGuards() {
	add := func(file string, watchOnly bool) {
		resolved, _ := fsutil.Resolve(file)
		for _, file := range []string{file, resolved} {
			name, inside := fsutil.Within(w.Checkout, file)
			if inside && name != "." && !w.inGitDir(file) && !slices.ContainsFunc(w.Guards, func(g Guard) bool { return g.Path == name }) {
				w.Guards = append(w.Guards, Guard{Path: name, WatchOnly: watchOnly})
			}
		}
	}
	for _, repo := range slices.Concat(w.Repos, w.unusable) {
		if pointer := filepath.Join(repo.Top(), ".git"); pointer != repo.GitDir {
			w.Guards = append(w.Guards, Guard{Path: path.Join(repo.Path, ".git"), WatchOnly: true})
		}
		if name, inside := fsutil.Within(w.Checkout, repo.CommonDir); inside && name != "." && !w.isReplaced(name) {
			w.Forbidden = append(w.Forbidden, name)
		}
	}
	if name, inside := fsutil.Within(w.Checkout, w.options.StateDir); inside {
		w.Forbidden = append(w.Forbidden, name)
	}
	for _, repo := range w.Repos {
		for _, file := range slices.Concat(repo.HookPaths(), repo.Worktrees()) {
			add(file, false)
		}
		for _, file := range repo.HookManifests() {
			add(file, true)
		}
	}
	for _, file := range w.hardLinksToHooks() {
		add(file, false)
	}
	// The host's git enters a submodule as soon as there is a repository in it.
	for _, link := range w.vacant {
		if !w.isEmptyDir(link) {
			add(w.hostPath(link+"/.git"), false)
		}
	}
}

// userGitFiles are where git takes the user's own settings from.
func userGitFiles() []string {
	home, _ := os.UserHomeDir()
	home, _ = fsutil.Resolve(home)
	return []string{cmp.Or(os.Getenv("GIT_CONFIG_GLOBAL"), filepath.Join(home, ".gitconfig")), filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", "config")}
}

// stampGitSettings is much quicker than asking git.
func (w *Workspace) stampGitSettings() string {
	files := userGitFiles()
	for _, repo := range w.Repos {
		files = append(files, filepath.Join(repo.CommonDir, "config"), filepath.Join(repo.GitDir, "config.worktree"), filepath.Join(repo.CommonDir, "worktrees"), filepath.Join(repo.CommonDir, "hooks"))
	}
	stamp := fmt.Sprint(fsutil.Exists(w.hostPath(".git")))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			stamp += fmt.Sprint(" ", info.ModTime().UnixNano())
		}
	}
	return stamp
}

// renewGuards adds what the host's git has come to obey since the sandbox was made.
func (w *Workspace) renewGuards(ctx context.Context) error {
	stamp := w.stampGitSettings()
	if stamp == w.GitSettings || w.hasNewHostRepository() {
		return nil
	}
	now, err := w.lookAgain(ctx)
	if err != nil {
		return err
	}
	if len(w.Repos) == 0 && strings.HasPrefix(w.GitSettings, "false") && !w.Copy && fsutil.IsDir(w.hostPath(".git")) {
		now.Guards = append(now.Guards, Guard{Path: ".git/config"}, Guard{Path: ".git/hooks"})
	}
	for _, g := range now.Guards {
		if slices.ContainsFunc(w.Guards, func(old Guard) bool { return old.Path == g.Path }) {
			continue
		}
		g.Fingerprint = fingerprint(w.hostPath(g.Path))
		if g.Fingerprint != "" && !w.Copy && len(w.Repos) == 0 {
			g.WatchOnly = true // the repository may be the sandbox's own, whose commands go on changing it
		}
		w.Guards = append(w.Guards, g)
	}
	w.GitSettings = stamp
	return w.Save()
}

// isReplaced reports whether name is in a .git whose place a private directory takes.
func (w *Workspace) isReplaced(name string) bool {
	return slices.ContainsFunc(w.Repos, func(repo *gitsync.Repo) bool { return path.Join(repo.Path, ".git") == fsutil.GitPrefix(name) })
}

func (w *Workspace) inGitDir(file string) bool {
	return slices.ContainsFunc(w.Repos, func(repo *gitsync.Repo) bool {
		_, inside := fsutil.Within(repo.CommonDir, file)
		return inside
	})
}

func (w *Workspace) isEmptyDir(name string) bool {
	resolved, _ := fsutil.Resolve(w.hostPath(name))
	entries, err := os.ReadDir(resolved)
	return err == nil && len(entries) == 0 && resolved == w.hostPath(name)
}

// fingerprint covers what a path leads to: names, modes and content.
func fingerprint(file string) string {
	const maxContent = 64 << 20
	if !fsutil.Exists(file) {
		return ""
	}
	hash, room := sha256.New(), int64(maxContent)
	resolved, _ := fsutil.Resolve(file)
	_ = filepath.WalkDir(resolved, func(file string, _ fs.DirEntry, _ error) error {
		info, err := os.Lstat(file)
		if err != nil {
			return nil //nolint:nilerr // its absence changes the hash
		}
		target, _ := os.Readlink(file)
		fmt.Fprintf(hash, "%q %q %v\n", file, target, info.Mode())
		if !info.Mode().IsRegular() {
			return nil
		}
		if room -= info.Size(); room < 0 {
			fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		} else if content, err := os.OpenFile(file, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil { //nolint:gosec // it is only hashed
			_, _ = io.CopyN(hash, content, info.Size())
			_ = content.Close()
		}
		return nil
	})
	return hex.EncodeToString(hash.Sum(nil))
}

func (w *Workspace) fingerprintGuards() {
	for i, g := range w.Guards {
		w.Guards[i].Fingerprint = fingerprint(w.hostPath(g.Path))
	}
}

func (w *Workspace) brokenGuards() []Guard {
	return slices.DeleteFunc(slices.Clone(w.Guards), func(g Guard) bool { return fingerprint(w.hostPath(g.Path)) == g.Fingerprint })
}

// checkGuards undoes what the sandbox may have done where no mount could prevent
// it, before any git of ours or the user's can obey that. It returns warnings.
func (w *Workspace) checkGuards() []string {
	if w.isIdle() || w.checkoutIsReplaced() {
		return nil // the sandbox cannot have written these files
	}
	var warnings []string
	for _, g := range w.brokenGuards() {
		if !w.isWorktreePointer(g) {
			warnings = append(warnings, w.repairGuard(g))
		}
	}
	return warnings
}

// isWorktreePointer reports whether a guard is the .git file of a worktree, as the host's git writes it.
func (w *Workspace) isWorktreePointer(g Guard) bool {
	return slices.ContainsFunc(w.Repos, func(repo *gitsync.Repo) bool { return repo.IsWorktreePointer(w.hostPath(g.Path)) })
}

// repairGuard returns a warning.
func (w *Workspace) repairGuard(g Guard) string {
	aside := g.Path + ".from-sandbox"
	if g.Fingerprint == "" && !g.WatchOnly && w.moveAside(g.Path, aside) {
		return fmt.Sprintf("%s appeared during the run, and your git would run or obey it; it is now %s, to move back if you trust it", g.Path, aside)
	}
	if backup := w.changedBackup(g); backup != nil && w.moveAside(g.Path, aside) {
		if err := w.restore(backup); err != nil {
			return fmt.Sprintf("%s changed during the run, and your git runs or obeys it; it is now %s, and the earlier version could not be restored: %v", g.Path, aside, err)
		}
		return fmt.Sprintf("%s changed during the run, and your git runs or obeys it; the earlier version is restored, and the changed one is %s", g.Path, aside)
	}
	return g.Path + " changed during the run, and your git runs or obeys it; look at it before you use git here"
}

func (w *Workspace) moveAside(name, aside string) bool {
	root, err := os.OpenRoot(w.Checkout)
	if err != nil {
		return false
	}
	defer root.Close()
	// Whatever is in the way makes room, or the sandbox could use it to block the move.
	if _, err := root.Lstat(aside); err == nil {
		_ = root.Rename(aside, aside+"-"+rand.Text()[:8])
	}
	return root.Rename(name, aside) == nil
}

// isFrozen reports whether a mounted checkout had name read-only.
func (w *Workspace) isFrozen(name string) bool {
	return slices.ContainsFunc(w.Guards, func(g Guard) bool {
		_, below := fsutil.Below(g.Path, name)
		return below && !g.WatchOnly && w.isProtected(w.hostPath(g.Path))
	})
}

// guardedReason is for a change that comes back from a copy.
func (w *Workspace) guardedReason(name string) string {
	name = strings.ToLower(name) // as some file systems see it
	for _, g := range w.Guards {
		_, below := fsutil.Below(strings.ToLower(g.Path), name)
		_, above := fsutil.Below(name, strings.ToLower(g.Path)) // a link there could lead anywhere
		if (below || above) && fsutil.GitPrefix(g.Path) == "" {
			return "your git runs or obeys it"
		}
	}
	return ""
}
