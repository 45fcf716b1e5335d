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

func newE2B(t *testing.T) (*fixture, *fakee2b.Service) {
	f, service := newFixtureAs(t, AsOtherUser()), fakee2b.Start(t)
	f.setenv(append(service.Env(), "PARALLEL_CC_SANDBOX_PROVIDER=e2b", "E2B_TEMPLATE=base")...)
	return f, service
}

func (f *fixture) workIsHomeFrom(service *fakee2b.Service) {
	f.Helper()
	Equal(f, "the work", f.sh("git log -1 --format=%s; cat work; git status -s"), "work\nwork")
	Equal(f, "sandboxes", len(service.Running()), 0)
	f.clean()
}

func TestE2BRunsACommand(t *testing.T) {
	f, service := newE2B(t)
	Equal(t, "inside", f.says(`whoami; echo $HOME ${PATH##*:}; env | grep -c E2B; git status -s`), "user\n/home/sandbox /from/profile\n0")
	f.run("exit 7", "--network", "bridge", "--e2b-template", "anthropic-claude-code", "--label", "team=web").exits(7)
	orders := service.Orders()
	Equal(t, "the internet", !*orders[0].Internet && *orders[1].Internet, true)
	Equal(t, "the order", orders[1].TemplateID+orders[1].Metadata["team"], "anthropic-claude-codeweb")
	for flags, want := range map[string]string{"--memory 8g": "size of its template", "--image alpine": "is for the provider docker", "--read-only": "read-only", "--template absent": "no template absent"} {
		Contains(t, f.run("true", strings.Fields(flags)...).exits(125).stderr.String(), want)
	}
	Contains(t, f.cli(0, "doctor"), "accepts E2B_API_KEY", "not been run against the hosted service", "canary broker")
	Equal(t, "sandboxes", len(service.Running()), 0)
	f.clean()
}

func TestE2BLostStreamIsNeverSuccess(t *testing.T) {
	f, service := newE2B(t)
	j := f.working()
	service.DropStreams()
	Contains(t, j.exits(125).stderr.String(), "lost contact")
	f.workIsHomeFrom(service)

	// Input that may or may not have arrived is not sent again.
	j = f.working("--git-user", "Again")
	var failed atomic.Bool
	service.Inject(func(w http.ResponseWriter, r *http.Request, serve http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/SendInput") && failed.CompareAndSwap(false, true) {
			fakee2b.Refuse(w, http.StatusServiceUnavailable, "injected")
			return
		}
		serve(w, r)
	})
	Contains(t, j.exits(125).stderr.String(), "lost contact", "503")
	f.workIsHomeFrom(service)

	j = f.working()
	service.End(service.Running()[0])
	Contains(t, j.exits(125).stderr.String(), "files are gone")
	f.clean()
}

func TestE2BLeaseOutlivesOnlyALiveOwner(t *testing.T) {
	f, service := newE2B(t)
	f.cli(0, "config", "set", "providers.e2b.gracePeriod", "12s")
	Equal(t, "a command that outlasts the lease", f.says("sleep 17; echo late"), "late")
	f.working().signal(syscall.SIGKILL)
	Eventually(t, "the bill to stop", func() bool { return len(service.Running()) == 0 })
	Contains(t, f.cli(0, "sandbox", "prune"), "is lost", "lease")
	f.clean()
}

func TestE2BKeepsADeadOwnersWork(t *testing.T) {
	f, service := newE2B(t)
	j := f.working("--name", "box")
	j.signal(syscall.SIGKILL)
	<-j.done
	f.cli(0, "sandbox", "download", "box", "--output", "../fetched")
	Equal(t, "the download", f.sh("cat ../fetched/work"), "work")
	f.cli(0, "sandbox", "prune")
	f.workIsHomeFrom(service)

	f.says("echo kept >~/note", "--keep", "--name", "box", "--quiet")
	Equal(t, "a kept sandbox", f.exec("cat ~/note"), "kept")
	Equal(t, "its lease is the longer one", *service.Orders()[1].Timeout > 3000, true)
	f.kill()
	f.workIsHomeFrom(service)
}

func TestE2BTimeCountsInTheBudget(t *testing.T) {
	f, service := newE2B(t)
	f.cli(0, "config", "set", "budget.e2bHourlyRate", "3600")
	d := f.run("echo work >work; git add work; git commit -qm work; sleep 600", "--budget", "15", "--json").exits(125).document()
	Equal(t, "over budget", d.BudgetExceeded, true)
	f.workIsHomeFrom(service)
	f.cli(0, "config", "set", "budget.monthlyLimit", "15")
	Contains(t, f.run("true").exits(125).stderr.String(), "the monthly budget of $15.00 is used up")
	Equal(t, "sandboxes ever made", len(service.Orders()), 1)
}

func TestE2BRunsClaudeCode(t *testing.T) {
	f, service := newE2B(t)
	f.setenv("E2B_TEMPLATE=")
	f.cli(0, "config", "set", "budget.e2bHourlyRate", "0")
	f.agentsCompleteABatch()
	Contains(t, f.sh("git branch"), "e2b/write-x-")
	Equal(t, "sandboxes", len(service.Running()), 0)
}
