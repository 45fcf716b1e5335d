//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// makeFiles writes text files of about 4 KiB, a hundred to a directory.
func (r *rig) makeFiles(dir string, count int) error {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // it is filler
	for i := range count {
		path := filepath.Join(r.home, dir, fmt.Sprintf("dir%d/file%d.txt", i/100, i))
		content := strings.Repeat(fmt.Sprintf("line %d of a source file\n", random.Int32()), 1+random.IntN(240))
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// makeRepo is makeFiles, committed and packed, with that many branches. It is made once.
func (r *rig) makeRepo(files, refs int) (dir string, err error) {
	dir = fmt.Sprint("repo", files)
	if _, err := os.Stat(filepath.Join(r.home, dir)); err == nil {
		return dir, nil
	}
	if err := r.makeFiles(dir, files); err != nil {
		return "", err
	}
	return dir, r.in(dir, r.command("sh", "-ec", `git init -q; git config gc.auto 0; git -c core.bigFileThreshold=1 add .; git commit -qm files
		seq "$1" | sed "s,.*,create refs/heads/branch& $(git rev-parse HEAD)," | git update-ref --stdin; git pack-refs --all; git repack -qd; sync`, "sh", fmt.Sprint(refs))).Run()
}

// gitOverhead compares runs in a repository with runs in a directory that is none.
func gitOverhead(r *rig) ([]row, error) {
	small, smallErr := r.makeRepo(1000, 10)
	large, largeErr := r.makeRepo(100_000, 10_000)
	if err := errors.Join(smallErr, largeErr, r.makeFiles("plain", 1000)); err != nil {
		return nil, err
	}
	runIn := func(dir string) func() error { return func() error { return r.run(r.in(dir, r.ours("--", "true"))) } }
	medians, err := race(41, runIn("plain"), runIn(small), runIn(large))
	if err != nil {
		return nil, err
	}
	added := func(name string, with time.Duration, target float64) row {
		return row{name: name, ours: milliseconds(with), peer: milliseconds(medians[0]), figure: (with - medians[0]).Seconds() * 1000, unit: " ms", atMost: target}
	}
	return []row{added("git adds, with 1,000 files", medians[1], 25), added("git adds, with 100,000 files and 10,000 refs", medians[2], 150)}, nil
}

// copyRate times a whole run of ours, against only the copying into a container that is up.
func copyRate(r *rig) ([]row, error) {
	tenth, tenthErr := r.makeRepo(10_000, 10)
	whole, wholeErr := r.makeRepo(100_000, 10_000)
	if err := errors.Join(tenthErr, wholeErr); err != nil {
		return nil, err
	}
	ours := func(dir string) func() error {
		return func() error { return r.run(r.in(dir, r.ours("--workspace", "copy", "--", "true"))) }
	}
	var peerTimes []time.Duration
	peer := func() error {
		took, err := tarIntoContainer(r, whole)
		peerTimes = append(peerTimes, took)
		return err
	}
	r.peakMemory = 0
	medians, err := race(3, ours(tenth), ours(whole), peer)
	if err != nil {
		return nil, err
	}
	copying := median(peerTimes[1:])
	return []row{
		{name: "a copied run of 100,000 files, against tar | docker exec tar", ours: milliseconds(medians[1]), peer: milliseconds(copying), figure: medians[1].Seconds() / copying.Seconds(), atMost: 1.5},
		{name: "the same, with the peer's start and removal", ours: milliseconds(medians[1]), peer: milliseconds(medians[2]), figure: medians[1].Seconds() / medians[2].Seconds()},
		{name: "our memory meanwhile", figure: float64(r.peakMemory) / (1 << 20), unit: " MiB", atMost: 128},
		{name: "100,000 files, against 10,000", ours: milliseconds(medians[1]), peer: milliseconds(medians[0]), figure: medians[1].Seconds() / medians[0].Seconds(), atMost: 12},
	}, nil
}

func tarIntoContainer(r *rig, dir string) (time.Duration, error) {
	id, err := r.command("docker", "run", "--detach", "--network", "none", "--volume", "/workspace", image, "sleep", "600").Output()
	if err != nil {
		return 0, err
	}
	container := strings.TrimSpace(string(id))
	started := time.Now()
	err = r.in(dir, r.command("bash", "-o", "pipefail", "-c", `tar -c . | docker exec -i "$1" tar -x -C /workspace`, "bash", container)).Run()
	took := time.Since(started)
	remove := r.command("docker", "rm", "--force", "--volumes", container)
	remove.Stdout = io.Discard
	return took, errors.Join(err, remove.Run())
}
