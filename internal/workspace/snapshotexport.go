package workspace

import (
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

// These are the names that Snapshot.Export writes in its directory.
const (
	PatchFile  = "changes.patch"
	ChangedDir = "changed-files"
)

// ExportResult says what Snapshot.Export wrote.
type ExportResult struct {
	// Files counts the changed files.
	Files    int
	Warnings []string
}

// Export writes the collected changes of one copy of the snapshot below dir: as files, as a patch against the snapshot,
// and as a bundle for each repository that the sandbox created. It leaves out ignored files, and files that would form
// a git directory. If one of the three forms fails, the others are still written, and the result describes them.
func (s *Snapshot) Export(ctx context.Context, r *Record, dir string) (ExportResult, error) {
	e := snapshotExport{record: r, files: s.files}
	changes, gitDirPaths, err := e.selectChanges(ctx)
	if err != nil {
		return ExportResult{}, err
	}
	if err := os.MkdirAll(filepath.Join(dir, ChangedDir), 0o777); err != nil {
		return ExportResult{}, err
	}
	warnings, bundleErr := newBundler(r).export(ctx, dir)
	if len(gitDirPaths) > 0 {
		warnings = append(warnings,
			"these files are not in the results, because git would treat their directory as a repository: "+
				Summarize(gitDirPaths))
	}
	if len(changes) == 0 {
		return ExportResult{Warnings: warnings}, bundleErr
	}
	patchable, withheld := e.splitWithheld(changes)
	if len(withheld) > 0 {
		warnings = append(warnings,
			"these files are not in the patch, because the checkout has its own versions, "+
				"which the task could not see: "+Summarize(withheld))
	}
	patchErr := e.writePatchFile(ctx, patchable, filepath.Join(dir, PatchFile))
	filesErr := e.writeFiles(changes, filepath.Join(dir, ChangedDir))
	return ExportResult{Files: len(changes), Warnings: warnings}, errors.Join(bundleErr, patchErr, filesErr)
}

// snapshotExport compares one copy with the snapshot that the copy came from.
type snapshotExport struct {
	record *Record
	files  *transfer.Snapshot
}

// selectChanges returns the changes to export, and the paths that are left out because they would form a git directory.
func (e snapshotExport) selectChanges(ctx context.Context) (transfer.Changes, []string, error) {
	changes, err := e.record.collectedChanges()
	if err != nil {
		return nil, nil, err
	}
	gitDirReasons, err := changes.GitDirChanges(e.record.Checkout)
	if err != nil {
		return nil, nil, err
	}
	changes = slices.DeleteFunc(changes, func(c transfer.Change) bool {
		return c.TimeOnly() || (!isFile(c.Old) && !isFile(c.New))
	})
	if len(changes) == 0 {
		return nil, nil, nil
	}
	ignored, err := e.findIgnored(ctx, changes)
	if err != nil {
		return nil, nil, err
	}
	var selected transfer.Changes
	var gitDirPaths []string
	for _, change := range changes {
		name := string(change.Path)
		if ignored[name] {
			continue
		}
		if gitDirReasons[name] != "" {
			gitDirPaths = append(gitDirPaths, name)
			continue
		}
		selected = append(selected, change)
	}
	return selected, gitDirPaths, nil
}

// findIgnored returns the new files that git ignores. It uses the ignore rules and the index that the sandbox ended
// with, and not those that the checkout has now.
func (e snapshotExport) findIgnored(ctx context.Context, changes transfer.Changes) (map[string]bool, error) {
	r := e.record
	data, err := os.Open(r.storage.changesDataFile())
	if err != nil {
		return nil, err
	}
	defer data.Close()
	tracked := trackedPaths(r.Repos)
	for _, repo := range r.Repos {
		for _, name := range repo.Private().Tracked() {
			tracked[path.Join(repo.Path, name)] = true
		}
	}
	excludes := ""
	if len(r.Repos) > 0 {
		excludes = r.Repos[0].Private().Excludes()
	}
	readFile := e.files.Reader(changes, data)
	ignoreFiles := map[string][]byte{}
	var untracked []string
	for _, change := range changes {
		name := string(change.Path)
		if tracked[name] || isFile(change.Old) {
			continue
		}
		untracked = append(untracked, name)
		for dir := name; dir != "."; {
			dir = path.Dir(dir)
			if _, known := ignoreFiles[dir]; !known {
				ignoreFiles[dir] = readFile(path.Join(dir, ".gitignore"))
			}
		}
	}
	return gitsync.Ignored(ctx, r.Checkout, r.storage.path("rules"), excludes, ignoreFiles, untracked)
}

// splitWithheld separates out the new files that the checkout already has, as secrets that the copy was not given. One
// such file would make `git apply` refuse the whole patch.
func (e snapshotExport) splitWithheld(changes transfer.Changes) (patchable transfer.Changes, withheld []string) {
	secrets := NewSecretFilter(e.record)
	for _, change := range changes {
		name := string(change.Path)
		if !isFile(change.Old) && secrets.Match(name) && fsutil.Exists(e.record.hostPath(name)) {
			withheld = append(withheld, name)
			continue
		}
		patchable = append(patchable, change)
	}
	return patchable, withheld
}

// writePatchFile writes the patch to file. It leaves no file if the patch is empty, which `git apply` would refuse.
func (e snapshotExport) writePatchFile(ctx context.Context, changes transfer.Changes, file string) error {
	export := func(stream io.Writer) error {
		return e.files.Export(stream, changes, e.record.storage.changesDataFile())
	}
	err := fsutil.WriteStream(file, 0o644, func(patch io.Writer) error {
		return writePatch(ctx, e.record, patch, export, "--binary")
	})
	if info, statErr := os.Stat(file); statErr == nil && info.Size() == 0 {
		return os.Remove(file)
	}
	return err
}

func (e snapshotExport) writeFiles(changes transfer.Changes, dir string) error {
	bundle, err := transfer.NewBundle(string(e.record.storage))
	if err != nil {
		return err
	}
	defer bundle.Close()
	if err := bundle.AddChanges(changes, e.record.storage.changesDataFile()); err != nil {
		return err
	}
	// Changed files of a git directory that the checkout already has would form another git directory in dir.
	bundle.LeaveOutGitDirs()
	return NewExporter(e.record).Extract(bundle, dir)
}
