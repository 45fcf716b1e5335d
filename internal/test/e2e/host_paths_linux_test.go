package e2e

import (
	"os/exec"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// pathsCheckProtection is a script that checks the protective mounts below the directory $name.
const pathsCheckProtection = `[ ! -s "$name/.env" ]; ! grep -q main "$name/.git"
	if echo planted 2>/dev/null >"$name/hooks/pre-commit"; then echo "wrote a hook in $name"; fi`

// pathsAddProtectedFiles gives the checkout a hooks directory and a file to hide.
func (f *fixture) pathsAddProtectedFiles() { f.sh(addTrackedHooks + "; echo SECRET >.env") }

// pathsMoveCheckout makes later commands run in a new clone at dir.
func (f *fixture) pathsMoveCheckout(dir string) {
	f.sh(`git clone -q "$1/main" "$2"`, f.root, dir)
	f.dir = dir
}

func TestTheHostPathLeadsToTheCheckout(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.pathsAddProtectedFiles()
		f.sh(`ln -s "$PWD/sub" absolute; ln -s wt/sub ../shortcut`)
		f.dir = f.root + "/shortcut"
		f.setenv("PWD=" + f.dir)
		script := `set -e; pwd -P; cat "$name/absolute/b" "$link/b"; echo built >"$name/out"; ln b "$name/hard"
			git add "$name/out"; ` + pathsCheckProtection
		output := f.runForOutput(script, "-e", "name="+f.root+"/wt", "-e", "link="+f.dir, "--hide", "/.env")
		Equal(f, "the output", output, "/workspace/sub\ntwo\ntwo")
		Equal(f, "on the host", f.sh("git show :out; cat ../wt/hard 2>/dev/null || cat ../hard"), "built\ntwo")
		f.assertNoLeftovers()
	})
}

func TestWorkspacePathHostProtectsBothNames(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		top := f.dir
		f.sh(`git submodule -q add "$PWD/../wt2" mod; git commit -qm mod`)
		f.pathsAddProtectedFiles()
		f.createKept("--workspace-path", "host", "--hide", ".env")
		script := `pwd -P; git rev-parse --show-toplevel; git -C ../mod rev-parse --show-toplevel
			for name in /workspace "$(git rev-parse --show-toplevel)"; do ` + pathsCheckProtection + "; done"
		want := top + "/sub\n" + top + "\n" + top + "/mod"
		f.dir = top + "/sub"
		Equal(f, "in a kept sandbox", f.exec(script), want)
		f.sh("echo SECRET >../saved; mv ../saved ../.env")
		f.awaitState("exited")
		f.cli(0, "sandbox", "resume", "box")
		Equal(f, "after a restart", f.exec(script+"; git commit -q --allow-empty -m inside"), want)
		Equal(f, "the commit", f.sh("git log -1 --format=%s"), "inside")
		f.killAndCheck()
	})
}

func TestARunEndsWhenAMountIsLostUnderTheHostPath(t *testing.T) {
	f := newFixture(t)
	RequireRoot(t)
	f.dir = f.root + "/main"
	j := f.startUntilReady(idleLoop, "--workspace-path", "host")
	container := f.docker("ps", f.ownerFilter(), "--format", "{{.Names}}")
	guest := Output(t, exec.Command("pgrep", "--full", "^/.parallel-cc/bin/guest init "+container))
	Output(t, exec.Command("nsenter", "--target", guest, "--mount", "/bin/busybox", "umount", "-l", f.dir+"/.git"))
	Contains(t, j.exits(125).stderr.String(), "the mount that protects "+f.dir+"/.git is gone")
}

func TestHostPathsInACopy(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.pathsMoveCheckout(f.root + "/my app: one")
	f.createKept("--workspace", "copy", "--read-only")
	f.sh(`parallel-cc sandbox exec box -- cp "$PWD/a" "$PWD/copied"
		parallel-cc sandbox hibernate box; parallel-cc sandbox resume box
		parallel-cc sandbox cp "box:$PWD/copied" ../fetched; parallel-cc sandbox exec box -- cp "$PWD/a" "$PWD/again"`)
	Equal(t, "the files", f.sh("cat copied ../fetched again"), "one\none\none")
	f.killAndCheck()

	f.sh("mkdir sub/empty")
	f.dir += "/sub/empty"
	Equal(t, "the directory", f.runQuietly("pwd -P | tee here", "--workspace", "copy",
		"--workspace-path", "host"), f.dir)
	Equal(t, "the file", f.sh("cat here"), f.dir)
	tasks := f.cli(0, "sandbox-run", "--workspace-path", "host", "--multi", "--exec", "--task", "echo at $(pwd -P)")
	Contains(t, tasks, "at "+f.dir)
}

// The image decides between a link, a link in a tmpfs, a mirror and nothing at all.
func TestHostPathsNeverCoverTheImagesFiles(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	f.setenv("root=" + f.root)
	f.setenv("PARALLEL_CC_DOCKER_IMAGE=" + f.buildImage("RUN cd / && mkdir -p "+f.root+" && cd "+f.root+
		" && mkdir closed taken lib && touch closed/file taken/file lib/file && chmod 700 closed"))
	const check = `cat "$name/a"; echo out >"$name/out"; ls "$root/lib"; ! touch "${name%/*}/lost" 2>/dev/null; `
	for _, c := range []struct{ dir, kind string }{{"new/app", "link"}, {"closed/app", "link"}, {"beside", "mirror"}} {
		f.pathsMoveCheckout(f.root + "/" + c.dir)
		output := f.runQuietly(check+`[ -L "$name" ] && echo link || echo mirror`, "-e", "root", "-e", "name="+f.dir)
		Equal(t, c.dir, output, "one\nfile\n"+c.kind)
		Equal(t, "the file written in "+c.dir, f.sh("cat out"), "out")
	}
	f.sh(`mkdir "$root/lib"`)
	Contains(t, f.cli(125, "sandbox-run", "--mount", f.root+"/lib", "true"), "the image has its own files there")

	f.pathsMoveCheckout(f.root + "/taken")
	Equal(t, "a run that does not name the path", f.runQuietly("cat a"), "one")
	Contains(t, f.cli(0, "sandbox-run", "ls", f.dir), "file\n", f.dir+" is not the checkout")
	Contains(t, f.cli(125, "sandbox-run", "--workspace-path", "host", "true"), "the image has its own files there")
	f.assertNoLeftovers()
}

func TestAMountWithoutADestination(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.pathsAddProtectedFiles()
		f.sh(`mkdir ../lib; echo {} >../lib/package.json; echo '{"dependencies": {"lib": "file:../lib"}}' >package.json`)
		failure := f.startRun("cat ../lib/package.json").exits(1).stderr.String()
		Contains(f, failure, "package.json depends on ../lib", "`--mount ../lib`")

		j := f.startRun("cat ../lib/package.json; touch ../lib/new 2>/dev/null", "--mount", "../lib:../lib").exits(1)
		Equal(f, "the output of a read-only mount", j.stdout.String()+j.stderr.String(), "{}\n")

		f.sh("cd ../main; mkdir ../group; git worktree move ../wt ../group/app; mv ../lib ../group")
		f.dir = f.root + "/group/app"
		script := "set -e; touch ../lib/new; name=$PWD; " + pathsCheckProtection
		Equal(f, "a mount around the checkout", f.runForOutput(script, "--mount", "..:rw", "--hide", ".env"), "")
		f.sh("test -e ../lib/new")
	})
}

func TestASymbolicLinkAboveTheCheckoutAtTheHostPath(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.sh("cd ../main; mkdir -p ../group/lib; echo lib >../group/lib/file; git worktree move ../wt ../group/app; ln -s group ../link")
		f.dir = f.root + "/group/app"
		f.pathsAddProtectedFiles()
		name := "name=" + f.root + "/link/app"
		Equal(f, "in a mount of the link", f.runForOutput(`set -e; cat "$name/a"; `+pathsCheckProtection,
			"--mount", f.root+"/link", "--hide", ".env", "-e", name), "one")

		f.dir = f.root + "/link/app"
		f.setenv("PWD=" + f.dir)
		Equal(f, "through $PWD", f.runForOutput(`set -e; touch new; git add "$name/new"; cat "$name/../lib/file"`,
			"--mount", "../lib", "-e", name), "lib")
	})
}

// A second mount of the checkout named APP simulates a file share that ignores letter case.
func TestAnotherSpellingCannotReachTheCheckoutInAMount(t *testing.T) {
	f := newFixture(t)
	RequireRoot(t)
	f.useNative().sh("cd ../main; mkdir -p ../group/APP; git worktree move ../wt ../group/app")
	f.dir = f.root + "/group/app"
	f.prefix = []string{"unshare", "--mount", "sh", "-ec", `mount --bind . ../APP; exec "$@"`, "sh"}
	Contains(t, f.cli(125, "sandbox-run", "--workspace", "copy", "--mount", "..:rw", "true"),
		"is case-insensitive", f.root+"/group/APP")
}

func TestAVirtualenvsInterpreterIsSuggestedAndNotMounted(t *testing.T) {
	f := newFixture(t)
	python := f.root + "/pyenv/3.13"
	f.sh(`mkdir -p "$1/bin" "$1/lib/python3.13" .venv/bin; touch "$1/lib/python3.13/os.py" .venv/pyvenv.cfg
		printf '#!/bin/sh\necho python "$1"' >"$1/bin/python3"; ln -s "$1/bin/python3" .venv/bin/python
		echo "#!$PWD/.venv/bin/python" >.venv/bin/pytest; chmod +x .venv/bin/pytest "$1/bin/python3"`, python)
	Contains(t, f.cli(127, "sandbox-run", ".venv/bin/pytest"), "`--mount "+python+"`")
	Equal(t, "with the mount", f.cli(0, "sandbox-run", "--mount", python, ".venv/bin/pytest"), "python .venv/bin/pytest\n")
}

func TestAWarmSandboxHasTheHostPath(t *testing.T) {
	f := newFixture(t)
	id := f.enableWarmPool("--workspace-path", "host")
	output := f.cli(0, "sandbox-run", "--provider", "docker", "--verbose", "--workspace-path", "host", "pwd", "-P")
	Contains(t, output, f.dir+"\n", "using warm sandbox "+id)
}

func TestMakeKeepsHostPathsAtTheHostPath(t *testing.T) {
	f := newFixture(t)
	f.sh(`printf 'outer:\n\t@parallel-cc sandbox-run --workspace-path host make -s inner\ninner:\n\t@echo $(OUT)\n' >Makefile`)
	Equal(t, "the variable", f.sh(`make OUT=$PWD/build`), f.dir+"/build")
}

func TestCaptureAcceptsTheHostPath(t *testing.T) {
	f := newFixture(t)
	f.createKept("--user", "root", "--workspace", "copy")
	f.exec("mkdir deps; echo kept >deps/file")
	f.cli(0, "templates", "capture", "box", "paths", "--path", f.dir+"/deps")
	Contains(t, f.cli(0, "templates", "show", "paths"), "/workspace/deps")
	f.killAndCheck()
	f.cli(0, "templates", "delete", "paths", "--force")
}

func TestHostPathsOnE2B(t *testing.T) {
	f, service := newE2BFixture(t)
	Equal(t, "the output", f.runForOutput("cp "+f.dir+"/a "+f.dir+"/copied; pwd"), "/workspace")
	Equal(t, "the file", f.sh("cat copied"), "one")
	Contains(t, f.startRun("true", "--workspace-path", "host").exits(125).stderr.String(), "e2b provider does not support")
	Equal(t, "the sandboxes created", len(service.CreateRequests()), 1)
}

// pathsRunJob runs a bash script in a container that has the program and the engine's socket, as a CI job does. The
// script starts in /builds, and R is sandbox-run. It returns stdout and stderr.
func (f *fixture) pathsRunJob(script string, flags ...string) string {
	f.Helper()
	args := []string{
		"run", "--rm", "--network", "none", "--hostname", "runner", "--workdir", "/builds",
		"--volume", strings.TrimPrefix(f.host, "unix://") + ":/var/run/docker.sock",
		"--volume", programUnderTest(f) + ":/usr/local/bin/parallel-cc:ro",
		"--env", "DOCKER_HOST=unix:///var/run/docker.sock", "--env", "PARALLEL_CC_DOCKER_IMAGE=" + Image,
	}
	const prelude = `exec 2>&1; R() { parallel-cc sandbox-run "$@"; }
		git config --global user.name Job; git config --global user.email job@example.com
		git init -q -b main app; cd app; echo node_modules >.gitignore; git add .; git commit -qm first; `
	return f.docker(append(append(args, flags...), Image, "bash", "-ec", prelude+script)...)
}

func TestPathsAreTranslatedInAJobsContainer(t *testing.T) {
	f := newFixture(t)
	RequireRoot(t)
	f.sh("mkdir ../data ../home/job; echo shared >../data/file")
	const steps = `R sh -c 'mkdir -p node_modules; echo installed >node_modules/x; git commit -qm step --allow-empty'
		R --mount /data:/data:rw sh -c "cat $PWD/node_modules/x /data/file; ! touch /data/new 2>/dev/null"
		cat node_modules/x; git log -1 --format=%s`
	const want = "installed\nshared\ninstalled\nstep"
	data := "--volume=" + f.root + "/data:/data:ro"
	Equal(t, "with volumes, and the state directory in the job's own files",
		f.pathsRunJob(steps, data, "--volume", "/builds", "--volume", "/builds/app/node_modules"), want)
	Equal(t, "with binds", f.pathsRunJob(steps, data, "--volume", f.root+"/builds:/builds",
		"--volume", f.home+"/job:/github/home", "--env", "HOME=/github/home"), want)

	output := f.pathsRunJob("R touch made; ls made; R --workspace copy echo quiet; parallel-cc sandbox prune --caches -q",
		"--tmpfs", "/builds")
	Contains(t, output, "/builds/app exists only in the container", "made\nquiet")
	Equal(t, "the warnings", strings.Count(output, "the checkout is copied, not mounted"), 1)
}
