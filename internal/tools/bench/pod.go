//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
)

// measurePodStart compares a run of `true` on Kubernetes with `kubectl run`.
func measurePodStart(r *rig) ([]row, error) {
	kubeconfig := os.Getenv("PARALLEL_CC_TEST_CLUSTER")
	if kubeconfig == "" {
		return nil, rerunPodCaseInCluster(r.program)
	}
	runOnCluster := func(name string, args ...string) error {
		command := r.command(name, args...)
		command.Env = append(command.Env, "KUBECONFIG="+kubeconfig)
		return r.run(command)
	}
	ours := func(network string) error {
		return runOnCluster(r.program, "sandbox-run", "--provider", "kubernetes", "--network", network, "--", "true")
	}
	peerPods := 0
	peer := func() error {
		peerPods++
		return runOnCluster("kubectl", "run", "--rm", "-i", "--quiet", "--restart=Never", "--image-pull-policy=Never",
			"--image", image, fmt.Sprint("peer-", peerPods), "--", "true")
	}
	medians, err := compareTimes(15,
		func() error { return ours("none") },
		func() error { return ours("bridge") },
		peer)
	if err != nil {
		return nil, err
	}
	return []row{
		ratioRow("true in a pod, against kubectl run --rm -i", medians[0], medians[2], 1.2),
		ratioRow("the same with --network bridge", medians[1], medians[2], 1.2),
	}, nil
}

// rerunPodCaseInCluster starts a cluster and runs bench again inside it, for the pod case only. That process prints
// its own table. The cluster stops afterwards, so that it does not slow down the other cases.
func rerunPodCaseInCluster(program string) error {
	command := exec.Command("scripts/with-cluster.sh", os.Args[0], program, "pod")
	command.Env = append(os.Environ(), "ENFORCE_NETWORK_POLICY=1")
	command.Stdout = os.Stdout
	command.Stderr = os.Stderr
	return command.Run()
}
