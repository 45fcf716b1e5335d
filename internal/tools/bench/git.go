//go:build linux

package main

import (
	"path/filepath"
	"time"
)

// measureGitOverhead compares runs in a git repository with runs in a plain directory.
func measureGitOverhead(r *rig) ([]row, error) {
	small, err := ensureRepo(r, 1000, 10)
	if err != nil {
		return nil, err
	}
	large, err := ensureRepo(r, 100_000, 10_000)
	if err != nil {
		return nil, err
	}
	const plain = "plain"
	if err := createFiles(filepath.Join(r.home, plain), 1000); err != nil {
		return nil, err
	}
	runIn := func(dir string) func() error {
		return func() error { return r.run(r.inDir(dir, r.sandboxRun("--", "true"))) }
	}
	medians, err := compareTimes(41, runIn(plain), runIn(small), runIn(large))
	if err != nil {
		return nil, err
	}
	return []row{
		overheadRow("git adds, with 1,000 files", medians[1], medians[0], 25),
		overheadRow("git adds, with 100,000 files and 10,000 refs", medians[2], medians[0], 150),
	}, nil
}

func overheadRow(name string, withGit, withoutGit time.Duration, atMostMilliseconds float64) row {
	return row{
		name:   name,
		ours:   milliseconds(withGit),
		peer:   milliseconds(withoutGit),
		figure: fractionalMilliseconds(withGit - withoutGit),
		unit:   " ms",
		atMost: atMostMilliseconds,
	}
}
