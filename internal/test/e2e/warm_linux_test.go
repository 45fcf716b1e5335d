package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// runForSessionID runs a script in a Docker sandbox, and returns the session's id and all output. The script must
// succeed.
func (f *fixture) runForSessionID(script string, flags ...string) (id, output string) {
	f.Helper()
	j := f.start(f.sandboxCommand("exec 2>&1; set -e; "+script, append(flags, "--json")...)).exits(0)
	var d struct{ SessionID string }
	Must(f, json.Unmarshal([]byte(j.stdout.String()), &d))
	return d.SessionID, strings.TrimSpace(j.stderr.String())
}

func TestAWarmSandboxIsUnusedAndSeesTheCurrentCheckout(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.setenv("API_TOKEN=hunter2-in-a-variable")
		warmID := f.enableWarmPool("-e", "API_TOKEN", "-e", "OTHER=hunter2-in-a-flag")
		Equal(f, "secrets that the pool worker holds", f.sh(`pid=$(sed 's/.*"pid":\([0-9]*\).*/\1/' ~/.parallel-cc/sessions/$1/session.json)
			{ cat /proc/$pid/environ /proc/$pid/cmdline; grep -rh '' ~/.parallel-cc/sessions; } | grep -ac hunter2 || true`, warmID), "0")
		Equal(f, "secrets in its container", strings.Contains(f.docker("inspect", f.containers()[0]), "hunter2"), false)
		Contains(f, f.cli(125, "sandbox", "exec", warmID, "true"), "is a warm sandbox")

		f.sh("echo later >later; git add later; git commit -qm later; git switch -qc topic; echo loose >loose")
		id, output := f.runForSessionID("git log -1 --format=%s; git status -sb; echo $NOW; "+
			"touch /tmp/used ~/used; git add loose; git commit -qm inside", "-e", "NOW=now")
		Equal(f, "the sandbox", id, warmID)
		Equal(f, "what it saw", output, "later\n## topic\n?? loose\nnow")
		Equal(f, "what was synced to the host", f.sh("git log -1 --format=%s; git status -s"), "inside")

		next := f.awaitWarmSandbox()
		id, _ = f.runForSessionID("test ! -e /tmp/used; test ! -e ~/used")
		Equal(f, "the next sandbox", id, next)
	})
}

func TestAWarmSandboxIsNotUsedAfterItsImageMountsOrSettingsChange(t *testing.T) {
	f := newFixture(t)
	image := f.buildImage("ENV AGE=old")
	f.setenv("PARALLEL_CC_DOCKER_IMAGE=" + image)
	f.sh("echo secret >hidden")
	f.enableWarmPool("--hide", "hidden*")
	for _, c := range []struct{ change, script, want string }{
		{"docker tag " + f.buildImage("ENV AGE=newer") + " " + image, "echo $AGE", "newer"},
		{"rm hidden; echo replaced >hidden", "cat hidden", ""},
		{"echo added >hidden2", "cat hidden2", ""},
	} {
		warmID := f.awaitWarmSandbox()
		f.sh(c.change)
		id, output := f.runForSessionID(c.script, "--hide", "hidden*")
		Equal(t, "after "+c.change, fmt.Sprint(id == warmID, output), fmt.Sprint(false, c.want))
	}

	warmID := f.awaitWarmSandbox()
	id, _ := f.runForSessionID("true", "--hide", "hidden*", "--memory", "1g", "--warm", "8s")
	Equal(t, "the warm sandbox is used with other settings", id == warmID, false)
	countWorkers := func() string { return f.sh("ls ~/.parallel-cc/spares | grep -c lock") }
	Eventually(t, "a second pool", func() bool { return countWorkers() == "2" })
	Eventually(t, "the second pool to expire", func() bool { return countWorkers() == "1" })
	Equal(t, "the warm sandbox that has not expired", f.awaitWarmSandbox(), warmID)
	Contains(t, f.cli(125, "sandbox-run", "--warm", "1m", "--keep", "true"), "--warm cannot be used with")
}

func TestOnlyOneOfManyRunsClaimsAWarmSandbox(t *testing.T) {
	f := newFixture(t)
	warmID := f.enableWarmPool()
	var jobs []*job
	for range 6 {
		jobs = append(jobs, f.start(f.sandboxCommand("test ! -e /tmp/used && touch /tmp/used", "--json")))
	}
	claims := 0
	for _, j := range jobs {
		claims += strings.Count(j.exits(0).stdout.String(), warmID)
	}
	Equal(t, "runs in the warm sandbox", claims, 1)
}

func TestThePoolGrowsForParallelRuns(t *testing.T) {
	f := newFixture(t)
	f.enableWarmPool()
	const runs = 4
	startTogether := func() (output string) {
		var jobs []*job
		for range runs {
			jobs = append(jobs, f.start(f.sandboxCommand(`test ! -e /tmp/used && touch /tmp/used "$(mktemp -p started)" || exit
				until [ $(ls started | wc -l) = 4 ]; do sleep 0.05; done`, "--json")))
		}
		for _, j := range jobs {
			output += j.exits(0).stdout.String()
		}
		return output
	}
	// A run that is slow to start finds a sandbox ready, so the pool may need more than one round to grow.
	Eventually(t, "a warm sandbox for each run", func() bool {
		f.sh("rm -rf started; mkdir started")
		f.awaitWarmSandbox()
		ready := f.warmSandboxes()
		output := startTogether()
		used := slices.DeleteFunc(ready, func(id string) bool { return !strings.Contains(output, id) })
		return len(used) == runs
	})
}

func TestAKilledWarmSandboxIsNotReplaced(t *testing.T) {
	f := newFixture(t)
	f.runInSandbox("true", "--warm", "10m")
	f.cli(0, "sandbox", "kill", f.awaitWarmSandbox())
	Eventually(t, "the pool worker to exit", func() bool { return f.sh("ls ~/.parallel-cc/spares") == "" })
	f.assertNoLeftovers()
}

func TestKillAllRemovesTheWarmSandboxesThatAppearMeanwhile(t *testing.T) {
	f := newFixture(t)
	slow := f.startUntilReady(`trap 'touch stopping' TERM; echo ready; until test -e finish; do sleep 0.05; done`)
	kill := f.start(f.command("parallel-cc", "sandbox", "kill", "--all"))
	Eventually(t, "the kill to begin", func() bool { return f.sh("find . -name stopping") != "" })
	f.runInSandbox("true", "--warm", "1m")
	Eventually(t, "a warm sandbox", func() bool { return len(f.warmSandboxes()) > 0 })
	f.sh("touch finish")
	kill.exits(0)
	<-slow.done
	f.assertNoLeftovers()
}

func TestARunSaysThatItsPoolWorkerHasEnded(t *testing.T) {
	f := newFixture(t)
	warmID := f.enableWarmPool()
	worker := f.sh(`sed 's/.*"pid":\([0-9]*\).*/\1/' ~/.parallel-cc/sessions/$1/session.json`, warmID)
	j := f.startUntilReady("git commit -q --allow-empty -m work; echo ready; sleep 600")
	f.sh(`kill "$1"`, worker)
	Contains(t, j.exits(125).stderr.String(), "the background process that held this warm sandbox has ended")
	Equal(t, "the next run's history", f.runInSandbox("git log -1 --format=%s"), "work")
}

func TestAWarmRunEndsLikeAnyOther(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.enableWarmPool()
		j := f.startUntilReady("echo ready; sleep 600")
		j.signal(syscall.SIGINT)
		j.exits(130)

		warmID := f.awaitWarmSandbox()
		j = f.startWithPendingCommit()
		j.signal(syscall.SIGKILL)
		<-j.done
		Eventually(f, "its container to go", func() bool { return f.docker("ps", "--all", "--quiet", "--filter", "name="+warmID) == "" })
		Equal(f, "the next run's history", f.runInSandbox("git log -1 --format=%s"), "work")

		f.awaitWarmSandbox()
		f.runInSandbox("setsid sh -c 'while :; do echo x >>busy; done' >/dev/null 2>&1 & until test -s busy; do :; done")
		f.sh(`cp busy ~/then; sleep 0.2; cmp busy ~/then; rm busy`)

		// Killing the pool worker ends its warm sandbox, and the next run creates a new sandbox.
		f.sh(`kill -9 $(sed 's/.*"pid":\([0-9]*\).*/\1/' ~/.parallel-cc/sessions/$1/session.json)`, f.awaitWarmSandbox())
		Eventually(f, "the warm sandbox to go", func() bool { return len(f.containers("--all")) == 0 })
		Equal(f, "output", f.runInSandbox("echo cold"), "cold")
	})
}
