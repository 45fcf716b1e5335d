package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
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

// Export writes a snapshot's collected changes below dir, as files and as a patch against
// the snapshot, and counts them. It leaves out what git ignores, and what would make a git
// directory. The patch also lacks the files that the checkout has and the copy was not given.
// Repositories that the task made are written as bundles.
func (w *Workspace) Export(ctx context.Context, dir string) (files int, warnings []string, err error) {
	changes, gitDirPaths, err := w.exportedChanges(ctx)
	if err != nil {
		return 0, nil, err
	}
	if err := os.MkdirAll(filepath.Join(dir, ChangedDir), 0o777); err != nil {
		return 0, nil, err
	}
	warnings, nestedErr := w.exportNested(ctx, dir)
	if len(gitDirPaths) > 0 {
		warnings = append(warnings, "left out of the results, since git would take their directory for a repository: "+Summarize(gitDirPaths))
	}
	if len(changes) == 0 {
		return 0, warnings, nestedErr
	}
	var withheld []string
	isWithheld := w.Withholder()
	patched := slices.DeleteFunc(slices.Clone(changes), func(c transfer.Change) bool {
		if name := string(c.Path); !isFile(c.Old) && isWithheld(name) && fsutil.Exists(w.hostPath(name)) { // git apply would refuse it all
			withheld = append(withheld, name)
			return true
		}
		return false
	})
	if len(withheld) > 0 {
		warnings = append(warnings, "left out of the patch, since the checkout has its own, which the task never saw: "+Summarize(withheld))
	}
	patchErr := w.exportPatch(ctx, patched, filepath.Join(dir, PatchFile))
	return len(changes), warnings, errors.Join(nestedErr, patchErr, w.exportFiles(changes, filepath.Join(dir, ChangedDir)))
}

// exportedChanges returns the changes of files that belong in the results, and the paths that were left out for making a git directory.
func (w *Workspace) exportedChanges(ctx context.Context) (_ transfer.Changes, gitDirPaths []string, _ error) {
	changes, err := transfer.LoadChanges(w.changesFile())
	if err != nil {
		return nil, nil, err
	}
	gitDirs, err := changes.GitDirChanges(w.Checkout)
	if err != nil {
		return nil, nil, err
	}
	changes = slices.DeleteFunc(changes, func(c transfer.Change) bool { return c.TimeOnly() || (!isFile(c.Old) && !isFile(c.New)) })
	if len(changes) == 0 {
		return nil, nil, nil
	}
	changes, err = w.withoutIgnored(ctx, changes)
	changes = slices.DeleteFunc(changes, func(c transfer.Change) bool {
		if gitDirs[string(c.Path)] == "" {
			return false
		}
		gitDirPaths = append(gitDirPaths, string(c.Path))
		return true
	})
	return changes, gitDirPaths, err
}

// withoutIgnored goes by the rules and the index that the sandbox ended with, and not by the checkout's now.
func (w *Workspace) withoutIgnored(ctx context.Context, changes transfer.Changes) (transfer.Changes, error) {
	data, err := os.Open(w.dataFile())
	if err != nil {
		return nil, err
	}
	defer data.Close()
	tracked, excludes := w.trackedPaths(), ""
	for _, repo := range slices.Backward(w.Repos) {
		for _, name := range repo.TrackedInside() {
			tracked[path.Join(repo.Path, name)] = true
		}
		excludes = repo.Excludes()
	}
	read, rules := w.snapshot.files.Reader(changes, data), map[string][]byte{}
	var asked []string
	for _, change := range changes {
		if name := string(change.Path); !tracked[name] && !isFile(change.Old) {
			asked = append(asked, name)
			for dir := name; dir != "."; {
				dir = path.Dir(dir)
				if _, known := rules[dir]; !known {
					rules[dir] = read(path.Join(dir, ".gitignore"))
				}
			}
		}
	}
	ignored, err := gitsync.Ignored(ctx, w.Checkout, filepath.Join(w.dir, "rules"), excludes, rules, asked)
	return slices.DeleteFunc(changes, func(c transfer.Change) bool { return ignored[string(c.Path)] }), err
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
	bundle.LeaveOutGitDirs() // the files of one that the checkout has would make another here
	return w.Extract(bundle, dir)
}

// LandBranch brings one branch home, and leaves the checkout and the rest of the work as they are.
func (w *Workspace) LandBranch(ctx context.Context, how Landing, name string) (result Result, err error) {
	unlock, err := how.Lock(ctx, w.Repos[0].CommonDir)
	if err != nil {
		return result, err
	}
	defer unlock()
	w.markWithheld(how)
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
	changes, err := transfer.LoadChanges(w.changesFile())
	if err != nil || len(changes.WithoutTimeOnly())+len(w.PendingRefs()) > 0 {
		return
	}
	if len(changes) > 0 {
		_ = transfer.Changes{}.Save(w.changesFile()) // otherwise the new times are pending
	}
	for _, repo := range w.Repos {
		repo.ReadOnly = "nothing was changed"
	}
}
