package e2e

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// withoutRemovalNotice makes the engine seem to take forever to remove a container.
func (f *fixture) withoutRemovalNotice() {
	f.setenv("DOCKER_HOST=" + FaultyProxy(f.T, f.host, func(request string) Fault {
		if strings.Contains(request, "/wait") || strings.HasPrefix(request, "DELETE") {
			return FaultStall
		}
		return FaultNone
	}))
}

func TestARunReturnsOnceItsProcessesAreDead(t *testing.T) {
	f := newFixture(t)
	f.runInSandbox("true") // The first run on an image removes a temporary container.
	f.withoutRemovalNotice()
	// Each process lives just long enough to start the next, so that a list of processes is always out of date.
	const leaveProcess = `echo 'echo x >>busy; sh /tmp/hop &' >/tmp/hop; setsid sh /tmp/hop >/dev/null 2>&1 &
		until test -s busy; do :; done; git commit -q --allow-empty -m inside`
	Equal(t, "messages", f.runForOutput("git commit -q --allow-empty -m first"), "")
	f.assertNoLeftovers()

	f.setenv("DOCKER_HOST=" + f.host)
	f.runInSandbox(leaveProcess)
	f.sh(`cp busy ~/then; sleep 0.2; cmp busy ~/then`)
	Equal(t, "the commits", f.sh("git log -2 --format=%s"), "inside\nfirst")
	f.assertNoLeftovers()
}

func TestANamedNetworkCanBeRemovedAsSoonAsItsRunReturns(t *testing.T) {
	f := newFixture(t)
	f.sh(`name=$(basename "$1"); docker network create --internal "$name"
		parallel-cc sandbox-run --quiet --network "$name" true && docker network rm "$name"`, f.root)
}

func TestAnAgentsRunWaitsForItsContainerToGo(t *testing.T) {
	f := newFixture(t)
	f.useMockModel(ScriptedModel(ModelStep{Text: "finished"}))
	f.startPrompt("work").exits(0)
	Equal(t, "the containers", f.docker("ps", "--all", "--quiet", f.ownerFilter()), "")
}
