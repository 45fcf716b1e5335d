package gitsync

import (
	"path/filepath"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/workspace/gitsync/gitdir"
)

func (r *Repo) baselineDir() string {
	if r.SecondBaseline {
		return filepath.Join(r.Dir, "baseline-2")
	}
	return filepath.Join(r.Dir, "baseline")
}

// AdvanceBaseline makes the state that an import found the new baseline, so that the same work is not imported again. The
// caller must then store the Repo.
func (r *Repo) AdvanceBaseline(imported ImportResult) error {
	if imported.nextBaseline == nil {
		return nil
	}
	return r.setBaseline(imported.nextBaseline)
}

// setBaseline writes state into the baseline directory that is not in use, and switches to it. The old baseline stays
// intact, because the stored Repo names it until the caller stores this one.
func (r *Repo) setBaseline(state *gitdir.State) error {
	next := *r
	next.SecondBaseline = !r.SecondBaseline
	files := state.Files()
	if state.Index != nil {
		files["index"] = string(state.Index)
	}
	if err := fsutil.RemoveAll(next.baselineDir()); err != nil {
		return err
	}
	if err := files.Write(next.baselineDir()); err != nil {
		return err
	}
	r.SecondBaseline = next.SecondBaseline
	return nil
}
