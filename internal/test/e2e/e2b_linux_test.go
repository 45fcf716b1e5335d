package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"parallel-cc/internal/test/fakee2b"
	. "parallel-cc/internal/test/testrig"
)

// newE2BFixture returns a fixture whose runs go to a new fake E2B service.
func newE2BFixture(t *testing.T) (*fixture, *fakee2b.Service) {
	f := newFixtureAs(t, AsOtherUser())
	service := fakee2b.Start(t)
	f.setenv(append(service.Env(), "PARALLEL_CC_SANDBOX_PROVIDER=e2b", "E2B_TEMPLATE=base")...)
	return f, service
}

// assertWorkSyncedFromE2B checks that the commit "work" has reached the host, and that no sandbox remains.
func (f *fixture) assertWorkSyncedFromE2B(service *fakee2b.Service) {
	f.Helper()
	Equal(f, "the work", f.sh("git log -1 --format=%s; cat work; git status -s"), "work\nwork")
	Equal(f, "sandboxes", len(service.Running()), 0)
	f.assertNoLeftovers()
}

func TestE2BRunsACommand(t *testing.T) {
	f, service := newE2BFixture(t)
	Equal(t, "in the sandbox", f.runForOutput(`whoami; echo $HOME $(echo $PATH | grep -o /from/profile); env | grep -c E2B; git status -s`),
		"user\n/home/sandbox /from/profile\n0")
	f.startRun("exit 7", "--network", "bridge", "--e2b-template", "anthropic-claude-code", "--label", "team=web").exits(7)
	orders := service.CreateRequests()
	Equal(t, "internet access only with --network bridge", !*orders[0].Internet && *orders[1].Internet, true)
	Equal(t, "the requested template and label", orders[1].TemplateID+orders[1].Metadata["team"], "anthropic-claude-codeweb")
	for flags, want := range map[string]string{
		"--memory 8g":       "the E2B template sets the size",
		"--image alpine":    "--image is not supported by the e2b provider",
		"--read-only":       "read-only",
		"--template absent": `no template "absent"`,
	} {
		Contains(t, f.startRun("true", strings.Fields(flags)...).exits(125).stderr.String(), want)
	}
	Contains(t, f.cli(0, "doctor"), "accepts E2B_API_KEY", "not been tested against E2B's hosted service", "canary broker")
	Equal(t, "sandboxes", len(service.Running()), 0)
	f.assertNoLeftovers()
}

func TestE2BLostStreamIsNeverSuccess(t *testing.T) {
	f, service := newE2BFixture(t)
	j := f.startWithPendingCommit()
	service.DropStreams()
	Contains(t, j.exits(125).stderr.String(), "lost contact")
	f.assertWorkSyncedFromE2B(service)

	// If a request that carries input fails, the input may have arrived anyway, so it must not be sent again.
	j = f.startWithPendingCommit("--git-user", "Again")
	var failed atomic.Bool
	service.Inject(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/SendInput") && failed.CompareAndSwap(false, true) {
			fakee2b.Refuse(w, http.StatusServiceUnavailable, "injected")
			return
		}
		serve(w, r)
	})
	Contains(t, j.exits(125).stderr.String(), "lost contact", "503")
	f.assertWorkSyncedFromE2B(service)

	j = f.startWithPendingCommit()
	service.End(service.Running()[0])
	Contains(t, j.exits(125).stderr.String(), "files no longer exist")
	f.assertNoLeftovers()
}

func TestE2BLeaseIsRenewedOnlyWhileTheOwnerLives(t *testing.T) {
	f, service := newE2BFixture(t)
	f.cli(0, "config", "set", "providers.e2b.gracePeriod", "12s")
	Equal(t, "a command that outlasts the lease", f.runForOutput("sleep 17; echo late"), "late")
	f.startWithPendingCommit().signal(syscall.SIGKILL)
	Eventually(t, "the sandbox to end", func() bool { return len(service.Running()) == 0 })
	Contains(t, f.cli(0, "sandbox", "prune"), "changes are lost", "after its grace period")
	f.assertNoLeftovers()
}

func TestE2BWorkIsRecoveredAfterTheOwnerDies(t *testing.T) {
	f, service := newE2BFixture(t)
	j := f.startWithPendingCommit("--name", "box")
	j.signal(syscall.SIGKILL)
	<-j.done
	f.cli(0, "sandbox", "download", "box", "--output", "../fetched")
	Equal(t, "the download", f.sh("cat ../fetched/work"), "work")
	f.cli(0, "sandbox", "prune")
	f.assertWorkSyncedFromE2B(service)

	f.runForOutput("echo kept >~/note", "--keep", "--name", "box", "--quiet")
	Equal(t, "a kept sandbox", f.exec("cat ~/note"), "kept")
	Equal(t, "a kept sandbox has the longer lease", *service.CreateRequests()[1].Timeout > 3000, true)
	f.killAndCheck()
	f.assertWorkSyncedFromE2B(service)
}

func TestE2BTimeCountsInTheBudget(t *testing.T) {
	f, service := newE2BFixture(t)
	f.cli(0, "config", "set", "budget.e2bHourlyRate", "3600")
	d := f.startRun("echo work >work; git add work; git commit -qm work; sleep 600", "--budget", "15", "--json").exits(125).runResult()
	Equal(t, "over budget", d.BudgetExceeded, true)
	f.assertWorkSyncedFromE2B(service)
	f.cli(0, "config", "set", "budget.monthlyLimit", "15")
	Contains(t, f.startRun("true").exits(125).stderr.String(), "the monthly budget of $15.00 is used up")
	Equal(t, "sandboxes ever made", len(service.CreateRequests()), 1)
}

func TestE2BRunsClaudeCode(t *testing.T) {
	f, service := newE2BFixture(t)
	f.setenv("E2B_TEMPLATE=")
	f.cli(0, "config", "set", "budget.e2bHourlyRate", "0")
	f.checkAgentBatch()
	Contains(t, f.sh("git branch"), "e2b/write-x-")
	Equal(t, "sandboxes", len(service.Running()), 0)
}
