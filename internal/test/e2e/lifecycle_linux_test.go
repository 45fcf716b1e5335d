package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

func TestSignalsReachTheCommand(t *testing.T) {
	t.Parallel()
	for name, sig := range map[string]syscall.Signal{
		"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "QUIT": syscall.SIGQUIT, "USR1": syscall.SIGUSR1,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			trapping := f.startUntilReady("trap 'echo trapped; exit 7' " + name + "; " + idleLoop)
			trapping.signal(sig)
			Contains(t, trapping.exits(7).stdout.String(), "trapped")

			plain := f.startUntilReady("echo ready; exec sleep 600")
			plain.signal(sig)
			Equal(t, "stderr", plain.exits(128+int(sig)).stderr.String(), "")
			f.assertNoLeftovers()
		})
	}
}

func TestSecondInterruptKillsTheCommand(t *testing.T) {
	f := newFixture(t)
	j := f.startUntilReady("trap 'echo first' INT; " + idleLoop)
	j.signal(syscall.SIGINT)
	j.stdout.WaitFor(t, "first")
	// A second INT that arrived sooner would count as a duplicate of the first.
	time.Sleep(200 * time.Millisecond)
	Equal(t, "ended by one INT", j.hasExited(), false)
	j.signal(syscall.SIGINT)
	j.exits(130)
	f.assertNoLeftovers()
}

func TestCommandThatIgnoresSignalsIsKilled(t *testing.T) {
	f := newFixture(t)
	const ignoreSignals = "trap '' TERM HUP; " + idleLoop
	term := f.startUntilReady(ignoreSignals)
	hup := f.startUntilReady(ignoreSignals)
	timedOut := f.startUntilReady(ignoreSignals, "--timeout", "3s")
	term.signal(syscall.SIGTERM)
	hup.signal(syscall.SIGHUP)
	term.exits(143)
	hup.exits(129)
	Contains(t, timedOut.exits(124).stderr.String(), "timed out after 3s", "--timeout")
	f.assertNoLeftovers()
}

func TestNohupSurvivesHangUp(t *testing.T) {
	f := newFixture(t)
	f.prefix = []string{"nohup"}
	j := f.startUntilReady("trap 'exit 7' TERM; " + idleLoop)
	j.signal(syscall.SIGHUP)
	j.signal(syscall.SIGTERM)
	j.exits(7)
}

func TestKillLeavesNothingRunning(t *testing.T) {
	f := newFixture(t)
	j := f.startUntilReady("trap '' TERM HUP; " + idleLoop)
	j.signal(syscall.SIGKILL)
	Eventually(t, "the container to go with no second command", func() bool { return len(f.containers("--all")) == 0 })

	Contains(t, f.cli(0, "doctor"), "killed runs that need cleanup: 1", "sandbox prune")
	f.runInSandbox("true")
	f.assertNoLeftovers()
}

// The signal is sent while a request to the engine is in flight, for each request of a run's start in turn.
func TestSignalDuringStartupLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		t.Run(sig.String(), func(t *testing.T) {
			f := newFixture(t)
			f.runInSandbox("true")
			random := rand.New(rand.NewPCG(1, uint64(sig)))
			for _, step := range []string{"/_ping", "/info", "/create", "/create", "/attach", "/start", "/start", "/start", "/wait"} {
				reached := make(chan struct{}, 8)
				f.setenv("DOCKER_HOST=" + FaultyProxy(t, f.host, func(request string) Fault {
					if strings.Contains(request, step) {
						reached <- struct{}{}
					}
					return FaultNone
				}))
				j := f.start(f.command("parallel-cc", "sandbox-run", "sleep", "600"))
				<-reached
				time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
				j.signal(sig)
				if sig == syscall.SIGINT {
					j.exits(130)
					f.assertNoLeftovers()
				}
				<-j.done
				Eventually(t, "nothing to run after "+step, func() bool { return len(f.containers()) == 0 })
			}
			Eventually(t, "a sweep to find the rest", func() bool {
				f.cli(0, "sandbox", "prune")
				return len(f.containers("--all"))+len(f.sessions()) == 0
			})
		})
	}
}

func TestContainerThatNeverStartedIsSwept(t *testing.T) {
	f := newFixture(t)
	f.runInSandbox("true")
	created := make(chan struct{})
	stuck := f.sandboxCommand("true")
	stuck.Env = append(stuck.Env, "DOCKER_HOST="+FaultyProxy(t, f.host, func(request string) Fault {
		if strings.Contains(request, "/attach") {
			close(created)
			return FaultStall
		}
		return FaultNone
	}))
	j := f.start(stuck)
	<-created
	f.cli(0, "sandbox", "prune")
	Equal(t, "containers while the owner lives", len(f.containers("--all")), 1)

	j.signal(syscall.SIGKILL)
	<-j.done
	Equal(t, "containers once the owner is dead", len(f.containers("--all")), 1)
	Contains(t, f.cli(0, "sandbox", "prune"), "cleaned up after run")
	f.assertNoLeftovers()
}

func TestSweepLeavesLiveAndStoppedRunsAlone(t *testing.T) {
	f := newFixture(t)
	const script = "echo ready; until [ -e go ]; do sleep 0.2; done; echo finished"
	var jobs []*job
	for range 16 {
		jobs = append(jobs, f.start(f.sandboxCommand(script)))
	}
	for _, j := range jobs {
		f.cli(0, "sandbox", "prune", "--caches")
		j.stdout.WaitFor(t, "ready")
	}
	jobs[0].signal(syscall.SIGSTOP)
	f.cli(0, "sandbox", "prune", "--caches")
	f.sh(`PARALLEL_CC_HOME=$HOME/second parallel-cc sandbox-run true; PARALLEL_CC_HOME=$HOME/second parallel-cc sandbox prune`)
	f.sh(`cp -r ~/.parallel-cc ~/copy; PARALLEL_CC_HOME=$HOME/copy parallel-cc sandbox prune`)
	Equal(t, "live containers", len(f.containers()), 16)

	f.sh("touch go")
	jobs[0].signal(syscall.SIGCONT)
	for _, j := range jobs {
		Equal(t, "output", j.exits(0).stdout.String()+j.stderr.String(), "ready\nfinished\n")
	}
	f.assertNoLeftovers()
}

func TestTimeoutIsEnforcedWhileTheOwnerIsStopped(t *testing.T) {
	f := newFixture(t)
	j := f.startUntilReady("trap 'touch ended; exit' TERM; "+idleLoop, "--timeout", "8s")
	j.signal(syscall.SIGSTOP)
	Eventually(t, "the guest to end the command", func() bool {
		_, err := os.Stat(f.dir + "/ended")
		return err == nil
	})
	j.signal(syscall.SIGCONT)
	j.exits(124)
	f.assertNoLeftovers()
}

func TestLostSandboxIsNeverSuccess(t *testing.T) {
	f := newFixture(t)
	j := f.startUntilReady(idleLoop)
	f.docker("kill", f.containers()[0])
	Contains(t, j.exits(125).stderr.String(), "lost contact with the sandbox")
	f.assertNoLeftovers()
}

func TestMemoryLimit(t *testing.T) {
	f := newFixture(t)
	killed := f.start(f.sandboxCommand("tail /dev/zero", "--memory", "64m")).exits(137)
	Contains(t, killed.stderr.String(), "out of memory", "64MiB", "--memory")
	Equal(t, "stderr", f.start(f.sandboxCommand("exit 137", "--memory", "64m")).exits(137).stderr.String(), "")
	// HOME is in memory too, and killing a process does not free that memory.
	filled := f.start(f.sandboxCommand("dd if=/dev/zero of=$HOME/fill bs=1M count=100", "--memory", "32m"))
	<-filled.done
	Contains(t, filled.stderr.String(), "memory")
	f.assertNoLeftovers()
}

func TestGuestSurvivesAFullProcessLimit(t *testing.T) {
	t.Parallel()
	for _, limit := range []int{20, 64} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			f := newFixture(t)
			// bash retries a failed fork, which keeps the limit full.
			j := f.start(f.command("parallel-cc", "sandbox-run", "--pids", fmt.Sprint(limit), "bash", "-c", `
				trap 'exit 7' USR1
				(while :; do sleep 600 & done) 2>refused &
				until [ -s refused ]; do :; done
				printf '%20000000s' ''; echo ready
				while :; do wait; done`))
			j.stdout.WaitFor(t, "ready")
			j.signal(syscall.SIGUSR1)
			Contains(t, j.exits(7).stderr.String(), fmt.Sprintf("limit of %d processes", limit), "--pids")
			f.assertNoLeftovers()
		})
	}
}
