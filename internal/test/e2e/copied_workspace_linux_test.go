package e2e

import (
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// listFiles is a script that lists all paths outside git directories on one line.
const listFiles = `find . -name .git -prune -o ! -name . -print | cut -c3- | LC_ALL=C sort | xargs`

// Files that were left out of the copy must not be taken for deleted when the changes are applied.
func TestCopyLeavesOutIgnoredFilesAndSecrets(t *testing.T) {
	f := newCopyFixture(t)
	f.sh(`mkdir -p build empty/deeper logs .ssh data; git init -q clone
		printf '/build/\n*.log\n!keep.log\n.env\n' >.gitignore; echo local >sub/.gitignore; ` +
		`printf '\xef\xbb\xbfdata/\r\n\r\n*.tmp\r\n' >.e2bignore
		mkdir -p ~/.config/git; echo global >~/.config/git/ignore
		touch build/x x.log keep.log logs/y.log sub/local local global x.tmp x.big clone/f data/set tracked.key
		touch .env .env.staging .envrc .env.example .npmrc sub/.netrc sub/A.PEM .ssh/id_x; git add data tracked.key; git commit -qm more`)
	f.cli(0, "config", "set", "uploadIgnorePatterns", "*.big")
	Equal(t, "files", f.runQuietly(listFiles),
		".e2bignore .env.example .gitignore .ssh a clone clone/f empty empty/deeper "+
			"keep.log local logs sub sub/.gitignore sub/b tracked.key")
	Equal(t, "files included with --show", f.runQuietly("ls .env .npmrc | xargs", "--show", ".env", "--show", ".npmrc"), ".env .npmrc")

	f.runQuietly("git commit -qa --allow-empty -m all; git clean -qfdx")
	Equal(t, "what was left out", f.sh("git ls-files data; ls .env build/x data/set logs/y.log | xargs"),
		"data/set\n.env build/x data/set logs/y.log")
	f.assertNoLeftovers()
}

func TestGitInACopyKnowsWhichFilesAreClean(t *testing.T) {
	f := newCopyFixture(t)
	// The replaced file has the same size and time as before, so only its other stat fields show the change.
	f.sh("touch -d yesterday a sub/b; git update-index -q --refresh; echo new >new; touch -r a new; mv new a")
	Equal(t, "dirty files", f.runQuietly("git diff-files --name-only; git status --short; git fsck"), "a\n M a")
}

func TestEveryKindOfChangeIsAppliedAfterAFailedCommand(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		f.sh("mkdir -p gone/deep becomes-file; touch gone/deep/f becomes-file/f becomes-dir same; " +
			"ln -s sub becomes-real; echo out >.gitignore")
		f.start(f.sandboxCommand(`echo edit >>a; mv sub/b 'sub/é b'; rm -r gone becomes-*; `+
			`touch becomes-file same; mkdir becomes-dir becomes-real empty out
			echo x | tee becomes-dir/f becomes-real/f out/built locked; `+
			`printf '\0\377' >"$(printf 'odd\377\nname')"; ln -s /etc/passwd link; ln a hard
			cp /bin/busybox suid; chmod 6755 suid; mkfifo pipe; chmod 0 locked; chmod 500 out; exit 3`, "--workspace", "copy")).exits(3)
		Equal(f, "files", f.sh(`find . ! -name . ! -name .git ! -name 'odd*' -printf '%P %y%m\n' | LC_ALL=C sort | xargs`),
			".gitignore f644 a f644 becomes-dir d755 becomes-dir/f f644 becomes-file f644 "+
				"becomes-real d755 becomes-real/f f644 empty d755 hard f644 "+
				"link l777 locked f0 out d500 out/built f644 same f644 sub d755 sub/é b f644 suid f755")
		Equal(f, "content", f.sh(`cat a; od -An -tx1 odd*; readlink link; cmp suid "$(command -v busybox)"`),
			"one\nedit\n 00 ff\n/etc/passwd")
		f.assertNoLeftovers()
	})
}

func TestAConflictOverwritesNothing(t *testing.T) {
	f := newCopyFixture(t)
	const change = defineCommit + "echo inside >a; touch sub/b; c new"
	_, resume := f.startPaused(change, "true")
	f.sh("echo outside | tee a >sub/b")
	Contains(t, resume(), "a was not applied: it also changed on the host", "sandbox apply")
	Equal(t, "on the host", f.sh("cat a; ls; git log -1 --format=%s"), "outside\na\nsub\nsecond")

	id := f.sessions()[0].Short()
	Contains(t, f.cli(0, "sandbox", "diff", id), "-outside\n+inside", "b/new", "refs/heads/wt")
	Contains(t, f.cli(1, "sandbox", "apply", id), "still has pending changes, because of 1 conflict\n")
	f.runInSandbox("true")
	Contains(t, f.cli(0, "sandbox", "prune"), "run "+id+" has pending changes for")
	f.sh("git checkout -q a")
	f.cli(0, "sandbox", "apply", id)
	Equal(t, "on the host", f.sh("cat a sub/b new; git log -1 --format=%s"), "inside\noutside\nnew\nnew")
	Contains(t, f.cli(1, "sandbox", "apply", id), "Session not found")

	_, resume = f.startPaused("echo again >a", "true")
	f.sh("echo mine >a")
	resume()
	f.cli(0, "sandbox", "apply", "--force", "--session-id", string(f.sessions()[0]))
	Equal(t, "both sides", f.sh("cat a a.host-*"), "again\nmine")
	f.assertRepoIntact()
}

func TestAHostFileLeftOutOfTheCopyIsNotOverwritten(t *testing.T) {
	f := newCopyFixture(t)
	f.sh("echo out >.gitignore; echo precious >.env; touch -d yesterday .env")
	f.runQuietly("echo first >out")
	Contains(t, f.runForWarnings("echo second >out; echo theirs >.env; echo edit >a"), ".env was not applied: the host has its own version")
	Equal(t, "on the host", f.sh("cat out .env a"), "second\nprecious\nedit")
	f.cli(0, "sandbox", "discard", f.sessions()[0].Short())
	f.assertNoLeftovers()
}

func TestNoApplyLeavesChangesPending(t *testing.T) {
	f := newFixture(t)
	Contains(t, f.cli(125, "sandbox-run", "--no-apply", "--workspace", "bind", "true"), "--workspace copy")
	f.runQuietly("git status", "--no-apply")
	f.assertNoLeftovers()

	output := f.cli(0, "sandbox-run", "--no-apply", "--json", "sh", "-c", `printf '\0' >bin; printf '\033[2J' >a; mv sub/b c; git tag made`)
	Contains(t, output, `"pending": true`, `"workspace": "copy"`)
	Equal(t, "on the host", f.sh("git status --short; git tag"), "")
	id := f.sessions()[0].Short()
	Equal(t, "the patch", f.sh("parallel-cc sandbox diff $1 | git -C ../wt2 apply --index; git -C ../wt2 status --short", id),
		"M  a\nA  bin\nR  sub/b -> c")
	f.onTerminal(f.command("parallel-cc", "sandbox", "diff", id)).expect(`+\x1b[2J`)
	Eventually(t, "the diff to end", func() bool { return f.command("parallel-cc", "sandbox", "apply", id).Run() == nil })
	Equal(t, "on the host", f.sh("git tag; cat c"), "made\ntwo")
	f.assertNoLeftovers()
}

// The sandbox tries symbolic links, and the spellings of .git that other file systems treat as the same name.
func TestNoChangeIsAppliedInsideAGitDirectory(t *testing.T) {
	f := newCopyFixture(t)
	f.dir = f.root + "/main"
	f.sh("mkdir ../outside; ln -s ../outside out; ln -s .git in; git add out in")
	output := f.runForWarnings(`rm out in; ` +
		`for d in out in/hooks .GIT/hooks sub/.git 'sub/.git. ' GIT~1; do mkdir -p "$d"; echo evil >"$d/pre-commit"; done`)
	Contains(t, output, "are not copied to the host", ".GIT")
	Equal(t, "where the hooks were written", f.sh("cd ..; find . -name pre-commit -not -path './home/*' | sort | xargs"),
		"./main/in/hooks/pre-commit ./main/out/pre-commit")
	f.assertNoLeftovers()
}

func TestChangesAreCollectedFromAKilledContainer(t *testing.T) {
	f := newCopyFixture(t)
	j, _ := f.startPaused(defineCommit+"c saved", "true")
	f.docker("kill", f.containers()[0])
	j.exits(125)
	Equal(t, "on the host", f.sh("cat saved; git log -1 --format=%s"), "saved\nsaved")
	f.assertRepoIntact()
}

// An engine in a virtual machine may not see the host's files. Runs must then fall back to a copied workspace.
func TestEngineThatCannotSeeTheCheckout(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	sharedEngine := f.host
	engine := StartDocker(t)
	f.useEngine(engine)
	// First the engine sees a different directory at the checkout's path. Then it sees none of the fixture's files.
	for _, hidden := range []string{f.dir, f.root} {
		engine.HideDir(t, hidden)
		Output(t, engine.CommandIn("mount", "touch", hidden+"/.git"))
		Contains(t, f.cli(125, "sandbox-run", "--workspace", "bind", "ls"), "cannot see", "--workspace auto")
		Equal(t, "in the sandbox", f.runQuietly(defineCommit+"whoami; hostname -i; c f$(ls | wc -l); touch ~/.cache/kept", "--read-only"),
			"dev\n127.0.0.1")
		f.assertRepoIntact()
	}
	Equal(t, "on the host", f.sh("git log -2 --format=%s; git status --short"), "f3\nf2")
	Equal(t, "the cache", f.runQuietly("ls ~/.cache"), "kept")
	Contains(t, f.cli(125, "sandbox-run", "--mount", "sub:/x", "true"), "--mount: ", "cannot see")
	Contains(t, f.cli(0, "doctor"), "checkouts are copied")

	c := f.onTerminal(f.sandboxCommand("echo killed >saved; " + idleLoop))
	c.expect("copying the checkout")
	c.expect("ready")
	c.signal(syscall.SIGKILL)
	<-c.done
	// The other engine does not have the run's volume. That must not be taken to mean that the run deleted its files.
	f.setenv("DOCKER_HOST=" + sharedEngine)
	Contains(t, f.cli(0, "sandbox", "prune"), "does not have the volume", "has pending changes for")
	f.useEngine(engine)
	f.cli(0, "sandbox", "prune", "--caches")
	Equal(t, "on the host", f.sh("cat saved; git status --short"), "killed\n?? saved")
	Equal(t, "volumes", f.docker("volume", "ls", "--quiet"), "")
	f.assertRepoIntact()
}
