//go:build kubernetes

package e2e

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestKubernetesHasTheResolver(t *testing.T) { newCluster(t).resolverCheckBasics() }

func TestKubernetesPassesDescriptors(t *testing.T) {
	newCluster(t).checkDescriptorsWork("parallel-cc sandbox-run --")
}

func TestKubernetesAudit(t *testing.T) { newCluster(t).checkAudit() }

func TestKubernetesCIFlag(t *testing.T) {
	c := newCluster(t)
	c.ciFlagSetUp()
	c.ciFlagCheckStep("sandbox-run")
}

func TestKubernetesHasTheHostsPathAndTimeZone(t *testing.T) {
	c := newCluster(t)
	c.setenv("TZ=Asia/Tokyo")
	Equal(t, "by default", c.runForOutput("cp "+c.dir+"/a "+c.dir+"/copied; pwd; date +%z"), "/workspace\n+0900")
	Equal(t, "the file", c.sh("cat copied"), "one")
	atHostPath := c.runForOutput("git rev-parse --show-toplevel; echo two >/workspace/second; cat second",
		"--workspace-path", "host")
	Equal(t, "at the host's path", atHostPath, c.dir+"\ntwo")
	Equal(t, "the size of /dev/shm in KiB", c.runForOutput("df -k /dev/shm | awk 'END { print $2 }'", "--shm-size", "128m"), "131072")
	c.assertEmpty()
}
