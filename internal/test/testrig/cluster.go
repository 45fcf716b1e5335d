package testrig

import (
	"crypto/rand"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// ClusterAPIAddress is the address at which a pod reaches the API server of the cluster that scripts/cluster.sh starts.
const ClusterAPIAddress = "10.244.0.1:6443"

// EnforcesNetworkPolicy reports whether the test cluster enforces NetworkPolicy objects.
func EnforcesNetworkPolicy() bool { return os.Getenv("ENFORCE_NETWORK_POLICY") == "1" }

// Namespace is a Kubernetes namespace that belongs to one test. It admits only restricted pods.
type Namespace struct {
	t    testing.TB
	Name string
	// Kubeconfig is the path of a kubeconfig whose user has only the documented Role, in this namespace.
	Kubeconfig string
	// Token is the bearer token of that user.
	Token string
}

// NewNamespace creates a namespace in the cluster of `make test-kubernetes`, and deletes it when the test ends.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	adminKubeconfig := os.Getenv("PARALLEL_CC_TEST_CLUSTER")
	if adminKubeconfig == "" {
		t.Fatal("this test needs the cluster of `make test-kubernetes`")
	}
	n := &Namespace{t: t, Name: "test-" + strings.ToLower(rand.Text()[:10]), Kubeconfig: TempDir(t) + "/kubeconfig"}
	n.Apply(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"` + n.Name + `",` +
		`"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)
	t.Cleanup(func() { n.Kubectl("delete", "namespace", n.Name, "--wait=false") })

	// The Role is taken from the docs, so that the tests show that the documented permissions are enough.
	docs := Read(t, ModuleRoot(t)+"/docs/providers/kubernetes.md")
	role := regexp.MustCompile("(?s)```yaml\n(apiVersion: rbac.*?)```").FindStringSubmatch(docs)
	n.Apply(role[1] + `---
{"apiVersion":"v1","kind":"ServiceAccount","metadata":{"name":"developer"}}
---
{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"RoleBinding","metadata":{"name":"developer"},
 "roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"parallel-cc"},` +
		`"subjects":[{"kind":"ServiceAccount","name":"developer"}]}`)

	n.Token = n.Kubectl("create", "token", "developer")
	config := regexp.MustCompile(`token: .*`).ReplaceAllString(Read(t, adminKubeconfig), "token: "+n.Token)
	Write(t, n.Kubeconfig,
		strings.Replace(config, "    user: admin\n", "    user: admin\n    namespace: "+n.Name+"\n", 1))
	return n
}

func (n *Namespace) command(args ...string) *exec.Cmd {
	flags := []string{"--kubeconfig", os.Getenv("PARALLEL_CC_TEST_CLUSTER"), "--namespace", n.Name}
	return exec.Command("kubectl", append(flags, args...)...)
}

// Kubectl runs kubectl in the namespace as the cluster's administrator, and returns its trimmed stdout.
func (n *Namespace) Kubectl(args ...string) string {
	n.t.Helper()
	return Output(n.t, n.command(args...))
}

// Apply creates or changes the objects of a manifest.
func (n *Namespace) Apply(manifest string) {
	n.t.Helper()
	command := n.command("apply", "--validate=false", "-f", "-")
	command.Stdin = strings.NewReader("---\n" + manifest)
	Output(n.t, command)
}
