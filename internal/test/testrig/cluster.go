package testrig

import (
	"crypto/rand"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// NodeAPI is where a pod reaches the API of the cluster that scripts/cluster.sh starts.
const NodeAPI = "10.244.0.1:6443"

// EnforcesPolicy reports whether that cluster obeys a NetworkPolicy.
func EnforcesPolicy() bool { return os.Getenv("ENFORCE_NETWORK_POLICY") == "1" }

// Namespace is a test's own. It admits only restricted pods.
type Namespace struct {
	t    testing.TB
	Name string
	// Kubeconfig is that of a user who has there only the Role in docs/kubernetes.md, by Token.
	Kubeconfig, Token string
}

// NewNamespace makes one in the cluster of `make test-kubernetes`.
func NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	admin := os.Getenv("PARALLEL_CC_TEST_CLUSTER")
	if admin == "" {
		t.Fatal("this test needs the cluster of `make test-kubernetes`")
	}
	n := &Namespace{t: t, Name: "test-" + strings.ToLower(rand.Text()[:10]), Kubeconfig: TempDir(t) + "/kubeconfig"}
	n.Apply(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"` + n.Name + `","labels":{"pod-security.kubernetes.io/enforce":"restricted"}}}`)
	t.Cleanup(func() { n.Kubectl("delete", "namespace", n.Name, "--wait=false") })
	role := regexp.MustCompile("(?s)```yaml\n(apiVersion: rbac.*?)```").FindStringSubmatch(Read(t, Root(t)+"/docs/kubernetes.md"))
	n.Apply(role[1] + `---
{"apiVersion":"v1","kind":"ServiceAccount","metadata":{"name":"developer"}}
---
{"apiVersion":"rbac.authorization.k8s.io/v1","kind":"RoleBinding","metadata":{"name":"developer"},
 "roleRef":{"apiGroup":"rbac.authorization.k8s.io","kind":"Role","name":"parallel-cc"},"subjects":[{"kind":"ServiceAccount","name":"developer"}]}`)
	n.Token = n.Kubectl("create", "token", "developer")
	config := regexp.MustCompile(`token: .*`).ReplaceAllString(Read(t, admin), "token: "+n.Token)
	Write(t, n.Kubeconfig, strings.Replace(config, "    user: admin\n", "    user: admin\n    namespace: "+n.Name+"\n", 1))
	return n
}

func (n *Namespace) command(args ...string) *exec.Cmd {
	return exec.Command("kubectl", append([]string{"--kubeconfig", os.Getenv("PARALLEL_CC_TEST_CLUSTER"), "--namespace", n.Name}, args...)...)
}

// Kubectl runs it there, as the administrator.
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
