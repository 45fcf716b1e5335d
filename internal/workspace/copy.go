package workspace

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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
	defer log.Status("")
	log.Status("listing the checkout")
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
		return err
	}
	if name, ok := fsutil.Below(w.Root(), workdir); ok && !chosen.isOurs(name) {
		chosen.add(name, true)
	}
	w.secrets = chosen.leftOut
	sources, err := w.gitSources()
	if err != nil {
		return err
	}
	sources = slices.Insert(sources, 0, transfer.Source{Dir: w.Checkout, Names: append([]string{}, chosen.sorted()...)})
	var shown time.Time
	manifest, err := transfer.Send(ctx, box, sources, w.Skip, func(files int, bytes int64) {
		if time.Since(shown) > 100*time.Millisecond {
			shown = time.Now()
			log.Status(fmt.Sprintf("copying the checkout: %d files, %s", files, units.BytesSize(float64(bytes))))
		}
	})
	for i, repo := range w.Repos {
		if err == nil {
			err = restamp(ctx, box, repo, w.inside(w.placesOf(i).private), manifest)
		}
	}
	if err != nil {
		return fmt.Errorf("copy the checkout: %w", err)
	}
	return manifest.Save(w.manifestFile())
}

// restamp replaces the index that was sent with one that describes the copies.
func restamp(ctx context.Context, box transfer.Box, repo *gitsync.Repo, gitDir string, manifest transfer.Manifest) error {
	index, when, err := repo.Restamp(ctx, func(name string) (tunnel.Stamp, bool) {
		if sent := manifest[path.Join(repo.Path, name)]; sent != nil {
			return tunnel.ParseStamp(sent.Stamp)
		}
		return tunnel.Stamp{}, false
	})
	if index == nil || err != nil {
		return err
	}
	return manifest.Replace(ctx, box, gitDir+"/index", index, when)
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

// NeedsSandbox reports whether the only copy of the results is still in the sandbox.
func (w *Workspace) NeedsSandbox() bool { return w.Copy && !fsutil.Exists(w.changesFile()) }

// Collect fetches a copy's results to this machine, and returns warnings. The
// sandbox's files are not needed afterwards.
func (w *Workspace) Collect(ctx context.Context, box transfer.Box) ([]string, error) {
	warnings, err := w.collect(ctx, box, false)
	if err == nil && w.Sandbox.Container != "" {
		_ = box.Remove(ctx, w.Root(), []string{"."}) // the results are safe either way
	}
	return warnings, err
}

// collect, if it may be repeated, notes in the manifest what it need not fetch again.
func (w *Workspace) collect(ctx context.Context, box transfer.Box, again bool) ([]string, error) {
	manifest, err := transfer.LoadManifest(w.manifestFile())
	if err != nil {
		return nil, err
	}
	refused := map[string]bool{}
	all, err := transfer.Receive(ctx, w.rooted(box), manifest, w.Skip, w.dataFile(), func(name string) bool {
		gitDir := fsutil.GitPrefix(name)
		if (gitDir == ".git" && len(w.Repos) > 0) || (gitDir == "" && !anyHolds(w.Forbidden, name)) {
			return true
		}
		if manifest[name] == nil && len(refused) < 100 { // a submodule's pointer was ours
			refused[cmp.Or(gitDir, name)] = true
		}
		return false
	})
	if err != nil {
		return nil, err
	}
	// What changed in a git directory goes to our copy of it, to be read like a mounted one.
	var files transfer.Changes
	git := make([]transfer.Changes, len(w.Repos))
	for _, change := range all {
		if fsutil.GitPrefix(string(change.Path)) == "" {
			files = append(files, change)
		} else if i, name, ok := w.privateDirOf(string(change.Path)); ok && name != "." {
			manifest.Adopt(transfer.Changes{change})
			change.Path = tunnel.Raw(name)
			git[i] = append(git[i], change)
		}
	}
	for i, changes := range git {
		if err := changes.Mirror(w.Repos[i].Private(), w.dataFile()); err != nil {
			return nil, err
		}
	}
	if again {
		if err := manifest.Save(w.manifestFile()); err != nil {
			return nil, err
		}
	}
	var warnings []string
	if len(refused) > 0 {
		warnings = []string{"a git directory that a sandbox made never comes back: " + Summarize(slices.Sorted(maps.Keys(refused)))}
	}
	return warnings, files.Save(w.changesFile())
}
