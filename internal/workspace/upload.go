package workspace

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

// progressInterval is the shortest time between two updates of the upload's status line.
const progressInterval = 100 * time.Millisecond

// Upload copies the checkout and its git history into the sandbox. If workdir, an absolute path in the sandbox, is
// inside the workspace, that directory is created even if it would have been left out.
func (p *Provisioner) Upload(ctx context.Context, box transfer.Box, workdir string, log provider.Log) error {
	box = rebaseBox(box, p.record.Root())
	manifest, dirty, err := p.uploadFiles(ctx, box, workdir, log)
	if err != nil {
		return fmt.Errorf("copy the checkout: %w", err)
	}
	if err := p.uploadIndexes(ctx, box, manifest, dirty); err != nil {
		return fmt.Errorf("copy the checkout: %w", err)
	}
	return manifest.Save(p.record.storage.manifestFile())
}

func (p *Provisioner) uploadFiles(
	ctx context.Context, box transfer.Box, workdir string, log provider.Log,
) (transfer.Manifest, dirtyFiles, error) {
	if snapshot := p.inspection.snapshot; snapshot != nil {
		manifest, err := snapshot.files.Send(ctx, box, p.record.excluded.skip)
		return manifest, snapshot.dirty, err
	}
	defer log.Status("")
	sources, err := p.prepareSources(ctx, workdir, log)
	if err != nil {
		return nil, nil, err
	}
	manifest, err := transfer.Send(ctx, box, sources, p.record.excluded.skip, showProgress(log))
	if err != nil {
		return nil, nil, err
	}
	dirty, err := findDirtyFiles(ctx, p.record.Repos)
	return manifest, dirty, err
}

// prepareSources selects the files of a copy, writes its private git directories, and returns everything to upload.
func (p *Provisioner) prepareSources(ctx context.Context, workdir string, log provider.Log) ([]transfer.Source, error) {
	r := p.record
	log.Status("listing the checkout")
	r.excluded.skip = append(r.excluded.skip, r.stagingDir())
	selected, err := newSelection(p.inspection, r.excluded.skip)
	if err != nil {
		return nil, err
	}
	err = selected.addCheckout(ctx)
	p.warnOfTracked(selected.trackedHidden) // The warnings so far are shown even if the listing failed.
	if err != nil {
		return nil, err
	}
	r.Rules.EnvFiles = selected.secrets.EnvFiles
	if err := p.writePrivateGitDirs(ctx, selected.absent); err != nil {
		return nil, err
	}
	for _, repo := range r.Repos {
		if repo.ReadOnlyReason == "" {
			continue
		}
		if err := repo.Private().Freeze(); err != nil {
			return nil, err
		}
	}
	workdir = provider.WorkspacePath(workdir, r.Sandbox.HostPaths)
	if name, inside := fsutil.Below(r.Root(), workdir); inside && !selected.isReserved(name) {
		selected.add(name, true)
	}
	p.secrets = selected.omittedSecrets
	git, err := p.gitSources()
	if err != nil {
		return nil, err
	}
	// Names must not be nil, which would mean every file.
	names := append([]string{}, selected.sortedNames()...)
	return append([]transfer.Source{{Dir: r.Checkout, Names: names, KeepUnreadable: true}}, git...), nil
}

// gitSources returns the private git directories, the .git files of submodules, and the host's objects. It excludes
// the host's objects from later collections.
func (p *Provisioner) gitSources() ([]transfer.Source, error) {
	r := p.record
	var sources []transfer.Source
	for i, repo := range r.Repos {
		paths := r.gitPaths(i)
		r.excluded.skip = append(r.excluded.skip, r.relativePath(paths.borrowed))
		sources = append(sources, transfer.Source{Dir: repo.PrivateDir(), Target: r.relativePath(paths.private)})
		if i > 0 {
			gitFile, err := writeGitFile(repo, paths)
			if err != nil {
				return nil, err
			}
			sources = append(sources, transfer.Source{Dir: filepath.Dir(gitFile), Target: repo.Path})
		}
		sources = append(sources, objectSources(r, i)...)
	}
	return sources, nil
}

// objectSources returns the host's git objects and LFS objects for the repository with index i.
func objectSources(r *Record, i int) []transfer.Source {
	repo := r.Repos[i]
	paths := r.gitPaths(i)
	var sources []transfer.Source
	for n, dir := range repo.Objects().Dirs() {
		sources = append(sources, transfer.Source{Dir: dir, Target: r.relativePath(paths.objects(n)), Borrowed: true})
	}
	if dir := repo.Objects().LFSDir(); dir != "" {
		sources = append(sources, transfer.Source{Dir: dir, Target: r.relativePath(paths.lfsObjects()), Borrowed: true})
	}
	return sources
}

// uploadIndexes replaces each uploaded git index with one whose file attributes describe the files in the sandbox.
func (p *Provisioner) uploadIndexes(
	ctx context.Context, box transfer.Box, manifest transfer.Manifest, dirty dirtyFiles,
) error {
	r := p.record
	for i, repo := range r.Repos {
		index, modified, err := repo.Index().Restamp(dirty[i], stampLookup(manifest, repo, nil))
		if err != nil {
			return err
		}
		if index == nil {
			continue
		}
		name := r.relativePath(r.gitPaths(i).private) + "/index"
		if err := manifest.Replace(ctx, box, name, index, modified); err != nil {
			return err
		}
	}
	return nil
}

// stampFinder returns the sandbox's stamp for a file of one repository, and reports whether the file has one.
type stampFinder func(file string) (tunnel.Stamp, bool)

// stampLookup returns a function that finds the sandbox's stamp for a file of repo. If update is not nil, the files
// that the update is about to replace have no stamp.
func stampLookup(manifest transfer.Manifest, repo *gitsync.Repo, update *transfer.Update) stampFinder {
	return func(file string) (tunnel.Stamp, bool) {
		name := path.Join(repo.Path, file)
		if manifest[name] == nil || (update != nil && update.Replaces(name)) {
			return tunnel.Stamp{}, false
		}
		return tunnel.ParseStamp(manifest[name].Stamp)
	}
}

// dirtyFiles holds, for each repository, the files that differ from its index.
type dirtyFiles [][]string

// findDirtyFiles must run after the files have been read, so that a file that changed meanwhile counts as dirty.
func findDirtyFiles(ctx context.Context, repos []*gitsync.Repo) (dirtyFiles, error) {
	var dirty dirtyFiles
	for _, repo := range repos {
		names, err := repo.Index().DirtyFiles(ctx)
		if err != nil {
			return nil, err
		}
		dirty = append(dirty, names)
	}
	return dirty, nil
}

func showProgress(log provider.Log) func(files int, bytes int64) {
	var lastShown time.Time
	return func(files int, bytes int64) {
		if time.Since(lastShown) > progressInterval {
			lastShown = time.Now()
			log.Status(fmt.Sprintf("copying the checkout: %d files, %s", files, units.BytesSize(float64(bytes))))
		}
	}
}
