package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
)

// A kept sandbox is idle from the moment that it is seen to have no process, until
// its next command is admitted. Whatever changes in a mounted checkout in that time
// is the user's doing. The callers of MarkIdle and MarkBusy hold the session's shared lock.

func (w *Workspace) idleFile() string { return filepath.Join(w.dir, "idle") }

func (w *Workspace) isIdle() bool { return fsutil.Exists(w.idleFile()) }

// MarkIdle is for a sandbox that has no process, and has changed no guard since they were last checked.
func (w *Workspace) MarkIdle() {
	if !w.Copy {
		_ = os.WriteFile(w.idleFile(), nil, 0o600) // without it, changes count as the sandbox's, which is the safe side
	}
}

// MarkBusy comes before a command, and accepts what the user has done to the guards
// meanwhile. With backUp, those that no mount protects are restored if they change before the next sync.
func (w *Workspace) MarkBusy(backUp bool) error {
	if w.Copy {
		return nil
	}
	if w.hasNewHostRepository() {
		return errors.New("the checkout has become a git repository since the sandbox was made, and the sandbox could write its .git")
	}
	if w.isIdle() && len(w.brokenGuards()) > 0 {
		w.fingerprintGuards()
		if err := w.Save(); err != nil {
			return err
		}
	}
	if backUp {
		if err := w.backUpGuards(); err != nil {
			return err
		}
	}
	return os.RemoveAll(w.idleFile())
}

// hasNewHostRepository reports whether the user, and not the sandbox, has put a
// .git into a mounted checkout that had none.
func (w *Workspace) hasNewHostRepository() bool {
	hadNone := strings.HasPrefix(w.GitSettings, "false")
	return hadNone && w.isIdle() && fsutil.Exists(w.hostPath(".git"))
}

// NewGuardsTime returns when the oldest part of the guards that have appeared was
// written. It reports false unless their appearance is all that a check would find.
func (w *Workspace) NewGuardsTime() (oldest time.Time, found bool) {
	if w.Copy || w.isIdle() {
		return oldest, false
	}
	broken := w.brokenGuards()
	oldest = time.Now()
	for _, g := range broken {
		if g.Fingerprint != "" {
			return oldest, false
		}
		err := filepath.Walk(w.hostPath(g.Path), func(file string, info fs.FileInfo, err error) error {
			if err != nil {
				return err
			}
			if changed := time.Unix(0, fsutil.Changed(file, info)); changed.Before(oldest) {
				oldest = changed
			}
			return nil
		})
		if err != nil {
			return oldest, false
		}
	}
	return oldest, len(broken) > 0
}
