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
	Equal(t, "messages", f.runForOutput(leaveProcess), "")
	f.sh(`cp busy ~/then; sleep 0.2; cmp busy ~/then`)
	Equal(t, "the commit", f.sh("git log -1 --format=%s"), "inside")
	f.assertNoLeftovers()
}

func TestANamedNetworkCanBeRemovedAsSoonAsItsRunReturns(t *testing.T) {
	f := newFixture(t)
	f.sh(`name=$(basename "$1"); docker network create --internal "$name"
		parallel-cc sandbox-run --quiet --network "$name" true && docker network rm "$name"`, f.root)
}

func TestAnAgentsWarmRunWaitsForItsContainerToGo(t *testing.T) {
	f := newFixture(t)
	f.useMockModel(ScriptedModel(ModelStep{Text: "finished"}))
	f.startPrompt("work", "--warm", "10m").exits(0)
	defer f.emptyWarmPool()
	warmID := f.awaitWarmSandbox()
	Contains(t, f.startPrompt("work", "--warm", "10m", "--verbose").exits(0).stderr.String(), "using warm sandbox "+warmID)
	Equal(t, "its container", f.docker("ps", "--all", "--quiet", "--filter", "name="+warmID), "")
}
