package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// defineCgroup defines the shell function `cgroup V2 V1`, which prints a control file by its cgroup v2 name, or else by
// its v1 name.
const defineCgroup = `cgroup() { cat /sys/fs/cgroup/$1 2>/dev/null || cat /sys/fs/cgroup/$2; }; `

func TestHardeningSeenFromInside(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		capabilities := "0000000000000000"
		if f.uid() == 0 {
			capabilities = "00000000000000cb"
		}
		f.setenv("SECRET=dummy-secret", "LC_SECRET=dummy-secret", "LANG=C.UTF-8")
		seen := f.runInSandbox(defineCgroup+`cat /proc/self/status; env; `+
			`echo "net:" $(ls /sys/class/net | grep -vE 'tunl|sit|gre|vti|erspan|tnl'):
			echo memory $(cgroup memory.max memory/memory.limit_in_bytes) `+
			`pids $(cgroup pids.max pids/pids.max) cpu $(cgroup cpu.max cpu/cpu.cfs_quota_us)
			echo swap $(cgroup memory.swap.max memory/memory.memsw.limit_in_bytes | sed s/4294967296/0/)
			find / -type s -path '*docker*' 2>/dev/null || true; mount -t tmpfs x /tmp 2>&1 || true; unshare -U true 2>&1 || true`,
			"--cpus", "0.5")
		Contains(f, seen, "CapBnd:\t"+capabilities, "CapEff:\t"+capabilities, "NoNewPrivs:\t1", "Seccomp:\t2", "net: lo:",
			"memory 4294967296 pids 4096 cpu 50000", "swap 0", "LANG=C.UTF-8", "mount: permission denied", "Operation not permitted")
		if strings.Contains(seen, "dummy-secret") || strings.Contains(seen, "docker.sock") {
			f.Errorf("something of the host got in:\n%s", seen)
		}
	})
}

func TestPassedVariablesAreNotExposedOnTheHost(t *testing.T) {
	f := newFixture(t)
	f.setenv("TOKEN=dummy-secret")
	j := f.startUntilReady(`test "${#TOKEN}" = 12 && `+idleLoop, "-e", "TOKEN", "--verbose", "--label", "team=a=b")
	inspected := f.docker("inspect", f.containers()[0])
	Contains(t, inspected, `"team": "a=b"`, `"Type": "none"`, `"AutoRemove": true`)
	everywhere := inspected + j.stderr.String() + f.docker("top", f.containers()[0]) +
		f.cli(0, "sandbox-run", "-e", "TOKEN", "--dry-run", "--json", "true") + f.sh("grep -rs dummy-secret ~ || true")
	if strings.Contains(everywhere, "dummy-secret") {
		t.Errorf("the secret shows in:\n%s", everywhere)
	}
}

func TestFilesBelongToTheUser(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.sh(`chmod 700 .; umask 027; parallel-cc sandbox-run sh -c 'mkdir d; touch d/f'`)
		Equal(f, "owners and modes", f.sh("stat -c '%u %a' d d/f"), fmt.Sprintf("%d 750\n%[1]d 640", f.uid()))
		Equal(f, "others' files", f.sh(`find .. ! -uid "$(id -u)"`), "")
		Equal(f, "identity",
			f.runInSandbox(`whoami >/dev/null; id -gn >/dev/null; cp /bin/busybox ~/true; `+
				`~/true; grep -c ^nobody: /etc/passwd; hostname -i; id -u`),
			fmt.Sprintf("1\n127.0.0.1\n%d", f.uid()))
		Equal(f, "HOME is fresh", f.runInSandbox("ls ~"), "")
		f.sh("rm -r d ~/.parallel-cc")
	})
}

func TestMakeBuildsAndTestsAProject(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.sh(`printf '%s\n' "$1" >Makefile; printf 'echo $(($1 + $2))\n' >sub/add.in`, `
test: build/add
	test "$$(build/add 2 3)" = $(SUM)
	@echo passed on $$(git log -1 --format=%s)
build/add: sub/add.in
	mkdir -p build
	{ echo '#!/bin/sh'; cat $<; } >$@
	chmod +x $@`)
		Contains(f, f.cli(0, "sandbox-run", "--", "make", "-j2", "test", "SUM=5"), "passed on second")
		Contains(f, f.cli(2, "sandbox-run", "--", "make", "test", "SUM=6"), "Error 1")
		Contains(f, f.sh("make build/add"), "up to date")
		f.assertNoLeftovers()
	})
}

// An image's USER, WORKDIR, ENTRYPOINT, HEALTHCHECK and missing /tmp must not affect the run. Its ENV is kept, and its
// anonymous volume is removed afterwards.
func TestImageDefaultsAreOverridden(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	image := f.buildImage(`RUN echo 'app:x:1234:99:App:/nowhere:/bin/sh' >>/etc/passwd && rm -r /tmp
		USER nobody
		WORKDIR /workspace/made-by-image
		VOLUME /data
		ENV KEPT=yes CARGO_HOME=/theirs
		ENTRYPOINT ["false"]
		HEALTHCHECK --interval=1s CMD touch /workspace/checked`)
	j, resume := f.startPaused(`echo $(whoami) $KEPT $CARGO_HOME $PWD $(grep ^app /etc/passwd | cut -d: -f6); `+
		`git status --short; touch /tmp/x`, "sleep 2", "--image", image)
	volume := f.docker("inspect", "--format", `{{range .Mounts}}{{.Name}}{{end}}`, f.containers()[0])
	output := resume()
	Equal(t, "output", j.stdout.String()+output, "dev yes /home/sandbox/.cache/cargo /workspace /home/sandbox\nready\n")
	Equal(t, "the checkout", f.sh("ls"), "a\nsub")
	Equal(t, "the image's anonymous volume", f.docker("volume", "ls", "--quiet", "--filter", "name="+volume), "")
}

func TestImageWithOnlyOneExecutable(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.sh(`mkdir ../bare; cp "$(command -v busybox)" ../bare/whoami; tar -C ../bare -c whoami | docker import - bare-image`)
	Equal(t, "whoami", f.cli(0, "sandbox-run", "--image", "bare-image", "/whoami"), "dev\n")
	Contains(t, f.cli(0, "doctor", "--image", "bare-image"), "ok    canary files")
}

func TestCachesArePerRepository(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.runInSandbox(`mkdir -p $GOMODCACHE/m; touch $GOMODCACHE/m/f; chmod a-w $GOMODCACHE/m`)
		const listCache = "ls ~/.cache 2>/dev/null || true"
		Equal(f, "the next run", f.runInSandbox(listCache), "go-mod")
		Equal(f, "with --no-cache", f.runInSandbox("mkdir -p ~/.cache/lost; ls ~/.cache", "--no-cache"), "lost")
		Equal(f, "another worktree", f.runInSandbox(listCache, "--repo", "../wt2"), "go-mod")
		f.sh("git clone -q . ../clone")
		Equal(f, "another repository", f.runInSandbox(listCache, "--repo", "../clone"), "")
		Equal(f, "another user", f.runInSandbox(listCache, "--user", "4321"), "")

		f.sh("rm -rf ../wt2 ../clone")
		Equal(f, "pruned", f.cli(0, "sandbox", "prune"), "removed the cache of "+f.root+"/clone\n")
		Equal(f, "the remaining checkout's cache", f.runInSandbox(listCache), "go-mod")
		f.cli(0, "sandbox", "prune", "--caches")
		Equal(f, "after --caches", f.runInSandbox(listCache), "")
	})
}

// The parent directories of a mount point under HOME must belong to the sandbox's user, not to root.
func TestMountsUnderHomeKeepItWritable(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.runInSandbox("touch ~/.config/mine ~/.config/x/mine ~/.cache/q/mine",
		"--mount", "sub:/home/sandbox/.config/x/y", "--mount", "a:/home/sandbox/.cache/q/y")
	Equal(t, "others' files", f.sh("find .. ! -uid 1234"), "")
	f.runInSandbox("touch ~/.cache/x", "--user", "nobody")
}

func TestHomeAsCheckoutHidesStateDirectoryAndEngineSocket(t *testing.T) {
	f := newFixture(t)
	socket := strings.TrimPrefix(FaultyProxy(t, f.host, func(string) Fault { return FaultNone }), "unix://")
	Must(t, os.Link(socket, f.home+"/engine.sock"))
	f.setenv("DOCKER_HOST=unix://" + f.home + "/engine.sock")
	f.dir = f.home
	Contains(t, f.cli(125, "sandbox-run", "true"), "refusing to mount", "--repo")
	seen := f.runInSandbox("test ! -S engine.sock; test -f .gitconfig; ! touch .parallel-cc/x 2>/dev/null; ls -A .parallel-cc",
		"--repo", ".")
	Equal(t, "what the sandbox sees of the state directory", seen, "")

	f.dir = f.root + "/wt"
	for _, source := range []string{f.home + "/engine.sock", f.home} {
		Contains(t, f.cli(125, "sandbox-run", "--mount", source+":/x", "true"), "engine's socket")
	}
	f.assertNoLeftovers()
}

func TestBridgeNetworkIsolatesSandboxes(t *testing.T) {
	f := newFixture(t)
	const server = `ip -4 -o address show eth0 | awk '{print $4}' | cut -d/ -f1 >address; ` +
		`nc -ll -p 80 -e echo reached & until nc localhost 80; do sleep 0.1; done; ` + idleLoop
	const client = `nc -w 2 "$(cat address)" 80 2>/dev/null || echo blocked`
	ownNetwork := fmt.Sprintf("own%d", os.Getpid())
	f.setenv("SANDBOX_DOCKER_NETWORK=" + ownNetwork)
	first := []*job{f.start(f.sandboxCommand("true", "--network=bridge")), f.start(f.sandboxCommand("true", "--network=bridge"))}
	for _, j := range first {
		Equal(t, "stderr", j.exits(0).stderr.String(), "")
	}
	Equal(t, "networks", f.docker("network", "ls", "--filter", "name="+ownNetwork, "--format", "{{.Name}}"), ownNetwork)
	f.startUntilReady(server, "--network", "bridge")
	Equal(t, "on the network that parallel-cc created", f.runInSandbox(client, "--network", "bridge"), "blocked")

	openNetwork := fmt.Sprintf("open%d", os.Getpid())
	f.docker("network", "create", openNetwork)
	Contains(t, f.startUntilReady(server, "--network", openNetwork).stderr.String(), "warning", "talk to the other containers")
	Equal(t, "on a network that the user created", f.runInSandbox(client, "--network", openNetwork), "reached")
}
