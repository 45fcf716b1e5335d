package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/testrig"
)

// report is the JSON of the commands on a session.
type report struct {
	SessionID, SandboxID, State, Status, Method, Output string
	PID, ExitCode, FilesDownloaded                      int
	Kept, Terminated, CleanedUp, ProcessesPreserved     bool
	Health                                              struct{ IsHealthy bool }
	Ports                                               []struct {
		HostPort int
		URL      string
	}
	Usage provider.Usage
}

func (f *fixture) report(args ...string) (r report) {
	f.Helper()
	Must(f, json.Unmarshal([]byte(f.start(f.command(append([]string{"parallel-cc"}, args...)...)).exits(0).stdout.String()), &r))
	return r
}

func (f *fixture) status() report { return f.report("sandbox", "status", "--json", "box") }

func (f *fixture) awaitState(state string) {
	f.Helper()
	Eventually(f, "the state "+state, func() bool { s := f.status(); return s.State == state && s.PID == 0 })
}

// killAtEnd removes whatever a test that fails has left running.
func (f *fixture) killAtEnd() {
	f.Cleanup(func() {
		for _, id := range f.sessions() {
			_ = f.command("parallel-cc", "sandbox", "kill", string(id)).Run()
		}
	})
}

// keep makes a sandbox named box, and runs nothing in it.
func (f *fixture) keep(flags ...string) {
	f.Helper()
	f.killAtEnd()
	f.cli(0, append([]string{"sandbox-run", "--keep", "--name", "box"}, flags...)...)
}

// detach runs a script in the background, in a sandbox named box.
func (f *fixture) detach(script string, flags ...string) report {
	f.Helper()
	f.killAtEnd()
	return f.report(append(append([]string{"sandbox-run", "--detach", "--name", "box", "--json"}, flags...), "--", "sh", "-c", script)...)
}

func (f *fixture) execJob(script string, flags ...string) *job {
	f.Helper()
	return f.start(f.command(append(append([]string{"parallel-cc", "sandbox", "exec", "box"}, flags...), "--", "sh", "-c", script)...))
}

// exec runs a script in box that must succeed with no word from us.
func (f *fixture) exec(script string, flags ...string) string {
	f.Helper()
	j := f.execJob("exec 2>&1; set -e; "+script, flags...).exits(0)
	Equal(f, "our stderr", j.stderr.String(), "")
	return strings.TrimSpace(j.stdout.String())
}

func (f *fixture) awaitLog(text string) {
	f.Helper()
	Eventually(f, "the log to have "+text, func() bool { return strings.Contains(f.cli(0, "sandbox", "logs", "box"), text) })
}

func (f *fixture) kill() {
	f.Helper()
	Equal(f, "cleaned up", f.report("sandbox", "kill", "--json", "box").CleanedUp, true)
	f.clean()
	Equal(f, "logs and pins", f.sh("ls ~/.parallel-cc/logs; git for-each-ref refs/parallel-cc/pins"), "")
}

func TestAKeptSandboxHasItsFilesVariablesAndDaemons(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.killAtEnd()
		f.setenv("API_TOKEN=dummy-token-value")
		said := f.start(f.sandbox("echo home >~/h; echo tmp >/tmp/t; echo $API_TOKEN; sleep 600 & exit 3", "--no-cleanup", "--name", "box", "-e", "API_TOKEN", "-e", "LANG=mine")).exits(3)
		Contains(f, said.stderr.String(), "sandbox exec box")
		f.inside("true") // which sweeps
		f.cli(0, "sandbox", "prune")
		f.setenv("LANG=C", "API_TOKEN=other")
		Equal(f, "inside", f.exec("cat ~/h /tmp/t; echo $API_TOKEN $LANG $MORE; pidof sleep | wc -w", "-e", "MORE=more"), "home\ntmp\ndummy-token-value mine more\n1")
		Equal(f, "in a subdirectory", f.sh("cd sub; parallel-cc sandbox-exec BOX pwd; cd /; parallel-cc sandbox exec box pwd"), "/workspace/sub\n/workspace")
		Equal(f, "the log", f.cli(0, "sandbox", "logs", "box"), "********\n")
		Equal(f, "the token outside", f.sh("grep -rl dummy-token ~/.parallel-cc || true"), "")
		Equal(f, "the token in the engine", strings.Contains(f.docker("inspect", f.containers()[0]), "dummy-token"), false)
		s := f.status()
		Equal(f, "the status", fmt.Sprint(s.State, s.Status, s.ExitCode, s.Health.IsHealthy, s.Usage.Memory > 0), fmt.Sprint("running", "FAILED", 3, true, true))
		Contains(f, f.cli(125, "sandbox-run", "--name", "Box", "true"), "is in use", "sandbox kill box")
		f.kill()
	})
}

func TestExecIsLikeARun(t *testing.T) {
	f := newFixture(t)
	f.keep("--memory", "64m")
	Equal(t, "streams", f.sh(`printf 'a\0b' | parallel-cc sandbox exec box sh -c 'wc -c; echo e >&2; exit 7' 2>err || echo $?; cat err; parallel-cc sandbox exec box yes | head -1; echo ${PIPESTATUS[0]}`), "3\n7\ne\ny\n141")
	f.cli(127, "sandbox", "exec", "box", "absent")
	f.cli(124, "sandbox", "exec", "box", "--timeout", "1s", "sleep", "600")
	Contains(t, f.cli(137, "sandbox", "exec", "box", "tail", "/dev/zero"), "limit of 64MiB")

	const tree = "(setsid sleep 601 &); echo ready; sleep 601"
	bystander := f.execJob("echo ready; until [ -e /tmp/go ]; do sleep 0.1; done")
	bystander.stdout.Await(t, "ready")
	for sig, code := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGHUP: 129, syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		j := f.execJob(tree)
		j.stdout.Await(t, "ready")
		j.signal(sig)
		j.exits(code)
		Eventually(t, "the tree to end", func() bool { return f.exec("ps | grep -c 'sleep 60[1]' || true") == "0" })
	}
	editing := f.execJob(`GIT_EDITOR='echo ready; sleep 600; :' git commit -a --allow-empty`)
	editing.stdout.Await(t, "ready")
	editing.signal(syscall.SIGKILL)
	Eventually(t, "git to end", func() bool { return f.exec("pidof git || true") == "" })
	f.exec("git add a; touch /tmp/go")
	bystander.exits(0)

	c := f.onTerminal(f.command("parallel-cc", "sandbox", "exec", "box"))
	Eventually(t, "raw mode", c.isRaw)
	c.press("stty size; exit 4\r")
	c.expect("30 200")
	c.exits(4)
	c.restored()
	f.kill()
}

func TestGitGoesBothWaysAroundEachExec(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		const state = "git branch --show-current; git log --format=%s | xargs; git status --short; git stash list | wc -l; git tag; git for-each-ref --format='%(refname)' refs/heads; cat *.txt"
		agree := func(when string) { f.Helper(); Equal(f, when, f.exec(state), f.sh(state)) }
		f.keep()
		f.exec(commitFile + "c in.txt; git branch doomed; git branch nest/x")
		Equal(f, "on the host", f.sh("git log -1 --format=%s; git status --short"), "in.txt")
		f.sh(commitFile + "c host.txt; git branch -qD doomed nest/x; git branch nest; git tag v1; git rm -qr sub; echo loose >>in.txt; echo new >new.txt; git gc -q --prune=now")
		agree("after a commit here")
		f.sh("git stash -qu; git switch -qc topic; git commit -q --amend -m amended")
		agree("after a switch here")
		Contains(f, f.execJob("git stash pop -q; git add -A; git commit -qm popped; git gc -q").exits(0).stderr.String(), "popped or dropped")
		agree("after a pop inside")
		Equal(f, "the history", f.sh("git log --format=%s | xargs"), "popped amended in.txt second first")
		f.exec("echo more >>in.txt; git stash -q; git gc -q")
		f.sh("git branch unrelated")
		agree("with a stash that is packed")
		Equal(f, "the stashes", f.sh("git stash list | wc -l"), "1")

		all := []*job{f.execJob("git tag a"), f.execJob("git tag b"), f.execJob("git tag c"), f.execJob("git tag d")}
		for _, j := range all {
			j.exits(0)
		}
		Equal(f, "from several at once", f.sh("git tag | xargs; git for-each-ref refs/parallel-cc | grep -vc /pins/ || true"), "a b c d v1\n0")
		f.kill()
		f.sound()
	})
}

func TestExecsDoNotDisturbACommandThatCommits(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.keep()
		busy := f.execJob("set -e; " + commitFile + "for i in $(seq 60); do c f$i; sleep 0.02; done")
		for n := 0; !busy.ended(); n++ {
			f.sh(fmt.Sprint("git tag t", n, " main"))
			f.execJob("true").exits(0)
		}
		busy.exits(0)
		Equal(f, "the tags", f.exec("git tag | wc -l"), f.sh("git tag | wc -l"))
		f.kill()
		Equal(f, "the commits", f.sh("git rev-list --count main..wt; git status --short; git for-each-ref refs/parallel-cc"), "60")
		f.sound()
	})
}

func TestACopyIsNotSentWhatWouldOverwriteOrLeak(t *testing.T) {
	f := newFixture(t)
	f.keep("--workspace", "copy")
	f.exec("echo placeholder >.env")
	f.sh("echo REAL >.env")
	Equal(t, "the secret", f.exec("cat .env"), "placeholder")

	// The sandbox writes between the collection and the sending, which lists the host's files with git.
	f.sh(`mkdir ../bin; printf '#!/bin/sh\ncase "$*" in *--others*) docker exec %s /bin/sh -c "echo inside >/workspace/a";; esac; exec %s "$@"' "$1" "$(command -v git)" >../bin/git
		chmod +x ../bin/git; echo host >a`, f.containers()[0])
	Contains(t, f.sh("PATH=$1/bin:$PATH parallel-cc sandbox exec box cat a 2>&1", f.root), "a has just changed", "inside", "a is not applied")
	Equal(t, "here", f.sh("cat a"), "host")
	Contains(t, f.cli(0, "sandbox", "list"), "work waits")
	f.sh("echo inside >a")
	f.exec("true")
	f.kill()
}

func TestARebaseInAKeptSandbox(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(commitFile + "git switch -qc other; c a theirs; git switch -q wt; c a ours")
		f.keep()
		f.execJob("git rebase other").exits(1)
		f.sh("git reset -q --hard; git switch -q wt")
		Equal(f, "given up", f.exec("git status | head -1; git status | grep -c rebas || true"), "On branch wt\n0")
		f.execJob("git rebase other").exits(1)
		f.sh("echo both >a; git add a")
		f.exec("GIT_EDITOR=true git rebase --continue")
		Equal(f, "finished", f.sh("git branch --show-current; git log -2 --format=%s; cat a; git status --short"), "wt\nours\ntheirs\nboth")
		f.kill()
		f.sound()
	})
}

func TestHooksThatComeLaterAreWatched(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.keep()
		f.sh("mkdir .husky; echo true >.husky/pre-commit; git config core.hooksPath .husky")
		said := f.execJob("echo planted >.husky/pre-commit").exits(0).stderr.String()
		if Contains(f, said, "your git runs or obeys it"); f.copied {
			Equal(f, "the hook", f.sh("cat .husky/pre-commit"), "true")
		}
	})
}

func TestTheLocksOfAKilledSyncAreCleared(t *testing.T) {
	f := newFixture(t)
	f.keep()
	f.sh(`cd ~/.parallel-cc/sessions/*/workspace/git/0/private; echo parallel-cc | tee index.lock HEAD.lock packed-refs.lock
		cd "$1/main/.git/worktrees/wt"; touch "index.parallel-cc-$2"; ln "index.parallel-cc-$2" index.lock`, f.root, f.sessions()[0].Short())
	f.exec(commitFile + "c after")
	Equal(t, "the commit", f.sh("git log -1 --format=%s; git status --short; ls ../main/.git/worktrees/wt | grep ^index"), "after\nindex")
	f.kill()
}

func TestAnInterruptedKillMustBeFinished(t *testing.T) {
	f := newFixture(t)
	f.keep()
	j := f.execJob("trap 'echo termed' TERM; echo ready; while :; do sleep 0.1; done")
	j.stdout.Await(t, "ready")
	container := f.containers()[0]
	killer := f.start(f.command("parallel-cc", "sandbox", "kill", "box"))
	j.stdout.Await(t, "termed")
	killer.signal(syscall.SIGTERM)
	killer.exits(143)
	Contains(t, f.cli(1, "sandbox", "resume", "box"), "is being killed")
	Contains(t, f.cli(125, "sandbox", "exec", "box", "true"), "is being killed")
	f.sh(`docker kill "$1" || true`, container) // its grace may be over already
	Contains(t, j.exits(125).stderr.String(), "the sandbox was killed")

	f.sh("echo '{' >~/.parallel-cc/sessions/$1/workspace/workspace.json", string(f.sessions()[0]))
	Contains(t, f.cli(1, "sandbox", "kill", "box"), "sandbox discard")
	f.cli(0, "sandbox", "discard", "box")
	Equal(t, "pins", f.sh("git for-each-ref refs/parallel-cc"), "")
	f.clean()
}

func TestWorkComesHomeOnKillAfterAGC(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(commitFile + "git switch -qc base; c only-here; git switch -q wt")
		f.keep()
		j := f.execJob(commitFile + "git switch -qc late base; c late; git switch -q wt; echo loose >loose; echo ready; sleep 600")
		j.stdout.Await(f, "ready")
		j.signal(syscall.SIGKILL)
		f.sh("git branch -qD base; git reflog expire --expire=now --all; git gc -q --prune=now")
		f.kill()
		Equal(f, "the work", f.sh("git log --format=%s late | xargs; git show late:only-here; cat loose"), "late only-here second first\nonly-here\nloose")
		f.sound()
	})
}

func TestEachRoundParksUnderItsOwnName(t *testing.T) {
	f := newFixture(t)
	f.sh("git branch side")
	f.keep()
	for _, round := range []string{"1", "2"} {
		j := f.execJob("git update-ref refs/heads/side $(git commit-tree -p side -m inside" + round + " side^{tree}); echo ready; until rm /tmp/go; do sleep 0.1; done 2>/dev/null")
		j.stdout.Await(t, "ready")
		f.sh("git update-ref refs/heads/side $(git commit-tree -p side -m host side^{tree})")
		f.docker("exec", f.containers()[0], "/bin/touch", "/tmp/go")
		Contains(t, j.exits(0).stderr.String(), "side changed here meanwhile")
	}
	Equal(t, "inside", f.exec("git log --format=%s -2 side"), "host\nhost")
	f.kill()
	Equal(t, "parked", f.sh("git for-each-ref --format='%(subject)' refs/parallel-cc | sort | xargs"), "inside1 inside2")
}

func TestAKeptCopysConflictStaysInside(t *testing.T) {
	f := newFixture(t)
	f.keep("--workspace", "copy")
	j := f.execJob("echo theirs >a; echo ready; sleep 600")
	j.stdout.Await(t, "ready")
	f.sh("echo mine >a")
	j.signal(syscall.SIGTERM)
	Contains(t, j.exits(143).stderr.String(), "a is not applied", "sandbox apply --force")
	Contains(t, f.cli(0, "sandbox", "exec", "box", "cat", "a"), "theirs", "both sides have changed")
	Contains(t, f.cli(0, "sandbox", "diff", "box"), "-mine\n+theirs")
	Contains(t, f.cli(1, "sandbox", "discard", "box"), "is kept")
	Equal(t, "cleaned up", f.report("sandbox", "kill", "--json", "box").CleanedUp, false)
	Contains(t, f.cli(0, "sandbox", "list"), "work waits")
	Equal(t, "downloaded", f.sh("parallel-cc sandbox download -q box -o ../out; cat ../out/a"), "theirs")
	f.cli(0, "sandbox", "apply", "--force", "box")
	Equal(t, "both sides", f.sh("cat a a.host-*"), "theirs\nmine")
	f.clean()
}

func TestAKeptSandboxWithNoApplyWaitsForTheUser(t *testing.T) {
	f := newFixture(t)
	f.keep("--no-apply")
	f.exec(commitFile + "c new")
	Equal(t, "before", f.sh("ls | xargs"), "a sub")
	Contains(t, f.cli(0, "sandbox", "diff", "box"), "+new", "refs/heads/wt")
	Equal(t, "downloaded", f.report("sandbox", "download", "box", "--output", "../out", "--json").FilesDownloaded, 1)
	f.cli(0, "sandbox", "apply", "box")
	Equal(t, "after", f.sh("git log -1 --format=%s; git status --short; cat ../out/new"), "new\nnew")
	f.kill()
}

func TestDetach(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.killAtEnd()
		site := StartServer(f, Says("from-site"))
		Contains(f, f.cli(127, "sandbox-run", "--detach", "absent"), "not found")
		Contains(f, f.cli(125, "sandbox-run", "--detach", "--memory", "lots", "true"), "--memory")
		f.cli(0, "sandbox", "prune", "--history")
		// The pipeline would not end while the run held any of its descriptors.
		id := f.sh(`parallel-cc sandbox-run --detach --name box --allow-host "$1" -- sh -c "$2" 3>&1 2>&1 | cat`, site.Address(),
			"seq 200; until [ -e go ]; do sleep 0.1; done; rm go; wget -qO- "+site.URL+"; echo; "+commitFile+"c late; echo end >&2; exit 5")
		Must(f, provider.ID(id).Validate())
		f.awaitLog("200")
		Equal(f, "the last lines", f.sh("parallel-cc sandbox logs --lines 2 box; parallel-cc sandbox-logs --session-id $1 --lines junk | wc -l", id[:6]), "199\n200\n100")
		follower := f.start(f.command("parallel-cc", "sandbox", "logs", "--follow", "--lines", "1", "box"))
		follower.stdout.Await(f, "200")
		f.sh("touch go")
		Equal(f, "followed", follower.exits(0).stdout.String(), "200\nfrom-site\nend\n")
		s := f.status()
		Equal(f, "at its end", fmt.Sprint(s.State, s.Status, s.ExitCode), fmt.Sprint("exited", "FAILED", 5))
		Equal(f, "its work", f.sh("git log -1 --format=%s"), "late")
		f.clean()

		old := time.Now().Add(-31 * 24 * time.Hour)
		Must(f, os.Chtimes(f.home+"/.parallel-cc/history/"+id+".json", old, old))
		f.inside("true")
		Contains(f, f.cli(1, "sandbox", "status", id), "Session not found")
		Equal(f, "logs", f.sh("ls ~/.parallel-cc/logs"), "")
	})
}

func TestADetachedRunOutlivesItsTerminal(t *testing.T) {
	f := newFixture(t)
	f.killAtEnd()
	c := f.interactiveShell()
	c.press("parallel-cc sandbox-run -d --name box -- sh -c 'trap \"echo bye >bye; exit\" TERM; echo up; while :; do sleep 0.1; done'; echo back-$?\n")
	c.expect("back-0")
	Must(t, c.master.Close())
	Eventually(t, "the shell to end", c.ended)
	f.awaitLog("up")
	Equal(t, "the state", f.status().Status, "RUNNING")
	f.kill()
	Equal(t, "it got TERM", f.sh("cat bye"), "bye")
}

func TestADetachedAgentHasItsBrokerAndBudget(t *testing.T) {
	f := newFixture(t)
	f.killAtEnd()
	api := f.withModel(func(w http.ResponseWriter, _ *http.Request) {
		Reply(w, fmt.Sprint("msg", time.Now().UnixNano()), Bash("echo more >>work"))
	})
	f.report("sandbox-run", "--detach", "--keep", "--name", "box", "--json", "--model", MockModel, "--prompt", "go on", "--budget", "0.02")
	Contains(t, f.cli(0, "sandbox", "logs", "--follow", "box"), "> Bash: echo more", "is used up", "files changed")
	Equal(t, "the key", api.Requests()[0].Header.Get("X-Api-Key"), dummyKey)
	Equal(t, "without --agent", f.exec("echo ${ANTHROPIC_BASE_URL:-none}"), "none")

	f.withModel(Script(Bash("echo second >second"), Step{Text: "done"}))
	d := f.start(f.command("parallel-cc", "sandbox", "exec", "box", "--model", MockModel, "--budget", "5", "--prompt", "again", "--json")).exits(0).document()
	Equal(t, "a second prompt", fmt.Sprint(d.Agent.Result, d.Agent.ChangedFiles), "done[second]")
	f.kill()
}

func TestAnAgentsSummaryCountsALastingCopysChanges(t *testing.T) {
	f := newFixture(t)
	f.killAtEnd()
	f.withModel(Says(""))
	for n, flags := range [][]string{{"--workspace=copy"}, {"--workspace=copy", "--keep"}, {"--no-apply", "--keep"}} {
		f.detach(fmt.Sprint("touch file", n), append(flags, "--agent", "claude")...)
		Contains(t, f.cli(0, "sandbox", "logs", "--follow", "box"), fmt.Sprint("1: file", n))
		f.cli(0, "sandbox", "kill", "box")
	}
}

func TestAnAgentsFilesNeverGoIntoTheUsersMount(t *testing.T) {
	f := newFixture(t)
	f.withModel(Says(""))
	f.sh("mkdir ../own; echo mine >../own/settings.json")
	f.keep("--mount", f.root+"/own:/home/sandbox/.claude:rw")
	Contains(t, f.execJob("test -s ~/.claude.json", "--agent", "claude").exits(0).stderr.String(), "not hidden from the agent")
	Equal(t, "the user's settings", f.sh("cat ../own/*"), "mine")
	f.kill()
}

func TestKillDuringASetUp(t *testing.T) {
	f := newFixture(t)
	f.createTemplate("endless", "--setup-commands", "echo begun; sleep 600")
	j := f.start(f.sandbox("touch ran", "--detach", "--keep", "--name", "box", "--use-template", "endless"))
	j.stderr.Await(t, "begun")
	f.kill()
	Equal(t, "stdout", j.exits(143).stdout.String()+f.sh("git status --short"), "")
}

func TestKillingADetachedRunsProcess(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		const script = commitFile + "c $NAME; echo ready; sleep 600"
		pid := f.detach(script, "-e", "NAME=gone").PID
		f.awaitLog("ready")
		Must(f, syscall.Kill(pid, syscall.SIGKILL))
		f.awaitState("exited")
		Equal(f, "the status", f.status().Status, "FAILED")
		Contains(f, f.cli(0, "sandbox", "prune"), "recovered")
		Contains(f, f.cli(0, "sandbox", "logs", "box"), "ready")
		f.sound()
		f.cli(0, "sandbox", "kill", "box")

		pid = f.detach(script, "-e", "NAME=kept", "--keep").PID
		f.awaitLog("ready")
		Must(f, syscall.Kill(pid, syscall.SIGKILL))
		f.awaitState("running")
		Eventually(f, "its command to end", func() bool { return f.exec("pidof sleep || true") == "" })
		Equal(f, "the work", f.sh("git log -2 --format=%s | xargs"), "kept gone")
		f.kill()
	})
}

func TestKillEndsARunInTheForeground(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		j := f.ready(commitFile+"c mine; echo ready; sleep 600", "--name", "box")
		Equal(f, "exec", f.exec("cat mine"), "mine")
		Contains(f, f.cli(1, "sandbox", "logs", "box"), "has no log")
		Contains(f, f.cli(1, "sandbox", "hibernate", "box"), "is not kept")
		Equal(f, "terminated", f.report("sandbox", "kill", "--json", "box").Terminated, true)
		j.exits(143)
		Equal(f, "the work", f.sh("git log -1 --format=%s"), "mine")
		f.sound()
	})
}

func TestACopyThatEndsUnderAnExecLosesNoCommit(t *testing.T) {
	f := newFixture(t)
	f.detach("until [ -e f20 ]; do sleep 0.05; done", "--workspace", "copy")
	j := f.execJob("set -e; " + commitFile + "for i in $(seq 9999); do c f$i; echo $i; done")
	Contains(t, j.exits(125).stderr.String(), "the sandbox has ended")
	f.cli(0, "sandbox", "logs", "--follow", "box")
	committed := strings.Fields(j.stdout.String())
	Contains(t, f.sh("git log --format=%s")+"\n", "f"+committed[len(committed)-1]+"\n")
	f.sound()
}

func TestATimeoutStopsAKeptSandbox(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.killAtEnd()
		f.start(f.sandbox("echo home >~/h; echo work >work; sleep 600", "--keep", "--name", "box", "--timeout", "6s")).exits(124)
		f.awaitState("exited")
		Equal(f, "the status", f.status().Status+f.sh("cat work"), "TIMEOUTwork")
		Contains(f, f.cli(125, "sandbox", "exec", "box", "true"), "at its timeout", "sandbox resume")
		f.cli(0, "sandbox", "resume", "box")
		Equal(f, "its files", f.exec("cat ~/h"), "home")
		f.kill()
	})
}

func TestHibernate(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		do := func(args ...string) string {
			r := f.report(append([]string{"sandbox"}, append(args, "--json", "box")...)...)
			return fmt.Sprint(r.Method, " ", r.ProcessesPreserved, " ", f.status().State)
		}
		f.detach(`trap 'echo last >last; exit' TERM; echo home >~/h; echo tmp >/tmp/t; echo ready; sleep 600 & wait`, "--read-only")
		f.awaitLog("ready")
		Equal(f, "paused", do("hibernate", "--pause"), "pause true hibernated")
		Contains(f, f.cli(125, "sandbox", "exec", "box", "true"), "hibernated")
		Equal(f, "unpaused", do("resume"), " true running")
		Equal(f, "its process", f.exec("pidof sleep | wc -w"), "1")
		do("hibernate", "--pause")
		Equal(f, "stopped", do("hibernate"), "stop false hibernated")
		f.awaitState("hibernated")
		f.cli(0, "sandbox", "prune")
		Equal(f, "resumed", do("resume"), " false running")
		Equal(f, "its files", f.exec("cat ~/h /tmp/t last; pidof sleep || true")+f.sh("cat last"), "home\ntmp\nlastlast")
		do("hibernate", "--pause")
		f.kill()
	})
}

// Only an engine with experimental features tries a checkpoint, and falls back if CRIU is missing or fails.
func TestAnEngineRestartUnderAKeptSandbox(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t, "--experimental")
	other := f.host
	f.use(engine)
	f.keep("--workspace", "copy")
	f.exec("sleep 600 >/dev/null 2>&1 &")
	slept := f.report("sandbox", "hibernate", "--json", "box")
	woke := f.report("sandbox", "resume", "--json", "box")
	Equal(t, "what was said of its processes", fmt.Sprint(woke.ProcessesPreserved), f.exec("pidof sleep >/dev/null && echo true || echo false"))
	Equal(t, "what was promised", slept.ProcessesPreserved, slept.Method == "checkpoint")

	j := f.execJob(commitFile + "c before; echo home >~/h; echo ready; sleep 600")
	j.stdout.Await(t, "ready")
	engine.Restart(t)
	j.exits(125)
	f.awaitState("exited")
	Equal(t, "on another engine", f.sh(`export DOCKER_HOST=$1; parallel-cc sandbox prune -q; parallel-cc sandbox list --status unknown --ids | wc -l`, other), "1")
	Equal(t, "with no engine", f.sh(`DOCKER_HOST=unix://$PWD/none parallel-cc sandbox list -q --status unknown --ids | wc -l`), "1")
	f.cli(0, "sandbox", "resume", "box")
	Equal(t, "its files", f.exec("cat ~/h")+f.sh("git log -1 --format=%s"), "homebefore")
	f.kill()
}

// CRIU does not work on every kernel, so here a stop and a start stand in for it.
func TestACheckpointIsUsedAndItsFailureIsAdmitted(t *testing.T) {
	f := newFixture(t)
	engine := StartDocker(t, "--experimental")
	var restorable atomic.Bool
	relay := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			url := r.Out.URL
			url.Scheme, url.Host = "http", "engine"
			if container, ok := strings.CutSuffix(url.Path, "/checkpoints"); ok {
				url.Path, r.Out.Body, r.Out.ContentLength = container+"/stop", nil, 0
			} else if restorable.Load() {
				url.RawQuery = strings.Replace(url.RawQuery, "checkpoint=hibernated", "", 1)
			}
		},
		Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			return net.Dial("unix", strings.TrimPrefix(engine.Host, "unix://"))
		}},
	}
	f.use(engine)
	f.keep()
	server := NewServer(t, relay.ServeHTTP)
	Must(t, server.Listener.Close())
	var err error
	server.Listener, err = net.Listen("unix", f.root+"/relay.sock")
	Must(t, err)
	server.Start()
	f.setenv("DOCKER_HOST=unix://" + f.root + "/relay.sock")
	for _, works := range []bool{true, false} {
		restorable.Store(works)
		slept := f.report("sandbox", "hibernate", "--json", "box")
		Equal(t, "asleep", fmt.Sprint(slept.Method, slept.ProcessesPreserved, f.status().State), fmt.Sprint("checkpoint", true, "hibernated"))
		Equal(t, "preserved", f.report("sandbox", "resume", "--json", "box").ProcessesPreserved, works)
	}
	f.execJob("echo ready; sleep 600").stdout.Await(t, "ready")
	Equal(t, "with a command attached", f.report("sandbox", "hibernate", "--json", "box").Method, "stop")
	f.kill()
}

func TestStatusAsksTheEngine(t *testing.T) {
	f := newFixture(t)
	f.killAtEnd()
	names := func(flags string) string {
		return f.sh("parallel-cc sandbox list -q " + flags + " | awk 'NR>1 {print $2, $3}' | xargs")
	}
	start := func(name string, flags ...string) report {
		return f.report(append([]string{"sandbox-run", "--keep", "--json", "--name", name}, flags...)...)
	}
	f.docker("stop", start("stopped", "--label", "team=a").SandboxID)
	vanished := start("removed", "--label", "team=b", "--repo", "../wt2")
	f.docker("exec", "-w", "/workspace", vanished.SandboxID, "git", "commit", "--allow-empty", "-qm", "rescued")
	f.docker("rm", "--force", vanished.SandboxID)
	damaged := start("damaged")

	asked := make(chan struct{}, 1)
	command := f.sandbox("true", "--keep", "--name", "unstarted")
	command.Env = append(command.Env, "DOCKER_HOST="+FaultyProxy(t, f.host, func(request string) Fault {
		if strings.HasSuffix(request, "/start") {
			asked <- struct{}{}
			<-t.Context().Done()
			return Reset
		}
		return Pass
	}))
	j := f.start(command)
	j.reaches(asked)
	j.signal(syscall.SIGKILL)
	j.exits(-1)

	Equal(t, "all", names(""), "unstarted created damaged running removed vanished stopped exited")
	Equal(t, "by label", names("--label team")+";"+names("--label team=a"), "removed vanished stopped exited;stopped exited")
	Equal(t, "by repo and status", names("--repo ../wt2/sub")+";"+names("--status Running,created"), "removed vanished;unstarted created damaged running")

	f.sh("echo '{' | tee ~/.parallel-cc/sessions/$1/{session,kept}.json", damaged.SessionID)
	Contains(t, f.cli(1, "sandbox", "status", damaged.SessionID[:8]), "is damaged", "sandbox kill")
	Contains(t, f.cli(0, "sandbox", "list"), "damaged record", "stopped")
	f.cli(0, "sandbox", "prune")
	Equal(t, "after a prune", names("")+f.sh("git log -1 --format=%s wt2"), "stopped exited - runningrescued")
	Contains(t, f.cli(1, "sandbox", "kill", damaged.SessionID, "none", "stopped"), "none: Session not found", "ended stopped")
	f.sound()
}

func TestUpdate(t *testing.T) {
	f := newFixture(t)
	f.keep("--memory", "64m", "--cpus", "1")
	const hog = "head -c 100m /dev/zero | tail -c 100m >/dev/null"
	f.execJob(hog).exits(137)
	Contains(t, f.cli(1, "sandbox", "update", "box", "--memory", "1g", "--disk", "10g"), "disk quota", "nothing was changed")
	Contains(t, f.cli(1, "sandbox", "update", "box"), "nothing to change")
	usage := f.report("sandbox", "update", "box", "--pids", "99", "--json").Usage
	Equal(t, "the others stay", fmt.Sprint(usage.MemoryLimit>>20, usage.CPULimit, usage.PidsLimit), "64 1 99")
	f.cli(0, "sandbox", "update", "box", "--memory", "512m", "--cpus", "0.5")
	f.exec(hog + "; yes >/dev/null 2>&1 &")
	Eventually(t, "the CPU to show", func() bool { usage = f.status().Usage; return usage.CPU > 0 })
	Equal(t, "the limits", fmt.Sprint(usage.MemoryLimit>>20, usage.CPULimit, usage.PidsLimit), "512 0.5 99")
	f.kill()
}

func TestAKeptSandboxOnOtherEngines(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*fixture) *Engine{
		"rootless Podman": func(f *fixture) *Engine { return StartPodman(f) },
		"one that sees none of our files": func(f *fixture) *Engine {
			engine := StartDocker(f)
			engine.Hide(f, f.root)
			return engine
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixtureAs(t, AsOtherUser())
			f.use(start(f))
			f.cli(0, "config", "set", "logLevel", "error") // of limits that it cannot enforce
			f.keep()
			f.exec(commitFile + "c one; echo home >~/h")
			f.cli(0, "sandbox", "hibernate", "box")
			f.cli(0, "sandbox", "resume", "box")
			Equal(t, "its files", f.exec("cat ~/h")+f.sh("git log -1 --format=%s")+f.status().State, "homeonerunning")
			f.cli(0, "templates", "capture", "box", "saved")
			f.kill()
			image := f.sh(`parallel-cc templates show saved | awk '$1 == "image" {print $2}'`)
			Equal(t, "the image", f.docker("inspect", "--format", `{{len .Config.Entrypoint}} {{index .Config.Labels "parallel-cc.template" | printf "%.3s"}}`, image), "0 eyJ")
			Equal(t, "from a template", f.inside("cat ~/h", "--use-template", "saved"), "home")
		})
	}
}
