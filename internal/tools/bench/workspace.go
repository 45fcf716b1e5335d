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
	return dir, r.in(dir, r.command("sh", "-ec", `git init -q; git config maintenance.auto false; git -c core.bigFileThreshold=1 add .; git commit -qm files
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
	// The race times each to when its volume is gone, and these to when its user can go on.
	var returned [3][]time.Duration
	timed := func(i int, work func() (time.Duration, error)) func() error {
		return func() error {
			took, err := work()
			returned[i] = append(returned[i], took)
			return errors.Join(err, r.shell(`until [ -z "$(docker volume ls --quiet --filter label=parallel-cc.session)" ]; do sleep 0.1; done; sync`))
		}
	}
	ours := func(dir string) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			started := time.Now()
			err := r.run(r.in(dir, r.ours("--workspace", "copy", "--", "true")))
			return time.Since(started), err
		}
	}
	r.peakMemory = 0
	gone, err := race(3, timed(0, ours(tenth)), timed(1, ours(whole)), timed(2, func() (time.Duration, error) { return tarIntoContainer(r, whole) }))
	if err != nil {
		return nil, err
	}
	ratio := func(name string, ours, peer time.Duration, target float64) row {
		return row{name: name, ours: milliseconds(ours), peer: milliseconds(peer), figure: ours.Seconds() / peer.Seconds(), atMost: target}
	}
	return []row{
		ratio("a copied run of 100,000 files, against tar | docker exec tar", median(returned[1][1:]), median(returned[2][1:]), 1.5),
		ratio("the same, until both have deleted their files", gone[1], gone[2], 0),
		{name: "our memory meanwhile", figure: float64(r.peakMemory) / (1 << 20), unit: " MiB", atMost: 128},
		ratio("100,000 files, against 10,000, until deleted", gone[1], gone[0], 12),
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
