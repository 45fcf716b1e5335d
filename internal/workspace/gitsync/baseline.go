package gitsync

import (
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

// Baseline is the host's copy of the state that the private directory had when it was last in sync. An import
// compares the two.
type Baseline struct{ repo *Repo }

// Baseline returns the baseline of the private directory.
func (r *Repo) Baseline() Baseline { return Baseline{repo: r} }

func (b Baseline) dir() string {
	if b.repo.SecondBaseline {
		return filepath.Join(b.repo.Dir, "baseline-2")
	}
	return filepath.Join(b.repo.Dir, "baseline")
}

// Advance makes the state that an import found the new baseline, so that the same work is not imported again. The
// caller must then store the Repo.
func (b Baseline) Advance(imported ImportResult) error {
	if imported.nextBaseline == nil {
		return nil
	}
	return b.set(imported.nextBaseline)
}

// set writes state into the baseline directory that is not in use, and switches to it. The old baseline stays
// intact, because the stored Repo names it until the caller stores this one.
func (b Baseline) set(state *gitdir.State) error {
	next := *b.repo
	next.SecondBaseline = !b.repo.SecondBaseline
	files := state.Files()
	if state.Index != nil {
		files["index"] = string(state.Index)
	}
	if err := fsutil.RemoveAll(next.Baseline().dir()); err != nil {
		return err
	}
	if err := files.Write(next.Baseline().dir()); err != nil {
		return err
	}
	b.repo.SecondBaseline = next.SecondBaseline
	return nil
}
