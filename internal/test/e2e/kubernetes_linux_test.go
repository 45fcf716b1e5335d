//go:build kubernetes

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// cluster is a fixture whose runs go to a Kubernetes namespace of its own.
type cluster struct {
	*fixture
	ns *Namespace
}

func newCluster(t *testing.T) cluster {
	c := cluster{newFixtureAs(t, AsOtherUser()), NewNamespace(t)}
	c.setenv("KUBECONFIG="+c.ns.Kubeconfig, "PARALLEL_CC_SANDBOX_PROVIDER=kubernetes")
	c.set("cpuRequest", "0.01")
	c.set("startTimeout", "5s")
	return c
}

// set sets a key under providers.kubernetes in the user's config.
func (c cluster) set(key, value string) {
	c.cli(0, "config", "set", "providers.kubernetes."+key, value)
}

// pod returns the name of the first pod in the namespace.
func (c cluster) pod() string {
	return c.ns.Kubectl("get", "pods", "-o", "jsonpath={.items[0].metadata.name}")
}

// assertEmpty checks that no pod, network policy or session remains.
func (c cluster) assertEmpty() {
	c.Helper()
	Equal(c, "pods", c.ns.Kubectl("get", "pods", "-o", "name"), "")
	Eventually(c, "the policies to go", func() bool { return c.ns.Kubectl("get", "networkpolicies", "-o", "name") == "" })
	c.assertNoLeftovers()
}

// assertWorkSynced checks that the commit "work" has reached the host, and that nothing remains.
func (c cluster) assertWorkSynced() {
	c.Helper()
	Equal(c, "the work", c.sh("git log -1 --format=%s; cat work; git status -s"), "work\nwork")
	c.assertEmpty()
}

// A pod must have no network by default. If the cluster cannot guarantee that, the run must be refused.
func TestKubernetesNetworkIsOffOrRefused(t *testing.T) {
	c := newCluster(t)
	probeNetwork := "nc -w 3 " + strings.Replace(ClusterAPIAddress, ":", " ", 1) + " </dev/null && echo open || echo closed"
	Equal(t, "with --network bridge", c.startRun(probeNetwork, "--network", "bridge").exits(0).stdout.String(), "open\n")
	// Docker's network setting must not open the network of a pod.
	c.cli(0, "config", "set", "providers.docker.network", "bridge")
	if EnforcesNetworkPolicy() {
		Equal(t, "by default", c.startRun(probeNetwork).exits(0).stdout.String(), "closed\n")
	} else {
		Contains(t, c.startRun("touch ran").exits(125).stderr.String(), "does not enforce NetworkPolicy", "--network bridge")
		Contains(t, c.cli(1, "doctor"), "does not enforce NetworkPolicy")
		c.cli(0, "doctor", "--network", "bridge")
	}
	c.assertEmpty()

	policy := `{"apiVersion":"networking.k8s.io/v1","kind":"NetworkPolicy","metadata":{"name":"theirs"},` +
		`"spec":{"podSelector":{},"policyTypes":["Egress"]%s}}`
	c.ns.Apply(fmt.Sprintf(policy, ""))
	if EnforcesNetworkPolicy() {
		Equal(t, "where all is denied already", c.startRun(probeNetwork).exits(0).stdout.String(), "closed\n")
	} else {
		Contains(t, c.startRun("touch ran").exits(125).stderr.String(), "does not enforce NetworkPolicy")
	}
	c.ns.Apply(fmt.Sprintf(policy, `,"egress":[{"ports":[{"port":53,"protocol":"UDP"}]}]`))
	Contains(t, c.startRun("touch ran").exits(125).stderr.String(), "the NetworkPolicy theirs")
	Equal(t, "the checkout", c.sh("git status -s"), "")
}

func TestKubernetesPodIsConfined(t *testing.T) {
	c := newCluster(t)
	j := c.startRun(`whoami; ls /var/run/secrets 2>/dev/null; touch /bin/x 2>/dev/null; cat; echo "$TOKEN"; echo ready; sleep 600`,
		"--read-only", "--memory", "200m", "-e", "TOKEN=hunter2", "--label", "team=web")
	j.stdout.WaitFor(t, "ready")
	Equal(t, "output", j.stdout.String(), "sandbox\nhunter2\nready\n")
	Equal(t, "the pod",
		c.ns.Kubectl("get", "pods", "-l", "team=web",
			"-o", "jsonpath={.items[0].spec.containers[0].resources} {.items[0].spec.activeDeadlineSeconds}"),
		`{"limits":{"cpu":"2","memory":"200Mi"},"requests":{"cpu":"10m","memory":"200Mi"}} 86400`)
	Equal(t, "the secret in the cluster",
		strings.Contains(c.ns.Kubectl("get", "pods", "-o", "json")+c.ns.Kubectl("logs", c.pod()), "hunter2"), false)
	j.signal(syscall.SIGTERM)
	j.exits(143)
	Equal(t, "an image with only sh, cat and chmod",
		c.startRun("echo hi; exit 7", "--image", "parallel-cc-test:least").exits(7).stdout.String(), "hi\n")
	c.assertEmpty()
}

// OpenShift runs a pod as a large uid that the image does not know, in the group 0.
func TestKubernetesRunsAsAnOpenShiftUser(t *testing.T) {
	c := newCluster(t)
	j := c.startRun("whoami; id -u; id -g; echo work >work; git add work; git commit -qm work", "--user", "1000740000:0")
	Equal(t, "output", j.exits(0).stdout.String(), "sandbox\n1000740000\n0\n")
	c.assertWorkSynced()
}

func TestKubernetesReportsTheLimitsThatTheClusterAdds(t *testing.T) {
	c := newCluster(t)
	c.ns.Apply(`{"apiVersion":"v1","kind":"LimitRange","metadata":{"name":"defaults"},` +
		`"spec":{"limits":[{"type":"Container","default":{"memory":"600Mi","ephemeral-storage":"30Mi"}}]}}`)
	Contains(t, c.cli(0, "doctor", "--memory", "unlimited"), "memory 600Mi, CPU 2, disk 30Mi")
	Contains(t, c.startRun("head -c 60m /dev/zero >/tmp/large; sleep 600").exits(125).stderr.String(),
		"the pod was evicted", "providers.kubernetes.disk")
}

func TestKubernetesWorkIsRecoveredAfterTheOwnerDies(t *testing.T) {
	c := newCluster(t)
	j := c.startWithPendingCommit("--name", "box")
	j.signal(syscall.SIGKILL)
	Eventually(t, "the command to end", func() bool { return !strings.Contains(c.ns.Kubectl("exec", c.pod(), "--", "ps"), "sleep 600") })

	// A session is found in the provider and namespace that created it, whatever is configured now.
	c.setenv("PARALLEL_CC_SANDBOX_PROVIDER=docker", "PARALLEL_CC_KUBERNETES_NAMESPACE=default")
	Contains(t, c.cli(0, "sandbox", "list"), "running")
	Contains(t, c.cli(0, "sandbox", "status", "box"), "may be deleted after 15m0s without contact")
	c.cli(0, "sandbox", "download", "box", "--output", "../fetched")
	Equal(t, "the download", c.sh("cat ../fetched/work; git status -s"), "work")
	c.cli(0, "sandbox", "prune", "--namespace", c.ns.Name, "--provider", "kubernetes")
	c.assertWorkSynced()
}

func TestKubernetesPodEndsAfterItsGracePeriod(t *testing.T) {
	c := newCluster(t)
	c.set("gracePeriod", "2s")
	c.startWithPendingCommit().signal(syscall.SIGKILL)
	Eventually(t, "the pod to end", func() bool {
		return c.ns.Kubectl("get", "pods", "-o", "jsonpath={.items[0].status.phase}") == "Succeeded"
	})
	Contains(t, c.startRun("true").exits(0).stderr.String(), "changes are lost", "grace period")
	Equal(t, "a further run", c.startRun("true").exits(0).stderr.String(), "")
	c.assertEmpty()
}

func TestKubernetesCommandEndsWhenTheOwnerStopsResponding(t *testing.T) {
	c := newCluster(t)
	j := c.startWithPendingCommit()
	j.signal(syscall.SIGSTOP)
	Eventually(t, "the command to end", func() bool { return !strings.Contains(c.ns.Kubectl("exec", c.pod(), "--", "ps"), "sleep 600") })
	j.signal(syscall.SIGCONT)
	Contains(t, j.exits(125).stderr.String(), "lost contact")
	c.assertWorkSynced()
}

func TestKubernetesQuietCommandOutlastsTheLease(t *testing.T) {
	c := newCluster(t)
	Equal(t, "output", c.startRun("sleep 55; echo late").exits(0).stdout.String(), "late\n")
}

func TestKubernetesEvictionSavesTheWork(t *testing.T) {
	c := newCluster(t)
	j := c.startWithPendingCommit()
	Write(t, c.root+"/eviction", `{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"`+c.pod()+`"}}`)
	c.ns.Kubectl("create", "--raw", "/api/v1/namespaces/"+c.ns.Name+"/pods/"+c.pod()+"/eviction", "-f", c.root+"/eviction")
	Contains(t, j.exits(125).stderr.String(), "the pod was evicted")
	c.assertWorkSynced()
}

func TestKubernetesDeadlineSavesTheWork(t *testing.T) {
	c := newCluster(t)
	c.set("lifetime", "25s")
	Contains(t, c.startWithPendingCommit().exits(125).stderr.String(), "reached the end of its lifetime")
	c.assertWorkSynced()
}

func TestKubernetesCrashSavesTheWork(t *testing.T) {
	c := newCluster(t)
	j := c.startWithPendingCommit()
	// Kill every process of the container, as the kernel does under cgroup v2 when one of them runs out of memory.
	id := strings.TrimPrefix(c.ns.Kubectl("get", "pod", c.pod(), "-o", "jsonpath={.status.containerStatuses[0].containerID}"),
		"containerd://")
	Output(t, exec.Command("sh", "-ec", `kill -9 $(cat "$(find /sys/fs/cgroup -type d -name "$1" -print -quit)/cgroup.procs") || true`,
		"sh", id))
	Contains(t, j.exits(125).stderr.String(), "the pod's container exited with code 137")
	c.assertWorkSynced()
}

func TestKubernetesKeptSandbox(t *testing.T) {
	c := newCluster(t)
	Contains(t, c.startRun("true", "--keep", "--timeout", "1m").exits(125).stderr.String(), "cannot stop a kept sandbox")
	c.startRun("echo kept >~/note", "--keep", "--name", "box").exits(0)
	c.sh("echo host >host; git add host; git commit -qm host")
	Equal(t, "a later command", c.cli(0, "sandbox", "exec", "box", "--", "sh", "-c", "cat ~/note host"), "kept\nhost\n")
	j := c.start(c.command("parallel-cc", "sandbox", "exec", "box",
		"--", "sh", "-c", "trap 'echo work >work; git add work; git commit -qm work; exit' TERM; echo ready; while :; do sleep 0.1; done"))
	j.stdout.WaitFor(t, "ready")
	c.ns.Apply(`{"apiVersion":"networking.k8s.io/v1","kind":"NetworkPolicy","metadata":{"name":"later"},` +
		`"spec":{"podSelector":{},"policyTypes":["Egress"],"egress":[{}]}}`)
	Contains(t, c.cli(125, "sandbox", "exec", "box", "true"), "the NetworkPolicy later")
	c.ns.Kubectl("delete", "networkpolicy", "later")
	Contains(t, c.cli(1, "sandbox", "hibernate", "box"), "cannot hibernate")
	c.cli(0, "sandbox", "kill", "box")
	c.assertWorkSynced()
}

func TestKubernetesErrorsHaveClearMessagesAndHints(t *testing.T) {
	c := newCluster(t)
	assertFails := func(flags string, parts ...string) {
		t.Helper()
		Contains(t, c.startRun("true", strings.Fields(flags)...).exits(125).stderr.String(), append(parts, "hint: ")...)
		Equal(t, "pods after "+flags, c.ns.Kubectl("get", "pods", "-o", "name"), "")
	}
	assertFails("--image 127.0.0.1:1/absent", "the node cannot pull the image 127.0.0.1:1/absent")
	assertFails("--image claude-code", "never pulled")
	assertFails("--image parallel-cc-test:shellless", "has no sh")
	assertFails("--runtime-class absent", `RuntimeClass "absent" not found`)
	assertFails("--label bad=a/b", "rejected the pod as invalid")
	assertFails("--namespace default", "a permission is missing")
	assertFails("--context absent", `no context "absent"`)
	assertFails("--user root", "not root")
	assertFails("--pids 100", "does not support a process limit")
	assertFails("--mount /etc:/data", "cannot mount")
	assertFails("--workspace bind", "cannot mount a checkout")
	Contains(t, c.cli(1, "doctor", "--namespace", "default"), "missing permissions in namespace default: create pods, get pods", "get pods/exec", "list networkpolicies")
	Contains(t, c.cli(0, "doctor"), "every permission that a sandbox needs", "a network policy blocks")
	c.set("cpuRequest", "500")
	assertFails("--cpus 500", "no node can run the pod", "Insufficient cpu")
	c.assertEmpty()
}

func TestKubernetesBatchWaitsForQuota(t *testing.T) {
	c := newCluster(t)
	c.ns.Apply(`{"apiVersion":"v1","kind":"ResourceQuota","metadata":{"name":"small"},"spec":{"hard":{"pods":"2","limits.memory":"9Gi"}}}`)
	j := c.startBatch("--json", "--max-concurrent", "5", "--task", "echo 1 >f", "echo 2 >f", "echo 3 >f", "echo 4 >f", "echo 5 >f").exits(0)
	Contains(t, j.stderr.String(), "tasks will wait for other pods")
	Equal(t, "the results", c.sh("cat parallel-results/*/changed-files/f | xargs"), "1 2 3 4 5")
	Contains(t, c.startBatch("--memory", "10g", "--task", "true").exits(1).stderr.String(), "more than the namespace's whole quota")

	c.discardAll()
	first := c.startRun("echo ready; sleep 600", "--memory", "8g")
	first.stdout.WaitFor(t, "ready")
	Contains(t, c.startRun("true").exits(125).stderr.String(), "quota is used up")
	first.signal(syscall.SIGTERM)
	first.exits(143)
	c.assertEmpty()
}

func TestKubernetesCredentialPlugin(t *testing.T) {
	c := newCluster(t)
	Write(t, c.ns.Kubeconfig, strings.Replace(Read(t, c.ns.Kubeconfig), "token: "+c.ns.Token,
		"exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: "+c.root+"/login}", 1))
	Contains(t, c.startRun("true").exits(125).stderr.String(), "the credential plugin")
	c.sh(`printf '#!/bin/sh\necho >>%s\ncat %s\n' "$1/asked" "$1/answer" >../login; chmod +x ../login; printf %s "$2" >../answer`, c.root,
		`{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"`+c.ns.Token+`"}}`)
	Contains(t, c.cli(0, "doctor", "--provider", "docker"), "namespace "+c.ns.Name)
	Equal(t, "logins for another provider", c.sh("cat ../asked 2>/dev/null | wc -l"), "0")
	Equal(t, "output", c.startRun("echo hi").exits(0).stdout.String(), "hi\n")
	Equal(t, "logins", c.sh("wc -l <../asked"), "1")
	c.assertEmpty()
}

func TestKubernetesAgentsCompleteABatch(t *testing.T) {
	c := newCluster(t)
	c.checkAgentBatch()
	c.assertEmpty()
}
