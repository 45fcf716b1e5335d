package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// assertNoNativeLeftovers is assertNoLeftovers, and also checks that the native provider has left no files.
func (f *fixture) assertNoNativeLeftovers() {
	f.Helper()
	f.assertNoLeftovers()
	Equal(f, "sandboxes' files", f.sh("ls -A ~/.parallel-cc/sandboxes/native"), "")
}

func TestNativeExposesOnlyToolsOnThePath(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.useNative().sh(`cd; mkdir -p .cargo/bin .tool/{bin,lib} .local/{bin,share/app/1.0,share/keyrings} .ssh bin
			echo key | tee .cargo/credentials.toml .ssh/id .local/share/keyrings/login >/dev/null; echo library >.tool/lib/data
			printf '#!/bin/sh\ncat "${0%%/*}/../lib/data"' >.tool/bin/tool; printf '#!/bin/sh\necho linked' >.local/share/app/1.0/app
			chmod +x .tool/bin/tool .local/share/app/1.0/app; ln -s ~/.local/share/app/1.0/app .local/bin/app
			mkdir ../wt/tools; printf '#!/bin/sh\ntouch ~/escaped' >../wt/tools/bwrap; ` +
			`chmod +x ../wt/tools/bwrap; ln -s ~/.ssh/id ../wt/tools/planted`)
		f.setenv("SECRET=x",
			fmt.Sprintf("PATH=%s/tools:%s/.cargo/bin:%[2]s/.tool/bin:%[2]s/.local/bin:%[2]s/bin:%[2]s:/usr/bin:/bin", f.dir, f.home))
		Equal(f, "tools", f.runForOutput(`tool; app; command -v bwrap; echo "[$SECRET]"`), "library\nlinked\n/workspace/tools/bwrap\n[]")
		Equal(f, "keys",
			f.runForOutput(`grep -rl key `+f.home+` /etc/shadow /etc/ssh/ssh_host_*_key 2>/dev/null; `+
				`test ! -s /etc/shadow || ! cat /etc/shadow 2>/dev/null`), "")
		Equal(f, "what can be written",
			f.runForOutput(`for d in / /usr /etc `+f.home+`/.tool/bin `+
				f.root+`/main /tmp ~ .; do touch $d/.w 2>/dev/null && rm $d/.w && echo $d; done`), "/tmp\n/home/sandbox\n.")

		listener, err := net.Listen("unix", "@"+f.root)
		Must(f, err)
		defer listener.Close()
		Equal(f, "sockets",
			f.runForOutput(`find / \( -path /proc -o -path /sys -o -path /usr \) -prune -o -type s -print 2>/dev/null; `+
				`ls /run 2>/dev/null; grep `+f.root+` /proc/net/unix; tail -n +3 /proc/net/dev | grep -v lo: | wc -l`), "0")
		Contains(f, f.startRun("true", "--mount", strings.TrimPrefix(f.host, "unix://")+":/s").exits(125).stderr.String(),
			"a container engine's socket")
		Equal(f, "confinement",
			f.runForOutput(`grep -E '^(CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2 | xargs; `+
				`unshare -U true 2>/dev/null || echo refused; cat /proc/1/comm`), "0000000000000000 1 2\nrefused\nguest")
		Equal(f, "the kernel's settings",
			f.runForOutput(`find /proc/sys/kernel/core_pattern /proc/sys/vm /proc/sys/fs/binfmt_misc `+
				`/proc/sysrq-trigger -writable 2>/dev/null || true`), "")
		Equal(f, "the shell's own descriptors",
			f.sh(programUnderTest(f)+` sandbox-run -- sh -c 'ls /proc/$$/fd; :' 7<~/.ssh/id 33<~/.ssh/id | xargs; `+
				`ls ~/escaped 2>/dev/null || true`), "0 1 2")
		f.assertNoNativeLeftovers()
	})
}

// A Python virtual environment, Maven and pyenv need more than their bin directories. An unknown project on the PATH
// gets only its bin directory exposed.
func TestNativeExposesToolchainsButNotOtherProjectsFiles(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser()).useNative()
	f.sh(`python=~/.local/share/uv/python/3/bin; mkdir -p $python .venv/bin ~/app/{bin,conf,ssl} ~/maven/{bin,boot,conf} ~/.pyenv/versions
		cp /bin/sh $python/python; ln -s $python/python .venv/bin; ` +
		`printf '#!%s/.venv/bin/python\necho ran' "$PWD" >.venv/bin/tool; chmod +x .venv/bin/tool
		touch ~/maven/bin/m2.conf`)
	f.setenv(fmt.Sprintf("PATH=%s/.venv/bin:%s/app/bin:%[2]s/maven/bin:%s:/usr/bin:/bin",
		f.dir, f.home, strings.TrimSuffix(programUnderTest(t), "/parallel-cc")))
	Equal(t, "in the sandbox", f.runForOutput(`tool; cd `+f.home+`; echo app/* maven/*; ls "$PYENV_ROOT"`),
		"ran\napp/bin maven/bin maven/boot maven/conf\nversions")
	f.assertNoNativeLeftovers()
}

func TestNativeSettings(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser()).useNative()
	page := StartServer(t, RespondWith("a page"))
	f.sh("mkdir -p ../out/private ../in; echo secret | tee ../out/private/s notes >/dev/null; echo given >../in/g")
	f.cli(0, "config", "set", "providers.native.filesystem.allowWrite", f.root+"/out", ".")
	f.cli(0, "config", "set", "providers.native.filesystem.denyRead", f.root+"/out/private", "~/absent")
	f.setenv("PARALLEL_CC_NATIVE_ALLOWED_DOMAINS=example.test,"+page.Address(), "PARALLEL_CC_NATIVE_DENY_READ_PATHS=notes,/etc/hostname",
		"PARALLEL_CC_NATIVE_ALLOW_READ_PATHS="+f.root+"/in")
	Equal(t, "in the sandbox",
		f.runForOutput(fmt.Sprintf("cp %s/in/g %[1]s/out/made; ls %[1]s/out/private; cat notes /etc/hostname; "+
			"touch %[1]s/in/x 2>/dev/null; curl -s %s", f.root, page.URL)), "a page")
	Equal(t, "on the host", f.sh("cat ../out/made; ls ../in"), "given\ng")

	for flags, want := range map[string]string{
		"--pull never": "name an image with --image", "--user root": "only as you", "--runtime runsc": "does not support container runtimes",
		"--memory 1g": "cannot be enforced", "--cpus 1": "cannot be enforced", "--pids 100": "cannot be enforced",
	} {
		Contains(t, f.startRun("true", strings.Fields(flags)...).exits(125).stderr.String(), want)
	}
	Contains(t, f.cli(0, "doctor"), "not enforced: memory, cpu, pids", "Sandboxes can run with the native provider")
	f.assertNoNativeLeftovers()
}

func TestNativeLimitsHoldWhereThereIsACgroup(t *testing.T) {
	RequireRoot(t)
	f := newFixture(t).useNative()
	Contains(t, f.startRun("head -c 300m /dev/zero | tail", "--memory", "64m").exits(137).stderr.String(), "out of memory")
	Contains(t, f.startRun("for i in $(seq 60); do sleep 600 & done; wait", "--pids", "40").exits(2).stderr.String(),
		"limit of 40 processes")
	Contains(t, f.cli(0, "doctor", "--cpus", "0.5"), "CPUs 0.5, processes 4096")

	j := f.startWithPendingCommit()
	id := string(f.sessions()[0])
	cgroups := func() string { return f.sh(`find /sys/fs/cgroup -name "parallel-cc-$1*" 2>/dev/null || true`, id) }
	Contains(t, cgroups(), id)
	j.signal(syscall.SIGKILL)
	<-j.done
	f.cli(0, "sandbox", "prune")
	Equal(t, "cgroups", cgroups(), "")
}

// These are the tasks that a new user of @anthropic-ai/sandbox-runtime tries first.
func TestNativeHandlesBuildsSignalsAndParallelRuns(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser()).useNative()
	goRoot := Output(t, exec.Command("go", "env", "GOROOT"))
	f.setenv("PATH=" + strings.TrimSuffix(programUnderTest(t), "/parallel-cc") + ":" + goRoot + "/bin:/usr/bin:/bin")
	// The program imports nothing, because with the sandbox's empty cache Go would compile every imported package.
	f.sh(`echo 'module m' >go.mod; printf 'package main\nfunc main() { println("built inside") }' >main.go`)
	Contains(t, f.runForOutput("set -e; git add -A; git commit -qm all; go run .", "-e", "CGO_ENABLED=0"), "built inside")
	Equal(t, "the linked worktree", f.sh("git log -1 --format=%s; git status -s"), "all")

	j := f.startRun("echo ready; sleep 600")
	j.stdout.WaitFor(t, "ready")
	j.signal(syscall.SIGINT)
	j.exits(130)

	marker := "sleep 600." + fmt.Sprint(os.Getpid())
	j = f.startRun("echo work >work; git add work; git commit -qm work; echo ready; " + marker)
	j.stdout.WaitFor(t, "ready")
	j.signal(syscall.SIGKILL)
	Eventually(t, "the command to end", func() bool { return exec.Command("pgrep", "-f", marker).Run() != nil })
	Equal(t, "files in the checkout", f.sh("git status -s --ignored"), "?? work")

	f.cli(0, "sandbox", "prune")
	Equal(t, "the commit", f.sh("git log -1 --format=%s"), "work")
	var many []*job
	for i := range 20 {
		many = append(many, f.startRun(fmt.Sprint("git status -s; echo ", i)))
	}
	for i, j := range many {
		Equal(t, "output", j.exits(0).stdout.String()+j.stderr.String(), fmt.Sprintln(i))
	}
	f.assertNoNativeLeftovers()
}

func TestNativeKeptAndKilledSandboxesKeepTheirWork(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser()).useNative()
	f.killAllOnCleanup()
	f.runForOutput("echo kept >~/note; echo 1 >f", "--keep", "--name", "box", "--workspace", "copy", "--quiet")
	Contains(t, f.cli(0, "sandbox", "hibernate", "box"), "box is stopped. Its files are kept; its processes have ended.")
	Equal(t, "the state", f.status().State, "hibernated")
	f.cli(0, "sandbox", "resume", "box")
	Equal(t, "the sandbox's files", f.exec("cat ~/note f; git add f; git commit -qm inside"), "kept\n1")
	f.killAndCheck()
	Equal(t, "the commit", f.sh("git log -1 --format=%s"), "inside")

	j := f.startWithPendingCommit("--workspace", "copy")
	j.signal(syscall.SIGKILL)
	<-j.done
	Equal(t, "a killed copy's work", f.runForOutput("git log -1 --format=%s", "--quiet"), "work")
	f.assertNoNativeLeftovers()
}

func TestNativeRunsClaudeCode(t *testing.T) {
	f := newFixture(t).useNative()
	claude := os.Getenv("PARALLEL_CC_TEST_CLAUDE")
	Require(t, claude != "", "the Claude Code that `make test` fetches")
	f.setenv("PATH=" + strings.TrimSuffix(programUnderTest(t), "/parallel-cc") + ":" + claude + ":/usr/bin:/bin")
	f.checkAgentBatch()
	f.assertNoNativeLeftovers()
}

func TestProviderSelectionAndDoctorWithoutAnEngine(t *testing.T) {
	RequireRoot(t)
	f := newFixture(t)
	f.setenv("DOCKER_HOST=", "PARALLEL_CC_DOCKER_IMAGE=")
	// An empty /run hides the socket of any engine that this machine has.
	f.prefix = []string{"unshare", "--mount", "sh", "-ec", `mount -t tmpfs tmpfs /run; exec "$@"`, "sh"}
	Contains(t, f.startRun("true").exits(0).stderr.String(), "using the native provider")
	Contains(t, f.cli(0, "providers"), "The default provider is native", "not been tested against E2B's hosted service")
	Contains(t, f.startRun("true", "--image", "alpine").exits(125).stderr.String(), "engine")

	hideEngine := f.prefix
	f.prefix = []string{"unshare", "--user", "--map-root-user", "sh", "-ec", `echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"`, "sh"}
	Contains(t, f.cli(1, "doctor", "--provider", "native"), "user namespaces are blocked", "sysctl user.max_user_namespaces")
	j := f.startRun("true", "--provider", "native", "--memory", "unlimited", "--cpus", "unlimited", "--pids", "unlimited")
	Contains(t, j.exits(125).stderr.String(), "user namespaces are blocked")

	f.prefix = slices.Concat(hideEngine, []string{"env", "PATH=/absent"})
	Contains(t, f.cli(1, "doctor", "--provider", "native"), "bubblewrap is not installed", "install bubblewrap")
	f.setenv("E2B_API_KEY=key", "E2B_API_URL=http://"+RefusingAddress(t))
	Contains(t, f.startRun("true").exits(125).stderr.String(), "using the e2b provider", "cannot reach E2B")
}
