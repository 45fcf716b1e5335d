//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"parallel-cc/internal/fsutil"
)

// shortTask changes a file, so that each task has a patch to leave.
const shortTask = "echo x >>result"

// batchOf returns a run of that many tasks, 8 at a time, which starts from a clean state.
func (r *rig) batchOf(dir string, count int) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		results := filepath.Join(r.home, "results")
		command := r.in(dir, r.ours("--multi", "--exec", "--quiet", "--max-concurrent", "8", "--task-file", "-", "--output-dir", results))
		command.Stdin = strings.NewReader(strings.Repeat(shortTask+"\n", count))
		took, err := timed(func() error { return r.run(command) })
		if err == nil {
			err = r.shell(fmt.Sprintf(`test $(ls ../results/*/changes.patch | wc -l) = %d; rm -r ../results`, count))
		}
		if err == nil {
			err = fsutil.RemoveAll(filepath.Join(r.home, ".parallel-cc", "sessions"))
		}
		return took, err
	}
}

// xargsOf is the peer as people write it: on the default network, with the checkout mounted.
func (r *rig) xargsOf(dir string, count int, flags ...string) func() (time.Duration, error) {
	return func() (time.Duration, error) {
		mount := filepath.Join(r.home, dir) + ":/workspace"
		args := append(append([]string{"-P8", "-d", "\n", "-n1", "docker", "run", "--rm", "-v", mount, "-w", "/workspace"}, flags...), image, "sh", "-c")
		command := r.command("xargs", args...)
		command.Stdin = strings.NewReader(strings.Repeat(shortTask+"\n", count))
		defer os.Remove(filepath.Join(r.home, dir, "result"))
		return timed(func() error { return r.run(command) })
	}
}

func batchRate(r *rig) (rows []row, err error) {
	// The commit would otherwise start a repack in the background, which makes the gc fail.
	const files = `mkdir ../thousand; cd ../thousand; git init -q; git config maintenance.auto false
		for d in $(seq 20); do mkdir $d; for f in $(seq 50); do head -c 3000 /dev/urandom | base64 >$d/$f; done; done
		git add .; git commit -qm x; git gc -q`
	if err := r.shell(files); err != nil {
		return nil, err
	}
	for _, c := range []struct {
		dir, name string
		target    float64
	}{{"small", "a small repository", 1}, {"thousand", "1,000 files", 1.5}} {
		medians, err := raceTimed(3, r.batchOf(c.dir, 50), r.xargsOf(c.dir, 50), r.xargsOf(c.dir, 50, "--network", "none"))
		if err != nil {
			return nil, err
		}
		rows = append(rows, against("50 tasks, "+c.name+", against xargs docker run", medians[0], medians[1], c.target),
			against("the same, against --network none", medians[0], medians[2], 0))
	}
	return rows, nil
}

func batchGrowth(r *rig) ([]row, error) {
	few, err := raceTimed(3, r.batchOf("small", 50))
	if err != nil {
		return nil, err
	}
	r.peakMemory = 0
	many, err := r.batchOf("small", 500)()
	return []row{
		against("time for each of 500 tasks, against 50", many/500, few[0]/50, 1.2),
		{name: "our memory meanwhile", figure: float64(r.peakMemory) / (1 << 20), unit: " MiB", atMost: 150},
	}, err
}

// podStart starts this program again, in a cluster that runs for no other case.
func podStart(r *rig) ([]row, error) {
	if os.Getenv("PARALLEL_CC_TEST_CLUSTER") == "" {
		again := exec.Command("scripts/with-cluster.sh", os.Args[0], r.program, "pod")
		again.Env, again.Stdout, again.Stderr = append(os.Environ(), "ENFORCE_NETWORK_POLICY=1"), os.Stdout, os.Stderr
		return nil, again.Run()
	}
	kubeconfig, count := "KUBECONFIG="+os.Getenv("PARALLEL_CC_TEST_CLUSTER"), 0
	onCluster := func(name string, args ...string) error {
		command := r.command(name, args...)
		command.Env = append(command.Env, kubeconfig)
		return r.run(command)
	}
	ours := func(network string) func() error {
		return func() error {
			return onCluster(r.program, "sandbox-run", "--provider", "kubernetes", "--network", network, "--", "true")
		}
	}
	medians, err := race(15, ours("none"), ours("bridge"), func() error {
		count++
		return onCluster("kubectl", "run", "--rm", "-i", "--quiet", "--restart=Never", "--image-pull-policy=Never", "--image", image, fmt.Sprint("peer-", count), "--", "true")
	})
	if err != nil {
		return nil, err
	}
	return []row{
		against("true in a pod, against kubectl run --rm -i", medians[0], medians[2], 1.2),
		against("the same with --network bridge", medians[1], medians[2], 1.2),
	}, nil
}
