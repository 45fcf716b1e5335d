package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync"
	"parallel-cc/internal/workspace/transfer"
)

// A sandbox that lasts is synchronised around each command, by whichever process
// runs that. The caller keeps those apart, and calls Reload first.

// Reload takes in what other processes have done to the stored workspace.
func (w *Workspace) Reload() error {
	stored, err := Load(w.dir)
	if err != nil || stored == nil || len(stored.Repos) != len(w.Repos) {
		return errors.Join(err, fmt.Errorf("%s is missing or damaged", recordFile(w.dir)))
	}
	w.Guards, w.Rounds = stored.Guards, stored.Rounds
	for i, repo := range stored.Repos {
		w.Repos[i].SecondBaseline = repo.SecondBaseline
	}
	return w.Uncollect() // one of them may have been killed half way
}

// Uncollect drops what Collect has fetched from a sandbox that goes on working.
func (w *Workspace) Uncollect() error {
	if !w.Copy {
		return nil
	}
	return errors.Join(os.RemoveAll(w.changesFile()), os.RemoveAll(w.dataFile()))
}

// SyncOut brings home what was done since the last time. What cannot land stays
// in the sandbox. Only a copy needs box.
func (w *Workspace) SyncOut(ctx context.Context, box transfer.Box, how Landing) (result Result, err error) {
	var warnings []string
	var collected transfer.Changes
	if w.Copy {
		defer func() { err = errors.Join(err, w.Uncollect()) }()
		if warnings, err = w.CollectLive(ctx, box); err == nil {
			collected, err = transfer.LoadChanges(w.changesFile())
		}
	}
	if err != nil || !w.HasWork() {
		return result, err
	}
	how.lasting = true
	result, err = w.Land(ctx, how)
	if result.Warnings = append(warnings, result.Warnings...); len(result.Parked) > 0 {
		w.Rounds++
	}
	if w.Copy {
		err = errors.Join(err, w.adoptLanded(collected))
	} else {
		w.fingerprintGuards()
	}
	return result, errors.Join(err, w.Pin(ctx, how.Label))
}

// CollectLive is Collect from a sandbox whose files may change under it.
func (w *Workspace) CollectLive(ctx context.Context, box transfer.Box) (warnings []string, err error) {
	for range 3 {
		if warnings, err = w.collect(ctx, box, true); err == nil || ctx.Err() != nil {
			break
		}
	}
	return warnings, err
}

func (w *Workspace) adoptLanded(collected transfer.Changes) error {
	held, err := transfer.LoadChanges(w.changesFile())
	if err != nil {
		return err
	}
	w.held = map[string]bool{}
	for _, change := range held {
		w.held[string(change.Path)] = true
	}
	return w.editManifest(func(manifest transfer.Manifest) error {
		manifest.Adopt(slices.DeleteFunc(collected, func(c transfer.Change) bool { return w.held[string(c.Path)] }))
		return nil
	})
}

// editManifest also stores what an edit that failed has done so far.
func (w *Workspace) editManifest(edit func(transfer.Manifest) error) error {
	manifest, err := transfer.LoadManifest(w.manifestFile())
	if err != nil {
		return err
	}
	return errors.Join(edit(manifest), manifest.Save(w.manifestFile()))
}

// SyncIn gives the sandbox what the host has now. It follows a SyncOut that
// met no blocking conflict. It fails with gitsync.ErrBusy after doing all else.
func (w *Workspace) SyncIn(ctx context.Context, box transfer.Box, label string) error {
	if !w.Copy {
		return w.refreshRepos(ctx, label, nil, func(int, []string) error { return nil })
	}
	// Looked at afresh, since what is tracked or ignored may have changed.
	rules := w.Rules
	now, err := Open(ctx, Checkout{Top: w.Checkout}, filepath.Join(w.dir, "now"), Options{Copy: true, Rules: rules})
	if err != nil {
		return err
	}
	now.Skip = w.Skip
	chosen, err := now.selectFiles(ctx)
	if err != nil {
		return err
	}
	absent := map[string][]string{}
	for repo, names := range chosen.absent {
		absent[repo.Path] = names
	}
	return w.editManifest(func(manifest transfer.Manifest) error {
		for name := range manifest { // deleted here, or made inside and ignored
			if fsutil.GitPrefix(name) == "" {
				chosen.add(name, false)
			}
		}
		maps.DeleteFunc(chosen.names, func(name string, _ bool) bool { return w.held[name] })
		if err := manifest.Resend(ctx, w.rooted(box), transfer.Source{Dir: w.Checkout, Names: chosen.sorted()}); err != nil {
			return err
		}
		return w.refreshRepos(ctx, label, absent, func(i int, touched []string) error { return w.resendGit(ctx, w.rooted(box), manifest, i, touched) })
	})
}

// refreshRepos calls send for each private directory that has changed.
func (w *Workspace) refreshRepos(ctx context.Context, label string, absent map[string][]string, send func(repo int, touched []string) error) (busy error) {
	for i, repo := range w.Repos {
		touched, err := repo.Refresh(ctx, absent[repo.Path])
		if errors.Is(err, gitsync.ErrBusy) {
			busy = err
			continue
		}
		if err == nil && len(touched) > 0 {
			err = errors.Join(w.Pin(ctx, label), send(i, touched))
		}
		if err != nil {
			return err
		}
	}
	return busy
}

func (w *Workspace) resendGit(ctx context.Context, box transfer.Box, manifest transfer.Manifest, i int, touched []string) error {
	for _, source := range w.borrowedSources(i) { // before the refs that name them
		if err := transfer.TopUp(ctx, box, source); err != nil {
			return err
		}
	}
	repo, gitDir := w.Repos[i], w.inside(w.placesOf(i).private)
	slices.Sort(touched)
	if err := manifest.Resend(ctx, box, transfer.Source{Dir: repo.Private(), Target: gitDir, Names: touched}); err != nil || !slices.Contains(touched, "index") {
		return err
	}
	return restamp(ctx, box, repo, gitDir, manifest)
}
