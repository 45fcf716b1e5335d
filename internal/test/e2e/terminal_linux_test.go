package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	. "parallel-cc/internal/test/testrig"
)

func TestTerminalIsRawResizedAndRestored(t *testing.T) {
	f := newFixture(t)
	c := f.onTerminal(f.sandboxCommand(`trap 'stty size' WINCH; stty size; stty raw; echo ready; ` +
		`head -c 2 | od -An -tx1; stty sane; echo sane; ` + idleLoop))
	c.expect("30 200\r\n")
	c.expect("ready")
	Equal(t, "raw mode", c.isRaw(), true)
	c.press("\x10\x03")
	c.expect("10 03")
	c.expect("ready")
	Must(t, pty.Setsize(c.slave, &pty.Winsize{Rows: 40, Cols: 90}))
	c.expect("40 90")
	c.press("\x03")
	c.exits(130)
	c.assertRestored()
	f.assertNoLeftovers()
}

func TestTerminalIsRestoredOnEveryPath(t *testing.T) {
	f := newFixture(t)
	for code, end := range map[int]func(*console){
		143: func(c *console) { c.signal(syscall.SIGTERM) },
		125: func(*console) { f.docker("kill", f.containers()[0]) },
		0:   func(c *console) { c.press("\x04") },
	} {
		c := f.onTerminal(f.sandboxCommand("echo ready; exec cat"))
		c.expect("ready")
		end(c)
		c.exits(code)
		c.assertRestored()
	}
	for code, args := range map[int][]string{127: {"no-such-program"}, 124: {"--timeout=0.2s", "sleep", "600"}} {
		c := f.onTerminal(f.command(append([]string{"parallel-cc", "sandbox-run"}, args...)...))
		c.exits(code)
		c.assertRestored()
	}
	f.assertNoLeftovers()
}

func TestClosingTheTerminalHangsUp(t *testing.T) {
	f := newFixture(t)
	c := f.onTerminal(f.sandboxCommand("echo ready; exec cat"))
	c.expect("ready")
	Must(t, c.master.Close())
	c.exits(129)
	f.assertNoLeftovers()
}

func TestRedirectedStreamsGetNoTerminal(t *testing.T) {
	f := newFixture(t)
	f.onTerminal(f.command("sh", "-ec", `
		parallel-cc sandbox-run sh -c 'echo o; echo e >&2' >o 2>e
		parallel-cc sandbox-run sh -c 'test -t 1 && echo e >&2' 2>e2
		echo in | parallel-cc sandbox-run sh -c '! test -t 0 && ! test -t 1'
		parallel-cc sandbox-run --tty never sh -c '! test -t 1'
		printf 'no newline' | parallel-cc sandbox-run --tty always sh -c 'test -t 0 && cat' >forced`)).exits(0)
	for name, want := range map[string]string{"o": "o\n", "e": "e\n", "e2": "e\n", "forced": "no newline"} {
		Equal(t, name, Read(t, f.dir+"/"+name), want)
	}
}

func TestShellHasJobControl(t *testing.T) {
	f := newFixture(t)
	c := f.onTerminal(f.command("parallel-cc", "sandbox-run", "-e", "PS1=inside$ "))
	c.expect("inside$ ")
	c.press(`sh -c 'echo re""ady; exec sleep 600'` + "\r")
	c.expect("ready")
	c.press("\x1a")
	c.expect("Stopped")
	c.expect("inside$ ")
	c.press("bg; exit 5\r")
	c.exits(5)
	c.assertRestored()
}

func TestCtrlZStopsAndFgResumes(t *testing.T) {
	t.Parallel()
	for _, tty := range []string{"always", "never"} {
		t.Run("tty "+tty, func(t *testing.T) {
			f := newFixture(t)
			c := f.interactiveShell()
			c.press(`parallel-cc sandbox-run --tty ` + tty + ` sh -c 'echo re""ady; read -r word; echo got $word'` + "\n")
			c.expect("ready")
			c.press("\x1a")
			c.expect("Stopped")
			c.expect("host$ ")
			c.assertRestored()
			Eventually(t, "the command to stop too", func() bool {
				return strings.Contains(f.docker("exec", f.containers()[0], "ps", "-o", "stat"), "T")
			})
			Equal(t, "the owner is stopped", isStopped(f.store().Session(f.sessions()[0]).ReadRecord().PID), true)
			f.cli(0, "sandbox", "prune")

			c.press("fg\n")
			Eventually(t, "the run to go on", func() bool {
				return !isStopped(f.store().Session(f.sessions()[0]).ReadRecord().PID) && c.isRaw() == (tty == "always")
			})
			c.press("more\r")
			c.expect("got more")
			c.expect("host$ ")
			c.assertRestored()
			f.assertNoLeftovers()
		})
	}
}

func TestBackgroundRunLeavesTheTerminalAlone(t *testing.T) {
	f := newFixture(t)
	c := f.interactiveShell()
	c.press(`parallel-cc sandbox-run sh -c 'echo re""ady; until [ -e go ]; do sleep 0.1; done; ` +
		`echo ask""ing; read -r word; echo got $word' &` + "\n")
	c.expect("ready")
	c.assertRestored()
	c.press("touch go; jobs\n")
	c.expect("asking")
	c.screen.WaitFor(t, "Running")
	c.press("fg\n")
	Eventually(t, "raw mode", c.isRaw)
	c.press("more\r")
	c.expect("got more")
	c.expect("host$ ")
	c.assertRestored()
}

func TestCtrlCEndsTheCallingScript(t *testing.T) {
	t.Parallel()
	for _, tty := range []string{"always", "never"} {
		t.Run("tty "+tty, func(t *testing.T) {
			f := newFixture(t)
			Write(t, f.dir+"/loop", "for i in 1 2; do parallel-cc sandbox-run --tty "+tty+" sh -c 'echo ready; exec sleep 600'; done\n")
			c := f.interactiveShell()
			c.press("bash loop\n")
			c.expect("ready")
			c.press("\x03")
			c.expect("host$ ")
			Eventually(t, "the run to end", func() bool { return len(f.sessions()) == 0 })
			c.press("echo code $?\n")
			c.expect("code 130")
			Equal(t, "runs", strings.Count(c.screen.String(), "ready"), 1)
		})
	}
}

func TestCtrlCReachesTheScriptWhenTheCommandHandlesIt(t *testing.T) {
	f := newFixture(t)
	Write(t, f.dir+"/script", `trap "echo TRAPPED; exit 9" INT; parallel-cc sandbox-run sh -c 'trap "exit 3" INT; `+idleLoop+`'; echo NEXT`)
	c := f.interactiveShell()
	c.press("bash script; echo code $?\n")
	c.expect("ready")
	c.press("\x03")
	c.expect("TRAPPED")
	c.expect("code 9")
}

func TestSecondCtrlCForcesOnlyACommandThatIgnoresIt(t *testing.T) {
	f := newFixture(t)
	c := f.onTerminal(f.sandboxCommand("trap 'echo caught' INT; " + idleLoop))
	c.expect("ready")
	for range 3 {
		c.press("\x03")
		c.expect("caught")
	}
	Equal(t, "the run has ended", c.hasExited(), false)

	c = f.onTerminal(f.sandboxCommand("trap '' INT; " + idleLoop))
	c.expect("ready")
	Eventually(t, "the run to end", func() bool {
		c.press("\x03")
		return c.hasExited()
	})
	// A Ctrl-C that arrives just as parallel-cc exits kills it with SIGINT, which a shell reports as 130 too.
	if c.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGINT {
		c.exits(130)
	}
	c.assertRestored()
}

func TestOverlappingRunsRestoreTheTerminal(t *testing.T) {
	f := newFixture(t)
	c := f.onTerminal(f.command("sh", "-c", `
		(parallel-cc sandbox-run sh -c 'touch first; until [ -e second ]; do sleep 0.1; done' </dev/tty; touch ended) &
		until [ -e first ]; do sleep 0.1; done
		parallel-cc sandbox-run sh -c 'touch second; until [ -e ended ]; do sleep 0.1; done; sleep 0.3'`))
	c.exits(0)
	c.assertRestored()
}

func TestAPagerInThePipelineGetsTheKeystrokes(t *testing.T) {
	f := newFixture(t)
	c := f.onTerminal(f.command("sh", "-c", `parallel-cc sandbox-run sh -c 'echo; until [ -e go ]; do sleep 0.1; done' | {
		read -r line; stty -icanon </dev/tty; echo paging; sleep 1; echo "pager got $(head -c 3 </dev/tty)"; touch go; }`))
	c.expect("paging")
	c.press("abc")
	c.expect("pager got abc")
	c.exits(0)
}

func TestParallelMakeOnATerminal(t *testing.T) {
	f := newFixture(t)
	Write(t, f.dir+"/Makefile", "all: j1 j2 j3 j4\nj%:\n\t@parallel-cc sandbox-run -- sh -c '! test -t 1 && touch $@'\n")
	c := f.onTerminal(f.command("make", "-j4"))
	c.exits(0)
	c.assertRestored()
	Equal(t, "files", f.sh("echo j?"), "j1 j2 j3 j4")
	f.assertNoLeftovers()
}

func TestColourObeysNoColor(t *testing.T) {
	f := newFixture(t)
	for env, coloured := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false} {
		f.setenv(env)
		c := f.onTerminal(f.command("parallel-cc", "doctor"))
		c.expect("Sandboxes can run")
		Equal(t, env, strings.Contains(c.screen.String(), "\x1b[32m"), coloured)
		c.exits(0)
	}
}

// isStopped reports whether a process is stopped by a signal.
func isStopped(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return !errors.Is(err, os.ErrNotExist) && strings.Contains(string(stat), ") T ")
}
