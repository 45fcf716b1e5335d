package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"parallel-cc/internal/fsutil"
)

// A kept sandbox is idle from the moment that it is seen to have no process, until
// its next command is admitted. Whatever changes in a mounted checkout in that time
// is the user's doing. The callers of MarkIdle and MarkBusy hold the session's shared lock.

func (w *Workspace) idleFile() string { return filepath.Join(w.dir, "idle") }

func (w *Workspace) isIdle() bool { return fsutil.Exists(w.idleFile()) }

// MarkIdle follows a SyncOut that began when the sandbox had no process.
func (w *Workspace) MarkIdle() {
	if !w.Copy {
		_ = os.WriteFile(w.idleFile(), nil, 0o600) // without it, changes count as the sandbox's, which is the safe side
	}
}

// MarkBusy comes before a command. It accepts what the user has done to the guards
// meanwhile, and saves those that no mount protects.
func (w *Workspace) MarkBusy() error {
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
	if err := w.backUpGuards(); err != nil {
		return err
	}
	return os.RemoveAll(w.idleFile())
}

// hasNewHostRepository reports whether the user, and not the sandbox, has put a
// .git into a mounted checkout that had none.
func (w *Workspace) hasNewHostRepository() bool {
	hadNone := strings.HasPrefix(w.GitSettings, "false")
	return hadNone && w.isIdle() && fsutil.Exists(w.hostPath(".git"))
}
