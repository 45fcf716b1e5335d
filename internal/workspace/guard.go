package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/pathutil"
	"parallel-cc/internal/workspace/protect"
)

// reasonProtected is the reason given for not writing a protected file.
const reasonProtected = "git on the host runs it or reads settings from it"

// Guard watches the protected files of a workspace, and undoes the changes that no read-only mount could prevent.
//
// To tell the user's changes from the sandbox's, it tracks whether a kept sandbox is idle. A sandbox is idle from the
// moment that it is seen to have no process until its next command is admitted. Whatever changes in a bind-mounted
// checkout during that time was changed by the user.
type Guard struct{ record *Record }

// NewGuard returns the guard of a workspace.
func NewGuard(record *Record) Guard { return Guard{record: record} }

// MarkIdle notes that the sandbox has no process, and has changed no protected file since the last check. The caller
// must hold the session's shared lock.
func (g Guard) MarkIdle() {
	if g.record.Copy {
		return
	}
	// If the write fails, later changes count as the sandbox's, which is the safe assumption.
	_ = os.WriteFile(g.record.storage.idleFile(), nil, 0o600)
}

// BusyOptions are the options of Guard.MarkBusy.
type BusyOptions struct {
	// BackUp backs up the protected files that have no read-only mount. If such a file changes, the next sync restores
	// the file. Without a backup, the sync only warns.
	BackUp bool
}

// MarkBusy must precede each command in a kept sandbox. It accepts the changes that the user made to protected files
// while the sandbox was idle. The caller must hold the session's shared lock.
func (g Guard) MarkBusy(options BusyOptions) error {
	r := g.record
	if r.Copy {
		return nil
	}
	if g.userCreatedRepository() {
		return errors.New("the checkout has become a git repository since the sandbox was created, " +
			"so its .git directory is not protected from the sandbox")
	}
	if g.isIdle() && len(g.changedFiles()) > 0 {
		r.protection.files.UpdateFingerprints(r.Checkout)
		if err := r.Save(); err != nil {
			return err
		}
	}
	if err := g.updateHookMirrors(); err != nil {
		return err
	}
	if options.BackUp {
		if err := g.backUp(); err != nil {
			return err
		}
	}
	return os.RemoveAll(r.storage.idleFile())
}

// NewFilesSince returns when the oldest part of the newly created protected files was written. It reports false if
// there is no such file, if an existing protected file has changed too, or if the sandbox is already marked idle.
func (g Guard) NewFilesSince() (time.Time, bool) {
	if g.record.Copy || g.isIdle() {
		return time.Time{}, false
	}
	changed := g.changedFiles()
	oldest := time.Now()
	for _, f := range changed {
		if f.Fingerprint != "" {
			return time.Time{}, false
		}
		err := filepath.Walk(g.record.hostPath(f.Path), func(file string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			if written := time.Unix(0, fsutil.Changed(file, info)); written.Before(oldest) {
				oldest = written
			}
			return nil
		})
		if err != nil {
			return time.Time{}, false
		}
	}
	return oldest, len(changed) > 0
}

func (g Guard) isIdle() bool { return fsutil.Exists(g.record.storage.idleFile()) }

// userCreatedRepository reports whether the user, and not the sandbox, has put a .git into a bind-mounted checkout
// that had none.
func (g Guard) userCreatedRepository() bool {
	return g.record.protection.stamp.HadNoGitDir() && g.isIdle() && fsutil.Exists(g.record.hostPath(".git"))
}

func (g Guard) changedFiles() protect.Files {
	return g.record.protection.files.Changed(g.record.Checkout)
}

func (g Guard) backups() protect.Backups {
	return protect.Backups{Checkout: g.record.Checkout, Dir: g.record.storage.backupDir()}
}

// backUp backs up the existing protected files that the sandbox could write.
func (g Guard) backUp() error {
	for _, f := range g.record.protection.files {
		if !g.needsBackup(f) {
			continue
		}
		if err := g.backups().Save(f); err != nil {
			return fmt.Errorf("back up the git hook or configuration file %s, which the sandbox can write to: %w",
				f.Path, err)
		}
	}
	return nil
}

func (g Guard) needsBackup(f protect.File) bool {
	if f.WatchOnly || f.Fingerprint == "" {
		return false
	}
	file := g.record.hostPath(f.Path)
	return fsutil.Exists(file) && pathutil.IsSymlinkFree(filepath.Dir(file)) && !g.record.Mounts.Protects(file)
}

// refresh adds the files that have become protected since the sandbox was created, and saves the record.
func (g Guard) refresh(ctx context.Context) error {
	r := g.record
	if r.protection.stamp.IsCurrent(r.Checkout, r.Repos) || g.userCreatedRepository() {
		return nil
	}
	current, err := inspectAgain(ctx, r)
	if err != nil {
		return err
	}
	candidates := slices.Clone(current.protection.files)
	// If a bind-mounted workspace had no repository, any repository there now may be the sandbox's own.
	hadNoRepo := !r.Copy && len(r.Repos) == 0
	if hadNoRepo && r.protection.stamp.HadNoGitDir() && fsutil.IsDir(r.hostPath(".git")) {
		candidates = append(candidates, protect.File{Path: ".git/config"}, protect.File{Path: ".git/hooks"})
	}
	for _, f := range candidates {
		if r.protection.files.Has(f.Path) {
			continue
		}
		f.Fingerprint = protect.Fingerprint(r.hostPath(f.Path))
		if f.Fingerprint != "" && hadNoRepo {
			f.WatchOnly = true // Later commands in the sandbox may have good reason to change the file.
		}
		r.protection.files = append(r.protection.files, f)
	}
	r.protection.stamp = current.protection.stamp.WithUsualSources(r.Checkout, r.Repos)
	return r.Save()
}

// repair undoes the sandbox's changes to protected files in a bind-mounted workspace, and returns a warning for each.
// It must run before any git command on the host can obey those changes.
func (g Guard) repair() []string {
	if g.isIdle() || g.record.checkoutIsReplaced() {
		return nil // The sandbox cannot have written the files.
	}
	var warnings []string
	for _, f := range g.changedFiles() {
		if !g.isWorktreeGitFile(f) {
			warnings = append(warnings, g.backups().Repair(f))
		}
	}
	return warnings
}

// isWorktreeGitFile reports whether f is the .git file of a linked worktree, exactly as the host's git writes it.
func (g Guard) isWorktreeGitFile(f protect.File) bool {
	return slices.ContainsFunc(g.record.Repos, func(repo *gitsync.Repo) bool {
		return repo.Worktrees().IsPointer(g.record.hostPath(f.Path))
	})
}

// isMountedReadOnly reports whether a path relative to the checkout is part of a protected file with a read-only mount.
func (g Guard) isMountedReadOnly(name string) bool {
	return slices.ContainsFunc(g.record.protection.files, func(f protect.File) bool {
		_, below := fsutil.Below(f.Path, name)
		return below && !f.WatchOnly && g.record.Mounts.Protects(g.record.hostPath(f.Path))
	})
}

// refusal returns why a file from a copy must not be written at a path relative to the checkout, or "" if it may.
func (g Guard) refusal(name string) string {
	if g.record.protection.files.Overlaps(name) {
		return reasonProtected
	}
	return ""
}
