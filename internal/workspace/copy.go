package workspace

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/docker/go-units"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/tunnel"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

func (w *Workspace) manifestFile() string { return filepath.Join(w.dir, "manifest.jsonl") }
func (w *Workspace) changesFile() string  { return filepath.Join(w.dir, "changes.jsonl") }
func (w *Workspace) dataFile() string     { return filepath.Join(w.dir, "changes.data") }

// Send copies the checkout and its history into the sandbox. workdir is there afterwards.
func (w *Workspace) Send(ctx context.Context, box transfer.Box, workdir string, log provider.Log) error {
	box = w.rooted(box)
	manifest, dirty, err := w.sendFiles(ctx, box, workdir, log)
	for i := 0; i < len(w.Repos) && err == nil; i++ {
		err = w.restamp(ctx, box, i, dirty[i], manifest)
	}
	if err != nil {
		return fmt.Errorf("copy the checkout: %w", err)
	}
	return manifest.Save(w.manifestFile())
}

func (w *Workspace) sendFiles(ctx context.Context, box transfer.Box, workdir string, log provider.Log) (manifest transfer.Manifest, dirty [][]string, err error) {
	if w.snapshot != nil {
		manifest, err = w.snapshot.files.Send(ctx, box, w.Skip)
		return manifest, w.snapshot.dirty, err
	}
	defer log.Status("")
	sources, err := w.gather(ctx, workdir, log)
	if err == nil {
		manifest, err = transfer.Send(ctx, box, sources, w.Skip, showProgress(log))
	}
	if err == nil {
		dirty, err = w.dirtyFiles(ctx)
	}
	return manifest, dirty, err
}

// gather chooses the files of a copy, and writes its git directories.
func (w *Workspace) gather(ctx context.Context, workdir string, log provider.Log) ([]transfer.Source, error) {
	log.Status("listing the checkout")
	w.Skip = append(w.Skip, w.staging())
	chosen, err := w.selectFiles(ctx)
	if err == nil {
		err = w.fillRepos(ctx, chosen.absent)
	}
	for _, repo := range w.Repos {
		if repo.ReadOnly != "" && err == nil {
			err = repo.Freeze()
		}
	}
	if err != nil {
		return nil, err
	}
	if name, ok := fsutil.Below(w.Root(), workdir); ok && !chosen.isOurs(name) {
		chosen.add(name, true)
	}
	w.secrets = chosen.leftOut
	sources, err := w.gitSources()
	return slices.Insert(sources, 0, transfer.Source{Dir: w.Checkout, Names: append([]string{}, chosen.sorted()...), KeepUnreadable: true}), err
}

func showProgress(log provider.Log) func(files int, bytes int64) {
	var shown time.Time
	return func(files int, bytes int64) {
		if time.Since(shown) > 100*time.Millisecond {
			shown = time.Now()
			log.Status(fmt.Sprintf("copying the checkout: %d files, %s", files, units.BytesSize(float64(bytes))))
		}
	}
}

// dirtyFiles comes after the files are read, so that one which changes meanwhile counts.
func (w *Workspace) dirtyFiles(ctx context.Context) (dirty [][]string, err error) {
	dirty = make([][]string, len(w.Repos))
	for i := 0; i < len(w.Repos) && err == nil; i++ {
		dirty[i], err = w.Repos[i].Dirty(ctx)
	}
	return dirty, err
}

// restamp replaces the index that was sent with one that describes the copies.
func (w *Workspace) restamp(ctx context.Context, box transfer.Box, i int, dirty []string, manifest transfer.Manifest) error {
	index, when, err := w.Repos[i].Restamp(dirty, stampsIn(manifest, w.Repos[i], func(string) bool { return false }))
	if index == nil || err != nil {
		return err
	}
	return manifest.Replace(ctx, box, w.inside(w.placesOf(i).private)+"/index", index, when)
}

// stampsIn looks a repository's files up in a manifest, but for those whose stamps are about to change.
func stampsIn(manifest transfer.Manifest, repo *gitsync.Repo, changing func(string) bool) func(string) (tunnel.Stamp, bool) {
	return func(name string) (tunnel.Stamp, bool) {
		if name = path.Join(repo.Path, name); manifest[name] != nil && !changing(name) {
			return tunnel.ParseStamp(manifest[name].Stamp)
		}
		return tunnel.Stamp{}, false
	}
}

// privateDirOf returns which repository's git directory in a copy holds name, and its name there.
func (w *Workspace) privateDirOf(name string) (repo int, within string, ok bool) {
	for i := range slices.Backward(w.Repos) { // a submodule's lies in its parent's
		if within, ok := fsutil.Below(w.inside(w.placesOf(i).private), name); ok {
			return i, within, true
		}
	}
	return 0, "", false
}

func (w *Workspace) gitSources() (sources []transfer.Source, err error) {
	for i, repo := range w.Repos {
		places := w.placesOf(i)
		w.Skip = append(w.Skip, w.inside(places.borrowed))
		sources = append(sources, transfer.Source{Dir: repo.Private(), Target: w.inside(places.private)})
		if i > 0 {
			pointer, err := w.writePointer(i)
			if err != nil {
				return nil, err
			}
			sources = append(sources, transfer.Source{Dir: filepath.Dir(pointer), Target: repo.Path})
		}
		sources = append(sources, w.borrowedSources(i)...)
	}
	return sources, nil
}

func (w *Workspace) borrowedSources(i int) (sources []transfer.Source) {
	repo, places := w.Repos[i], w.placesOf(i)
	for n, dir := range repo.ObjectDirs() {
		sources = append(sources, transfer.Source{Dir: dir, Target: w.inside(places.objects(n)), Borrowed: true})
	}
	if dir := repo.LFSDir(); dir != "" {
		sources = append(sources, transfer.Source{Dir: dir, Target: w.inside(places.lfs()), Borrowed: true})
	}
	return sources
}
