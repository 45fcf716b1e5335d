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
	"parallel-cc/internal/workspace/transfer"
)

func (w *Workspace) manifestFile() string { return filepath.Join(w.dir, "manifest.jsonl") }
func (w *Workspace) changesFile() string  { return filepath.Join(w.dir, "changes.jsonl") }
func (w *Workspace) dataFile() string     { return filepath.Join(w.dir, "changes.data") }

// Send copies the checkout and its history into the sandbox. workdir is there afterwards.
func (w *Workspace) Send(ctx context.Context, box transfer.Box, workdir string, log provider.Log) error {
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
	if name, ok := fsutil.Below(provider.WorkspaceDir, workdir); ok && !chosen.isOurs(name) {
		chosen.add(name, true)
	}
	if len(chosen.leftOut) > 0 {
		log.Debugf("left out of the copy as secrets: %s", Summarize(chosen.leftOut))
	}
	sources := append([]transfer.Source{{Dir: w.Checkout, Names: append([]string{}, chosen.sorted()...)}}, w.gitSources()...)
	var shown time.Time
	manifest, err := transfer.Send(ctx, box, sources, w.Skip, func(files int, bytes int64) {
		if time.Since(shown) > 100*time.Millisecond {
			shown = time.Now()
			log.Status(fmt.Sprintf("copying the checkout: %d files, %s", files, units.BytesSize(float64(bytes))))
		}
	})
	if err != nil {
		return fmt.Errorf("copy the checkout: %w", err)
	}
	return manifest.Save(w.manifestFile())
}

func (w *Workspace) gitSources() []transfer.Source {
	var sources []transfer.Source
	inside := func(place string) string {
		name, _ := fsutil.Below(provider.WorkspaceDir, place)
		return name
	}
	for i, repo := range w.Repos {
		places := w.placesOf(i)
		w.Skip = append(w.Skip, inside(places.borrowed))
		sources = append(sources, transfer.Source{Dir: repo.Private(), Target: inside(places.private)})
		for n, dir := range repo.ObjectDirs() {
			sources = append(sources, transfer.Source{Dir: dir, Target: inside(places.objects(n)), Borrowed: true})
		}
		if dir := repo.LFSDir(); dir != "" {
			sources = append(sources, transfer.Source{Dir: dir, Target: inside(places.lfs()), Borrowed: true})
		}
	}
	return sources
}

// NeedsSandbox reports whether the only copy of the results is still in the sandbox.
func (w *Workspace) NeedsSandbox() bool { return w.Copy && !fsutil.Exists(w.changesFile()) }

// Collect fetches a copy's results to this machine, and returns warnings. The
// sandbox's files are not needed afterwards.
func (w *Workspace) Collect(ctx context.Context, box transfer.Box) ([]string, error) {
	manifest, err := transfer.LoadManifest(w.manifestFile())
	if err != nil {
		return nil, err
	}
	repos := map[string]int{}
	for i, repo := range w.Repos {
		repos[path.Join(repo.Path, ".git")] = i
	}
	refused := map[string]bool{}
	all, err := transfer.Receive(ctx, box, manifest, w.Skip, w.dataFile(), func(name string) bool {
		gitDir := fsutil.GitPrefix(name)
		if _, ours := repos[gitDir]; ours || (gitDir == "" && !anyHolds(w.Forbidden, name)) {
			return true
		}
		if len(refused) < 100 {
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
		if gitDir := fsutil.GitPrefix(string(change.Path)); gitDir == "" {
			files = append(files, change)
		} else if name, _ := fsutil.Below(gitDir, string(change.Path)); name != "." {
			change.Path = tunnel.Raw(name)
			git[repos[gitDir]] = append(git[repos[gitDir]], change)
		}
	}
	for i, changes := range git {
		if err := changes.Mirror(w.Repos[i].Private(), w.dataFile()); err != nil {
			return nil, err
		}
	}
	var warnings []string
	if len(refused) > 0 {
		warnings = []string{"a git directory that a sandbox made never comes back: " + Summarize(slices.Sorted(maps.Keys(refused)))}
	}
	return warnings, files.Save(w.changesFile())
}
