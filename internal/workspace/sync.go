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
	"parallel-cc/internal/tunnel"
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
	w.Guards, w.GitSettings, w.Rounds, w.Behind = stored.Guards, stored.GitSettings, stored.Rounds, stored.Behind
	w.addEnvFiles(stored.Rules.EnvFiles)
	w.OwnFiles, w.MountRecords = stored.OwnFiles, stored.MountRecords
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
	if err := w.checkNotReplaced(); err != nil && !how.Force {
		return result, err
	}
	if err := w.renewGuards(ctx); err != nil {
		return result, err
	}
	defer w.dropGuardBackups()
	var collected transfer.Changes
	var refusals []string
	if w.Copy {
		defer func() { err = errors.Join(err, w.Uncollect()) }()
		if refusals, err = w.CollectLive(ctx, box); err == nil {
			collected, err = transfer.LoadChanges(w.changesFile())
		}
	}
	if err != nil || (!w.HasWork() && !w.Behind) {
		return Result{}, err
	}
	how.lasting = true
	result, err = w.Land(ctx, how)
	w.Behind = result.Pending
	if result.Warnings = slices.Concat(refusals, result.Warnings); len(result.Parked) > 0 {
		w.Rounds++
	}
	if w.Copy {
		err = errors.Join(err, w.adoptLanded(collected))
	} else {
		w.fingerprintGuards()
	}
	return result, errors.Join(err, w.Pin(ctx, how.Label))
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

// SyncIn gives the sandbox what the host has now. It follows a SyncOut that met
// no blocking conflict, and overwrites nothing that was done there since.
func (w *Workspace) SyncIn(ctx context.Context, box transfer.Box, label string) error {
	if w.Copy {
		return w.editManifest(func(manifest transfer.Manifest) error { return w.updateCopy(ctx, w.rooted(box), manifest, label) })
	}
	var errs []error
	for _, repo := range w.Repos {
		repo.ClearOwnLocks()
		refresh, err := repo.Refresh(ctx, nil)
		if err == nil && refresh != nil {
			err = errors.Join(refresh.Apply(), w.Pin(ctx, label))
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// staging is where new files wait in a copy: out of git's sight, if it has git.
func (w *Workspace) staging() string {
	if len(w.Repos) > 0 {
		return ".git/parallel-cc-incoming"
	}
	return ".parallel-cc-incoming"
}

// lookAgain opens the checkout as it is now, in which other things may be tracked, ignored or obeyed.
func (w *Workspace) lookAgain(ctx context.Context) (*Workspace, error) {
	now, err := Open(ctx, Checkout{Top: w.Checkout}, filepath.Join(w.dir, "now"), Options{Copy: true, Rules: w.Rules})
	if err == nil {
		now.Skip = w.Skip
	}
	return now, err
}

// updateCopy sends files and git in one step, so that they agree.
func (w *Workspace) updateCopy(ctx context.Context, box transfer.Box, manifest transfer.Manifest, label string) error {
	now, err := w.lookAgain(ctx)
	if err != nil {
		return err
	}
	chosen, err := now.selectFiles(ctx)
	if err != nil {
		return err
	}
	for name, sent := range manifest { // deleted here, or made inside and ignored
		if _, isChosen := chosen.names[name]; !isChosen && !chosen.isOurs(name) && (!fsutil.Exists(w.hostPath(name)) || chosen.admits(name, sent.Kind == tunnel.Directory)) {
			chosen.add(name, false)
		}
	}
	maps.DeleteFunc(chosen.names, func(name string, _ bool) bool { return w.held[name] })
	update, err := manifest.Update(w.Checkout, chosen.sorted())
	if err != nil {
		return err
	}
	var refreshes []*gitsync.Refresh
	for i, repo := range w.Repos {
		var absent []string
		if same := slices.IndexFunc(now.Repos, func(other *gitsync.Repo) bool { return other.Path == repo.Path }); same >= 0 {
			absent = chosen.absent[now.Repos[same]]
		}
		refresh, err := repo.Refresh(ctx, absent)
		if err == nil && refresh != nil {
			refreshes, err = append(refreshes, refresh), w.addGit(ctx, box, manifest, update, i, refresh)
		}
		if err != nil {
			return err
		}
	}
	if err := update.Apply(ctx, box, w.staging()); err != nil || len(refreshes) == 0 {
		return err
	}
	for _, refresh := range refreshes {
		err = errors.Join(err, refresh.Done())
	}
	return errors.Join(err, w.Pin(ctx, label))
}

func (w *Workspace) addGit(ctx context.Context, box transfer.Box, manifest transfer.Manifest, update *transfer.Update, i int, refresh *gitsync.Refresh) error {
	err := refresh.Plan()
	for _, source := range w.borrowedSources(i) { // before the refs that name them
		if err == nil {
			err = transfer.TopUp(ctx, box, source)
		}
	}
	if repo := w.Repos[i]; err == nil && refresh.Writes["index"] != "" {
		var index []byte
		var dirty []string
		if dirty, err = repo.Dirty(ctx); err == nil {
			index, _, err = repo.Restamp(dirty, stampsIn(manifest, repo, update.Replaces))
		}
		refresh.Writes["index"] = string(index)
	}
	gitDir := w.inside(w.placesOf(i).private) + "/"
	add := func(action tunnel.Action, names []string) {
		for _, name := range names {
			update.Add(action, gitDir+name)
		}
	}
	add(tunnel.Lock, refresh.Locks)
	add(tunnel.Check, refresh.Relied)
	for name, content := range refresh.Writes {
		update.Write(gitDir+name, content, refresh.Indexed())
	}
	add(tunnel.Delete, refresh.Removals)
	return err
}
