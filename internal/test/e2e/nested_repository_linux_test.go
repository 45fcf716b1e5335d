package e2e

import (
	"regexp"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// defineShape defines the shell function `shape DIR`, which gives a directory the entries that make git treat it as a
// git directory.
const defineShape = `shape() { mkdir -p $1/objects $1/refs; touch $1/objects/keep $1/refs/keep; ` +
	`echo 'ref: refs/heads/main' >$1/HEAD; echo '[core]' >$1/config; }; `

// enableLocalClone is a script that provides git-upload-pack, which a local clone needs and the test image lacks.
const enableLocalClone = `ln -sf "$(command -v git)" /tmp/git-upload-pack; PATH=/tmp:$PATH; `

// gitDirOf returns the git directory that the host's git finds for dir.
func (f *fixture) gitDirOf(dir string) string {
	return f.sh(`git -C "$1" rev-parse --absolute-git-dir`, dir)
}

// The host's git would obey the config and hooks of such a directory as soon as the user ran git in it.
func TestADirectoryShapedLikeARepositoryIsNotApplied(t *testing.T) {
	f := newCopyFixture(t)
	f.sh(defineShape + "shape fixture; shape partial; rm partial/HEAD; mkdir linked; git add .; git commit -qm fixtures")
	f.runQuietly("echo edit >>a; echo object >fixture/objects/new")

	output := f.runForWarnings(defineShape + `shape sub; shape fresh; shape .; cp fixture/HEAD partial; ` +
		`cp fixture/HEAD linked; echo ../fixture >linked/commondir
		echo '#' >>fixture/config; mkdir fixture/hooks; touch fixture/hooks/pre-commit; echo honest >sub/b`)
	Contains(t, output, "git would treat", "sandbox apply")
	id := f.sessions()[0].Short()
	f.cli(1, "sandbox", "apply", id)
	for _, dir := range []string{"sub", "partial", "linked"} {
		Equal(t, "the repository of "+dir, f.gitDirOf(dir), f.gitDirOf("."))
	}
	Equal(t, "on the host", f.sh("git status --short"), "M a\n M sub/b\n?? fixture/objects/new")
	f.cli(0, "sandbox", "discard", id)

	f.createKept()
	f.exec(defineShape + "shape sub; rm sub/HEAD")
	Contains(t, f.startExec("cp fixture/HEAD sub").exits(0).stderr.String(), "sub/HEAD was not applied")
	Equal(t, "after two syncs", f.gitDirOf("sub"), f.gitDirOf("."))
	f.startExec("rm sub/HEAD").exits(0)
	f.killAndCheck()
}

func TestADirectoryShapedLikeARepositoryIsNotCopiedOut(t *testing.T) {
	f := newFixture(t)
	f.createKept("--no-apply")
	f.exec(defineShape + "shape sub; echo honest >new")
	Contains(t, f.cli(1, "sandbox", "cp", "box:sub", "../copied"), "git would treat")
	Contains(t, f.cli(0, "sandbox", "cp", "box:.", "../whole"), "never copied out", "sub/HEAD")
	Contains(t, f.cli(0, "sandbox", "download", "box", "--output", "../downloaded"), "never copied out", "sub/HEAD")
	f.sh("mkdir -p ../partial/objects ../partial/refs")
	Contains(t, f.cli(1, "sandbox", "cp", "box:sub/HEAD", "../partial"), "git would treat")
	Equal(t, "what was downloaded", f.sh("cd ..; find copied whole downloaded partial -name HEAD -o -name new 2>/dev/null | xargs"),
		"whole/new downloaded/new")
	f.exec("rm -r new sub/HEAD sub/config sub/objects sub/refs")
	f.killAndCheck()

	j := f.startBatch("--output-dir", "../results", "--task", defineShape+"shape sub; echo honest >new").exits(0)
	Contains(t, j.stderr.String()+j.stdout.String(), "git would treat")
	Equal(t, "a task's results", f.sh("cd ../results; find . -path '*changed-files*' -type f -printf '%f\n'; grep -rh '^diff' ."),
		"new\ndiff --git a/new b/new")
	f.discardAll()
}

func TestARepositoryThatAppearsInAMountedCheckoutIsReported(t *testing.T) {
	f := newFixture(t)
	f.sh(defineShape + "shape fixture; shape partial; rm partial/HEAD; git init -q clone; mkdir -p deep/er")
	f.runQuietly("echo edit >>a")
	output := f.runForWarnings(defineShape + "shape deep/er; cp fixture/HEAD partial; echo '#' >>fixture/config; git init -q lib")
	Contains(t, output, "git would treat", "deep/er, fixture, lib/.git, partial")
	f.runQuietly("true")

	killed := f.startUntilReady(defineShape + "shape late; " + idleLoop)
	Must(t, killed.Process.Kill())
	<-killed.done
	Contains(t, f.cli(0, "sandbox", "prune"), "git would treat", "late")

	f.createKept()
	Contains(t, f.startExec(defineShape+"shape sub").exits(0).stderr.String(), "git would treat", "sub")
	f.exec("true")
	f.killAndCheck()
}

// cloneBundles runs each `git clone` of a bundle that output suggests, and returns the subjects of the cloned commits.
func (f *fixture) cloneBundles(output string) string {
	f.Helper()
	var subjects []string
	for _, match := range regexp.MustCompile(`git clone \S+\.bundle ([\w/.-]+)`).FindAllStringSubmatch(output, -1) {
		subjects = append(subjects, f.sh(match[0]+` -q; git -C "$1" log --all --format=%s | sort; rm -rf "$1"`, match[1]))
	}
	return strings.Join(strings.Fields(strings.Join(subjects, " ")), " ")
}

func TestCommitsInANewSubmoduleAreKept(t *testing.T) {
	const addSubmodule = defineCommit + enableLocalClone + `git init -q /tmp/lib; (cd /tmp/lib; c base); ` +
		`git -c protocol.file.allow=always submodule -q add /tmp/lib libs/new; `
	inBothModes(t, func(f *fixture) {
		Equal(f, "commits", f.cloneBundles(f.runForWarnings(addSubmodule+"cd libs/new; c work; git switch -q --detach; c detached")),
			"base detached work")
		f.sh("git reset -q --hard; git clean -qffd")

		f.createKept()
		f.startExec(addSubmodule).exits(0)
		Equal(f, "commits of a kept sandbox",
			f.cloneBundles(f.startExec(defineCommit+"cd libs/new; c later").exits(0).stderr.String()), "base later")
		Equal(f, "with nothing new", f.cloneBundles(f.startExec("true").exits(0).stderr.String()), "")
		f.killAndCheck()
	})
}

func TestCommitsInAWorktreeOfAKeptSandboxAreKept(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.createKept()
		f.startExec(defineCommit + "git worktree add -q --detach z; cd z; c first-worktree").exits(0)
		f.startExec(defineCommit + "git worktree add -q -b side y; (cd y; c on-a-branch); " +
			"git worktree add -q --detach x; cd x; c last-worktree").exits(0)
		f.killAndCheck()
		Contains(f, f.sh("git log --all --format=%s"), "first-worktree", "on-a-branch", "last-worktree")
	})
}

func TestCommitsInARepositoryMadeInACopyAreKept(t *testing.T) {
	f := newCopyFixture(t)
	output := f.runForWarnings(defineCommit + enableLocalClone + `git init -q empty; ` +
		`git init -q lib; (cd lib; c packed; git gc -q; git switch -qc side; c loose)
		git clone -q . local; (cd local; c borrowing); git init -q --object-format=sha256 sha; (cd sha; c wide)
		git clone -q lib public; git -C public remote set-url origin https://example.test/lib`)
	Equal(t, "commits", f.cloneBundles(output), "loose packed borrowing first second wide")
	Equal(t, "git directories on the host", f.sh("find . -mindepth 2 -name .git"), "")

	// This imitates the reftable format, whose refs parallel-cc cannot read. The image's git may be too old to create
	// that format itself.
	output = f.runForWarnings(defineCommit + `git init -q table; cd table; c under; c over; ` +
		`rm .git/refs/heads/*; mkdir .git/reftable; echo 1.ref >.git/reftable/tables.list`)
	Equal(t, "without readable refs", f.cloneBundles(output), "over under")

	output = f.runForWarnings(defineCommit + enableLocalClone + `git init -q /tmp/up; (cd /tmp/up; c old; c new); ` +
		`git clone -q --depth 1 file:///tmp/up thin; (cd thin; c on-top)`)
	Contains(t, output, "git fetch", "/thin-")
	Contains(t, f.sh("git bundle list-heads ~/.parallel-cc/bundles/*/thin-*.bundle"), "refs/heads/")
	f.assertNoLeftovers()

	j := f.startBatch("--output-dir", "../results", "--task", defineCommit+"git init -q made; cd made; c task").exits(0)
	f.discardAll()
	Equal(t, "commits of a task", f.cloneBundles(j.stderr.String()), "task")
}
