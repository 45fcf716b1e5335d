package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// exitsCleanly does half of its work, and exits with 0 when it is asked to end.
const exitsCleanly = "trap 'exit 0' TERM HUP INT; echo $RANDOM$RANDOM >>half; echo ready; while :; do sleep 0.1; done"

// ending is the part of a JSON document that says how a command ended.
type ending struct {
	Success                  bool
	Status, EndReason, Error string
	ExitCode                 int
}

func (j *job) ending() (e ending) {
	j.t.Helper()
	Must(j.t, json.Unmarshal([]byte(j.stdout.String()), &e))
	return e
}

func (f *fixture) storedEnding() ending {
	f.Helper()
	return f.start(f.command("parallel-cc", "sandbox", "status", "--json", "box")).exits(0).ending()
}

// pushTarget is an origin with a pull request API.
type pushTarget struct {
	*fixture
	pulls atomic.Int32
	// beforePush, if set, is called when a push first contacts the origin.
	beforePush atomic.Pointer[func(*http.Request)]
}

func (f *fixture) withPushTarget() *pushTarget {
	target := &pushTarget{fixture: f}
	f.sh("cd ..; git clone -q --bare main site/team/app.git; git -C site/team/app.git config http.receivepack true")
	site := f.site()
	server, authority := StartTLS(f.T, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, "/api/"):
			if before := target.beforePush.Load(); before != nil && strings.Contains(r.URL.RawQuery, "git-receive-pack") {
				(*before)(r)
			}
			site(w, r)
		case r.Method == http.MethodPost:
			target.pulls.Add(1)
			w.WriteHeader(http.StatusCreated)
			_, _ = io.WriteString(w, `{"html_url":"https://hub.test/pull/7"}`)
		default:
			_, _ = io.WriteString(w, `{"default_branch":"main","name":"main","permissions":{"push":true}}`)
		}
	})
	f.setenv("GITHUB_TOKEN=ghp_dummy0123456789", "GITHUB_API_URL="+server.URL+"/api/v3/", "GIT_SSL_CAINFO="+authority)
	f.sh(`git remote add origin "$1/team/app.git"`, server.URL)
	return target
}

func (p *pushTarget) receivedNothing() {
	p.Helper()
	Equal(p, "the origin's branches", p.sh("git -C ../site/team/app.git for-each-ref --format='%(refname:short)' refs/heads | xargs"), "main wt wt2")
	Equal(p, "pull requests", p.pulls.Load(), 0)
}

func (p *pushTarget) nothingWasDelivered() {
	p.Helper()
	p.receivedNothing()
	Equal(p, "our commits", p.sh("git log --all --format=%s --grep='Sandbox execution'"), "")
}

func TestAnInterruptedRunDeliversNothing(t *testing.T) {
	f := newFixture(t)
	origin := f.withPushTarget()
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT} {
		j := f.start(f.sandbox(exitsCleanly, "--git-live", "--json"))
		j.stderr.Await(t, "ready")
		j.signal(sig)
		Equal(t, "the reason", j.exits(128+int(sig)).ending().EndReason, "interrupted")
	}

	c := f.onTerminal(f.sandbox(exitsCleanly, "--git-live"))
	c.expect("ready")
	c.press("\x03")
	c.exits(130)

	j := f.ready(exitsCleanly, "--git-live", "--name", "box")
	f.cli(0, "sandbox", "kill", "box")
	Contains(t, j.exits(143).stderr.String(), "the sandbox was killed")

	origin.nothingWasDelivered()
	Equal(t, "the lines written", f.sh("wc -l <half"), "5")
	f.clean()
}

func TestAPlainRunKeepsItsOwnExitCodeAfterASignal(t *testing.T) {
	f := newFixture(t)
	j := f.start(f.sandbox(exitsCleanly, "--json"))
	j.stderr.Await(t, "ready")
	j.signal(syscall.SIGTERM)
	Equal(t, "the document", j.exits(0).ending(), ending{EndReason: "interrupted", Error: "the command was interrupted"})
}

func TestAStoppedDetachedRunDeliversNothing(t *testing.T) {
	f := newFixture(t)
	origin := f.withPushTarget()
	f.detach(exitsCleanly, "--git-live", "--workspace", "copy")
	f.awaitLog("ready")
	f.cli(0, "sandbox", "hibernate", "box")
	f.awaitState("hibernated")
	stored := f.storedEnding()
	Equal(t, "after hibernate", stored.Status+" "+stored.EndReason, "STOPPED hibernated")
	Contains(t, f.cli(0, "sandbox", "list", "--status", "stopped"), "box", " stopped ")
	f.kill()

	f.detach(exitsCleanly, "--git-live")
	f.awaitLog("ready")
	f.kill()
	origin.nothingWasDelivered()
}

func TestASignalDuringTeardownPreventsThePush(t *testing.T) {
	f := newFixture(t)
	origin := f.withPushTarget()
	removing, signalled := make(chan struct{}, 8), make(chan struct{})
	command := f.sandbox("echo work >work; echo done", "--git-live", "--workspace", "copy")
	var output Buffer
	command.Stdout = &output
	command.Env = append(command.Env, "DOCKER_HOST="+FaultyProxy(t, f.host, func(request string) Fault {
		if strings.HasPrefix(request, "DELETE") && output.String() != "" {
			removing <- struct{}{}
			<-signalled
		}
		return Pass
	}))
	j := f.start(command)
	j.reaches(removing)
	j.signal(syscall.SIGTERM)
	Eventually(t, "the signal to be delivered", func() bool {
		return strings.Contains(Read(t, fmt.Sprintf("/proc/%d/status", j.Process.Pid)), "ShdPnd:\t0000000000000000")
	})
	close(signalled)
	Contains(t, j.exits(143).stderr.String(), "interrupted", "not pushed")
	origin.receivedNothing()
}

func TestAnInterruptedTaskDeliversNothing(t *testing.T) {
	f := newFixture(t)
	f.killAtEnd()
	origin := f.withPushTarget()
	j := f.multi("--json", "--git-live", "--task", exitsCleanly)
	j.stderr.Await(t, "[task-1] ready")
	j.signal(syscall.SIGINT)
	Equal(t, "after Ctrl-C", j.exits(130).batch().states(), "failed")

	j = f.multi("--json", "--git-live", "--resume", "--keep", "--name", "job")
	j.stderr.Await(t, "[task-1] ready")
	f.cli(0, "sandbox", "hibernate", "job-1")
	task := j.exits(1).batch().Tasks[0]
	Equal(t, "after hibernate", fmt.Sprint(task.Status, ": ", task.Error), "failed: the sandbox was hibernated")
	origin.nothingWasDelivered()
}

func TestACommandThatItsSandboxCutsShortFails(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		reason, cause, stop string
		code                int
		flags               []string
	}{
		{"timeout", "reached its timeout", "", 124, []string{"--timeout", "8s"}},
		{"hibernated", "was hibernated", "hibernate", 143, nil},
		{"killed", "was killed", "kill", 143, nil},
	} {
		t.Run(c.reason, func(t *testing.T) {
			f := newFixture(t)
			f.killAtEnd()
			first := f.ready(exitsCleanly, append(c.flags, "--keep", "--name", "box")...)
			later := f.execJob(exitsCleanly, "--json")
			later.stderr.Await(t, "ready")
			if c.stop != "" {
				f.cli(0, "sandbox", c.stop, "box")
			}
			first.exits(c.code)
			e := later.exits(c.code).ending()
			Equal(t, "the document", fmt.Sprint(e.Success, " ", e.EndReason), "false "+c.reason)
			Contains(t, e.Error, c.cause)
		})
	}
}

func TestAKillDuringThePushEndsIt(t *testing.T) {
	f := newFixture(t)
	origin := f.withPushTarget()
	pushing, abandoned := make(chan struct{}, 8), make(chan struct{}, 8)
	j := f.ready("echo ready; until [ -e work ]; do sleep 0.1; done; echo more >>a", "--git-live", "--name", "box")
	origin.beforePush.Store(new(func(r *http.Request) {
		pushing <- struct{}{}
		select {
		case <-r.Context().Done():
			abandoned <- struct{}{}
		case <-t.Context().Done():
		}
	}))
	f.sh("touch work")
	j.reaches(pushing)
	f.cli(0, "sandbox", "kill", "box")
	Contains(t, j.exits(143).stderr.String(), "not pushed")
	Eventually(t, "git to close its connection", func() bool { return len(abandoned) > 0 })
	origin.receivedNothing()
	f.clean()
}

func TestAnExecThatMissesAHibernationStillFails(t *testing.T) {
	f := newFixture(t)
	f.keep()
	j := f.execJob(exitsCleanly)
	j.stdout.Await(t, "ready")
	j.signal(syscall.SIGSTOP)
	f.cli(0, "sandbox", "hibernate", "box")
	f.cli(0, "sandbox", "resume", "box")
	j.signal(syscall.SIGCONT)
	<-j.done
	Equal(t, "it succeeded", j.ProcessState.Success(), false)
}

// killUnderAnExec checks that an exec fails although its command exits with 0 on the kill's TERM.
func (f *fixture) killUnderAnExec() {
	f.Helper()
	j := f.execJob(exitsCleanly)
	j.stdout.Await(f, "ready")
	f.cli(0, "sandbox", "kill", "box")
	Contains(f, j.exits(143).stderr.String(), "the sandbox was killed")
}

func TestAnExecIsCutShortWithOtherGuests(t *testing.T) {
	t.Parallel()
	t.Run("the first release's", func(t *testing.T) {
		f := newFixture(t)
		old := f.withProgram(BuildRelease(t, firstRelease))
		old.keep("--timeout", "8s")
		Contains(t, f.execJob(exitsCleanly).exits(124).stderr.String(), "reached its timeout")
		f.awaitState("exited")
		f.cli(0, "sandbox", "resume", "box")
		j := f.execJob(exitsCleanly)
		j.stdout.Await(t, "ready")
		f.cli(0, "sandbox", "hibernate", "box")
		Contains(t, j.exits(143).stderr.String(), "was hibernated")
		f.cli(0, "sandbox", "resume", "box")
		f.killUnderAnExec()
	})
	t.Run("native", func(t *testing.T) {
		f := newFixture(t).goNative()
		f.keep()
		f.killUnderAnExec()
	})
	t.Run("e2b", func(t *testing.T) {
		f, _ := newE2B(t)
		f.keep()
		f.killUnderAnExec()
	})
}
