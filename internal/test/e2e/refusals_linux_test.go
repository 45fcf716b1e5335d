package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// sessionState is one state of a run or a batch named box, and what the `sandbox` commands say about it.
type sessionState struct {
	name    string
	prepare func(*fixture)
	// refusals maps a list of commands to a part of the error that each of them must fail with.
	refusals map[string]string
	// accepted lists the commands that succeed, and that leave the state as it is.
	accepted string
}

// needSandbox lists the commands that need a running or a hibernated sandbox.
const needSandbox = "exec cp-in cp-out hibernate resume"

// needChanges lists the commands that need pending changes.
const needChanges = "diff apply download"

func batchStates() []sessionState {
	const oneTask = "box is a batch, and this command works on one task at a time"
	tasks := []string{"--name", "box", "--task", "echo 1 >one", "--task", "echo 2 >two"}
	runBatch := func(f *fixture) { f.startBatch(tasks...).exits(0) }
	runDetachedBatch := func(f *fixture) {
		f.startBatch(append(tasks, "--detach")...).exits(0)
		f.cli(0, "sandbox", "logs", "--follow", "box")
	}
	startBatch := func(f *fixture) *job {
		j := f.startBatch("--name", "box", "--task", idleLoop, "--task", idleLoop)
		j.stdout.WaitFor(f, "[task-1] ready")
		j.stdout.WaitFor(f, "[task-2] ready")
		return j
	}
	everyCommand := needSandbox + " " + needChanges
	return []sessionState{
		{
			name:     "a running batch",
			prepare:  func(f *fixture) { startBatch(f) },
			refusals: map[string]string{everyCommand + " logs": oneTask, "discard": "is still running"},
		},
		{name: "an ended batch", prepare: runBatch, refusals: map[string]string{everyCommand + " logs": oneTask}},
		{
			name:     "an ended detached batch",
			prepare:  runDetachedBatch,
			refusals: map[string]string{everyCommand: oneTask},
			accepted: "logs",
		},
		{
			name: "a killed batch",
			prepare: func(f *fixture) {
				j := startBatch(f)
				Must(f, j.Process.Kill())
				j.exits(-1)
			},
			refusals: map[string]string{everyCommand + " logs": oneTask},
		},
		{
			name: "a discarded batch",
			prepare: func(f *fixture) {
				runBatch(f)
				f.cli(0, "sandbox", "discard", "box")
			},
			refusals: map[string]string{everyCommand + " logs": oneTask, "discard": "no task of"},
		},
		{
			name: "a detached batch whose tasks were removed",
			prepare: func(f *fixture) {
				runDetachedBatch(f)
				f.cli(0, "sandbox", "discard", "box")
				f.cli(0, "sandbox", "kill", "box-1", "box-2")
			},
			refusals: map[string]string{everyCommand + " discard": "is a batch, and none of its tasks has"},
			accepted: "logs",
		},
		{
			name:     "a finished task with pending changes",
			prepare:  func(f *fixture) { f.startBatch("--name", "box", "--task", "echo 1 >one").exits(0) },
			refusals: map[string]string{needSandbox: "the run has pending changes"},
			accepted: "diff download logs kill",
		},
	}
}

func endedRunStates() []sessionState {
	endWith := func(verb string) func(*fixture) {
		return func(f *fixture) {
			f.runDetached("echo new >new", "--no-apply")
			f.awaitState("exited")
			f.cli(0, "sandbox", verb, "box")
		}
	}
	finished := map[string]string{
		needSandbox:              "it has exited and been removed",
		needChanges + " discard": "has no pending changes\n",
	}
	killOwner := func(flags ...string) func(*fixture) {
		return func(f *fixture) {
			j := f.startWithPendingCommit(append(flags, "--name", "box")...)
			Must(f, j.Process.Kill())
			j.exits(-1)
			Eventually(f, "the container to go", func() bool { return len(f.containers("--all")) == 0 })
		}
	}
	killed := map[string]string{needSandbox: "its parallel-cc process was killed", "logs": "has no log"}
	onlyRef := func(logMessage string) map[string]string {
		return map[string]string{
			needSandbox: "its commits are saved as pending refs",
			needChanges: "has no pending changes other than refs/parallel-cc/",
			"logs":      logMessage,
		}
	}
	return []sessionState{
		{name: "an applied run", prepare: endWith("apply"), refusals: finished, accepted: "logs"},
		{name: "a discarded run", prepare: endWith("discard"), refusals: finished, accepted: "logs"},
		{name: "a killed run", prepare: killOwner(), refusals: killed, accepted: "diff download"},
		{name: "a killed run with --no-apply", prepare: killOwner("--no-apply"), refusals: killed, accepted: "download"},
		{
			name: "a run with only a pending ref",
			prepare: func(f *fixture) {
				_, resume := f.startPaused(defineCommit+"c inside", "true", "--name", "box")
				f.sh(defineCommit + "c outside")
				resume()
			},
			refusals: onlyRef("has no log"),
			accepted: "kill",
		},
		{
			name: "a killed kept sandbox with only a pending ref",
			prepare: func(f *fixture) {
				_, resume := f.startPaused(defineCommit+"c inside", "true", "--name", "box", "--keep")
				f.sh(defineCommit + "c outside")
				resume()
				f.cli(0, "sandbox", "kill", "box")
			},
			refusals: onlyRef("has been deleted"),
			accepted: "kill",
		},
	}
}

func liveRunStates() []sessionState {
	const stopped = "is not running: it is hibernated"
	hibernate := func(flags ...string) func(*fixture) {
		return func(f *fixture) {
			f.createKept(flags...)
			f.exec("echo new >new")
			f.cli(0, "sandbox", "hibernate", "box")
		}
	}
	return []sessionState{
		{
			name:    "a running run",
			prepare: func(f *fixture) { f.startUntilReady(idleLoop, "--name", "box") },
			refusals: map[string]string{
				"diff apply discard": "is still running",
				"hibernate":          "is not a kept sandbox",
				"logs":               "has no log",
			},
			accepted: "exec cp-in cp-out download resume",
		},
		{
			name:     "a stopped kept sandbox",
			prepare:  hibernate(),
			refusals: map[string]string{"exec cp-in cp-out": stopped, "discard": "but first applies its changes"},
			accepted: "diff apply download logs hibernate",
		},
		{
			name:     "a stopped kept sandbox with --no-apply",
			prepare:  hibernate("--no-apply"),
			refusals: map[string]string{"exec cp-in cp-out " + needChanges: stopped, "discard": "then run"},
			accepted: "logs hibernate",
		},
	}
}

// runOnBox runs one of the commands that a sessionState lists.
func (f *fixture) runOnBox(command string, succeeds bool) string {
	f.Helper()
	args := []string{command, "box"}
	code := 1
	switch command {
	case "exec":
		args = append(args, "--", "true")
		code = 125
	case "download":
		args = append(args, "--output", "../downloaded")
	case "cp-in":
		args = []string{"cp", "a", "box:/tmp/a"}
	case "cp-out":
		args = []string{"cp", "box:a", "../copied"}
	}
	if succeeds {
		code = 0
	}
	return f.cli(code, append([]string{"sandbox"}, args...)...)
}

// checkMessages runs the state's commands, and returns the scripts that their hints offer, in a stable order.
func (s sessionState) checkMessages(f *fixture) []string {
	for command := range strings.FieldsSeq(s.accepted) {
		f.Logf("%s: %s", command, f.runOnBox(command, true))
	}
	// Commands that are joined by "then" are one suggestion.
	suggestion := regexp.MustCompile("`(parallel-cc sandbox [^`]+)`(?:, then run `([^`]+)`)?")
	var scripts []string
	for commands, want := range s.refusals {
		for command := range strings.FieldsSeq(commands) {
			message := f.runOnBox(command, false)
			f.Logf("%s: %s", command, message)
			Contains(f, message, want, "hint: ")
			for _, match := range suggestion.FindAllStringSubmatch(message, -1) {
				scripts = append(scripts, match[1]+"\n"+match[2])
			}
		}
	}
	slices.Sort(scripts)
	return slices.Compact(scripts)
}

// Each command that a hint offers may change the state, so each is run in a state of its own.
func TestRefusalsAreTrueAndTheirHintsWork(t *testing.T) {
	t.Parallel()
	for _, state := range slices.Concat(batchStates(), endedRunStates(), liveRunStates()) {
		t.Run(state.name, func(t *testing.T) {
			t.Parallel()
			for next, count := 0, 1; next < count; next++ {
				f := buildFixture(t, nil)
				f.Cleanup(f.removeEverything)
				state.prepare(f)
				scripts := state.checkMessages(f)
				count = len(scripts)
				if count > 0 {
					f.Logf("%s%s", scripts[next], f.sh("exec 2>&1; "+scripts[next]))
				}
			}
		})
	}
}

// removeEverything kills and discards every session, whatever its state.
func (f *fixture) removeEverything() {
	for _, verb := range []string{"kill", "discard"} {
		for _, id := range f.sessions() {
			_ = f.command("parallel-cc", "sandbox", verb, string(id)).Run()
		}
	}
}

func TestTheHintForAKilledRunAppliesItsChanges(t *testing.T) {
	f := newFixture(t)
	j := f.startWithPendingCommit("--name", "box", "--no-apply")
	Must(t, j.Process.Kill())
	j.exits(-1)
	Eventually(t, "the container to go", func() bool { return len(f.containers("--all")) == 0 })
	f.sh(strings.Split(f.refusedExec(), "`")[1])
	Equal(t, "the last commit", f.sh("git log -1 --format=%s"), "work")
	f.assertRepoIntact()
}

func TestTheHintForALimitWorksForAnExec(t *testing.T) {
	f := newFixture(t)
	f.createKept("--memory", "64m")
	message := f.startExec("exec tail /dev/zero").exits(137).stderr.String()
	Contains(t, message, "`parallel-cc sandbox update ")
	f.sh(strings.Split(message, "`")[1])
}
