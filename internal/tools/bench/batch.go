//go:build linux

package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
)

// thousandFileRepo is the directory of the larger repository that batches run in, relative to the rig's home.
const thousandFileRepo = "thousand"

// measureBatch compares a batch of 50 tasks with `xargs docker run`, in a small and in a larger repository.
func measureBatch(r *rig) ([]row, error) {
	if err := createThousandFileRepo(r); err != nil {
		return nil, err
	}
	small, err := compareBatchWithXargs(r, smallRepo, "a small repository", 1)
	if err != nil {
		return nil, err
	}
	large, err := compareBatchWithXargs(r, thousandFileRepo, "1,000 files", 1.5)
	if err != nil {
		return nil, err
	}
	return slices.Concat(small, large), nil
}

// measureLargeBatch checks that the time for each task, and the memory, stay low in a batch of 500 tasks.
func measureLargeBatch(r *rig) ([]row, error) {
	medians, err := compareSamplers(3, batchSampler(r, smallRepo, 50))
	if err != nil {
		return nil, err
	}
	r.peakMemory = 0
	sampleLarge := batchSampler(r, smallRepo, 500)
	large, err := sampleLarge()
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("time for each of 500 tasks, against 50", large/500, medians[0]/50, 1.2),
		memoryRow(r.peakMemory, 150),
	}, nil
}

func createThousandFileRepo(r *rig) error {
	// With automatic maintenance, the commit would start a repack in the background, and that makes `git gc` fail.
	const script = `
		mkdir "../$1"
		cd "../$1"
		git init -q
		git config maintenance.auto false
		for d in $(seq 20); do
			mkdir $d
			for f in $(seq 50); do head -c 3000 /dev/urandom | base64 >$d/$f; done
		done
		git add .
		git commit -qm x
		git gc -q`
	return r.shell(script, thousandFileRepo).Run()
}

func compareBatchWithXargs(r *rig, dir, description string, atMost float64) ([]row, error) {
	const tasks = 50
	medians, err := compareSamplers(3,
		batchSampler(r, dir, tasks),
		xargsSampler(r, dir, tasks),
		xargsSampler(r, dir, tasks, "--network", "none"))
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("50 tasks, "+description+", against xargs docker run", medians[0], medians[1], atMost),
		ratioRow("the same, against --network none", medians[0], medians[2], noTarget),
	}, nil
}

// taskList returns shell tasks, one on each line. Each changes a file, so that it leaves a patch.
func taskList(count int) io.Reader {
	return strings.NewReader(strings.Repeat("echo x >>result\n", count))
}

// batchSampler times a batch that runs 8 tasks at a time. It checks that every task left a patch, and removes the
// results and sessions so that the next batch starts from the same state.
func batchSampler(r *rig, dir string, tasks int) sampler {
	return func() (time.Duration, error) {
		results := filepath.Join(r.home, "results")
		command := r.inDir(dir, r.sandboxRun(
			"--multi", "--exec", "--quiet", "--max-concurrent", "8", "--task-file", "-", "--output-dir", results))
		command.Stdin = taskList(tasks)
		started := time.Now()
		if err := r.run(command); err != nil {
			return 0, err
		}
		elapsed := time.Since(started)

		const checkAndRemove = `test $(ls "$1"/*/changes.patch | wc -l) = "$2"; rm -r "$1"`
		if err := r.shell(checkAndRemove, results, strconv.Itoa(tasks)).Run(); err != nil {
			return 0, err
		}
		return elapsed, fsutil.RemoveAll(filepath.Join(r.home, ".parallel-cc", "sessions"))
	}
}

// xargsSampler times the usual way to run tasks in parallel without parallel-cc: with the checkout mounted, and on
// the default network unless dockerFlags say otherwise.
func xargsSampler(r *rig, dir string, tasks int, dockerFlags ...string) sampler {
	return func() (time.Duration, error) {
		checkout := filepath.Join(r.home, dir)
		defer os.Remove(filepath.Join(checkout, "result"))
		command := r.command("xargs", slices.Concat(
			[]string{"-P8", "-d", "\n", "-n1"},
			[]string{"docker", "run", "--rm", "-v", checkout + ":/workspace", "-w", "/workspace"},
			dockerFlags,
			[]string{image, "sh", "-c"},
		)...)
		command.Stdin = taskList(tasks)
		started := time.Now()
		err := r.run(command)
		return time.Since(started), err
	}
}
