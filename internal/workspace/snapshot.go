package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

// Snapshot is a checkout as it stood at one moment, of which any number of
// sandboxes can each have a copy. It is safe for concurrent use.
type Snapshot struct {
	origin *Workspace
	files  *transfer.Snapshot
	// dirty holds, for each repository, the files that differed from its index.
	dirty [][]string
}

// Snapshot stores what Send would send. No sandbox gets w itself afterwards, so it never has work.
func (w *Workspace) Snapshot(ctx context.Context, workdir string, log provider.Log) (s *Snapshot, err error) {
	defer log.Status("")
	s = &Snapshot{origin: w}
	sources, err := w.gather(ctx, workdir, log)
	if err != nil {
		return nil, err
	}
	if s.files, err = transfer.NewSnapshot(ctx, w.dir, sources, showProgress(log)); err != nil {
		return nil, fmt.Errorf("copy the checkout: %w", err)
	}
	if s.dirty, err = w.dirtyFiles(ctx); err == nil {
		err = transfer.Changes{}.Save(w.changesFile())
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close deletes the stored files. Copies that were sent do not need them to come home.
func (s *Snapshot) Close() { s.files.Close() }

// Open is the function Open, for a copy of the snapshot.
func (s *Snapshot) Open(dir string) (w *Workspace, err error) {
	w = new(*s.origin)
	w.snapshot, w.Notices, w.secrets = s, nil, nil
	w.Repos, w.Guards, w.Skip = slices.Clone(w.Repos), slices.Clone(w.Guards), slices.Clone(w.Skip)
	err = w.occupy(dir)
	for i := 0; i < len(w.Repos) && err == nil; i++ {
		w.Repos[i], err = w.Repos[i].Clone(w.repoDir(i))
	}
	return w, err
}

// Names of what Export writes.
const (
	PatchFile  = "changes.patch"
	ChangedDir = "changed-files"
)

// Export writes a snapshot's collected changes below dir, as files and as a
// patch against the snapshot, and counts them. It leaves out what git ignores.
func (w *Workspace) Export(ctx context.Context, dir string) (files int, err error) {
	changes, err := transfer.LoadChanges(w.changesFile())
	if err != nil {
		return 0, err
	}
	changes = slices.DeleteFunc(changes, func(c transfer.Change) bool { return !isFile(c.Old) && !isFile(c.New) })
	names := make([]string, len(changes))
	for i, change := range changes {
		names[i] = string(change.Path)
	}
	ignored := w.ignored(ctx, names)
	if changes = slices.DeleteFunc(changes, func(c transfer.Change) bool { return ignored[string(c.Path)] }); len(changes) == 0 {
		return 0, os.MkdirAll(filepath.Join(dir, ChangedDir), 0o777)
	}
	return len(changes), errors.Join(w.exportPatch(ctx, changes, filepath.Join(dir, PatchFile)), w.exportFiles(changes, filepath.Join(dir, ChangedDir)))
}

func isFile(s transfer.State) bool { return s.Kind != "" && s.Kind != tunnel.Directory }

// exportPatch leaves no empty file, which git apply would refuse.
func (w *Workspace) exportPatch(ctx context.Context, changes transfer.Changes, name string) error {
	err := fsutil.WriteStream(name, 0o644, func(patch io.Writer) error {
		return w.diff(ctx, patch, func(out io.Writer) error { return w.snapshot.files.Export(out, changes, w.dataFile()) }, "--binary")
	})
	if info, statErr := os.Stat(name); statErr == nil && info.Size() == 0 {
		return os.Remove(name)
	}
	return err
}

func (w *Workspace) exportFiles(changes transfer.Changes, dir string) error {
	bundle, err := transfer.NewBundle(w.dir)
	if err != nil {
		return err
	}
	defer bundle.Close()
	if err := bundle.AddChanges(changes, w.dataFile()); err != nil {
		return err
	}
	return w.Extract(bundle, dir)
}

// LandBranch brings one branch home, and leaves the checkout and the rest of the work as they are.
func (w *Workspace) LandBranch(ctx context.Context, how Landing, name string) (result Result, err error) {
	unlock, err := how.Lock(ctx, w.Repos[0].CommonDir)
	if err != nil {
		return result, err
	}
	defer unlock()
	for i := len(w.Repos) - 1; i >= 0 && err == nil; i-- { // a submodule before the commit that names it
		var outcome gitsync.Outcome
		if i == 0 {
			outcome, err = w.Repos[i].ImportBranch(ctx, how.Label, name)
		} else {
			outcome, err = w.Repos[i].ImportBranch(ctx, how.Label, "")
		}
		result.take(outcome)
	}
	return result, err
}

// UsedGit reports whether the sandbox changed any repository.
func (w *Workspace) UsedGit() bool { return slices.ContainsFunc(w.Repos, (*gitsync.Repo).Touched) }

// DropIfIdle keeps a copy from waiting if it differs only in its reflog, as after a branch that was taken back.
func (w *Workspace) DropIfIdle() {
	if changes, err := transfer.LoadChanges(w.changesFile()); err == nil && len(changes)+len(w.PendingRefs()) == 0 {
		for _, repo := range w.Repos {
			repo.ReadOnly = "nothing was changed"
		}
	}
}
