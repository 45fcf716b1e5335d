package e2e

import (
	"os/exec"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// addTrackedHooks is a script that commits a hooks directory and makes git use it. The branch bare lacks that
// directory.
const addTrackedHooks = `git branch bare; mkdir hooks; echo true >hooks/pre-commit; ` +
	`git add hooks; git commit -qm hooks; git config core.hooksPath hooks`

func TestARunEndsWhenAHiddenFileIsReplaced(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		for name, save := range map[string]string{
			"renamed over": "echo new >saved; mv saved .env",
			"renamed away": "mv .env backup; echo new >.env",
		} {
			f.sh("echo old >.env")
			j := f.startRun(`git commit -q --allow-empty -m "`+name+`"; trap 'exit 0' TERM; echo ready; sleep 600 & wait`, "--hide", ".env")
			j.stdout.WaitFor(f, "ready")
			f.sh(save)
			Contains(f, j.exits(125).stderr.String(), "the mount that protects /workspace/.env is gone")
			Equal(f, "the run's commit", f.sh("git log -1 --format=%s"), name)
		}
		f.assertNoLeftovers()
	})
}

func TestARunEndsWhenTheEngineUnmountsItsGitDirectory(t *testing.T) {
	f := newFixture(t)
	RequireRoot(t)
	f.dir = f.root + "/main"
	j := f.startUntilReady("git commit -q --allow-empty -m work; echo ready; sleep 600")
	container := f.docker("ps", f.ownerFilter(), "--format", "{{.Names}}")
	guest := Output(t, exec.Command("pgrep", "--full", "^/.parallel-cc/bin/guest init "+container))
	Output(t, exec.Command("nsenter", "--target", guest, "--mount", "/bin/busybox", "umount", "-l", "/workspace/.git"))
	Contains(t, j.exits(125).stderr.String(), "the mount that protects /workspace/.git is gone", "--workspace copy")
	Equal(t, "the run's commit", f.sh("git log -1 --format=%s"), "work")
	f.assertNoLeftovers()
}

func TestRemovingANestedWorktreeDoesNotEndARun(t *testing.T) {
	f := newFixture(t)
	f.sh("git worktree add -q trees/x")
	j := f.startUntilReady("echo ready; until [ -e go ]; do sleep 0.1; done; sleep 0.3")
	f.sh("git worktree remove trees/x; touch go")
	j.exits(0)
}

func TestResumeRestoresALostMount(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		const tryBoth = "cat notes; if echo planted 2>/dev/null >hooks/pre-commit; then echo wrote; fi"
		f.sh(addTrackedHooks + "; echo old >notes")
		f.createKept("--hide", "notes")
		for _, change := range []string{"git switch -q bare; git switch -q -", "echo new >saved; mv saved notes"} {
			f.exec("sleep 600 &")
			f.sh(change)
			f.awaitState("exited")
			Contains(f, f.refusedExec(), "was replaced or deleted", "sandbox resume")
			Equal(f, "processes preserved", f.cliReport("sandbox", "resume", "--json", "box").ProcessesPreserved, false)
			Equal(f, "after "+change, f.exec("exec 2>/dev/null; "+tryBoth), "")
		}

		f.cli(0, "sandbox", "hibernate", "box")
		f.sh("rm notes; git switch -q bare")
		f.cli(0, "sandbox", "resume", "box")
		f.exec("true")
		Equal(f, "the checkout", f.sh("ls"), "a\nsub")
		f.sh("echo back >notes; git switch -q -")
		Contains(f, f.refusedExec(), "is gone", "sandbox resume")
		f.cli(0, "sandbox", "resume", "box")
		Equal(f, "once the files are back", f.exec("exec 2>/dev/null; "+tryBoth), "")
		Equal(f, "the user's files", f.sh("cat notes hooks/*"), "back\ntrue")
		f.killAndCheck()
	})
}

func TestAPausedSandboxIsRestartedIfItHasLostAMount(t *testing.T) {
	f := newFixture(t)
	f.sh("echo old >notes")
	f.createKept("--hide", "notes")
	f.exec("sleep 600 &")
	f.cli(0, "sandbox", "hibernate", "--pause", "box")
	f.sh("echo new >saved; mv saved notes")
	Equal(t, "processes preserved", f.cliReport("sandbox", "resume", "--json", "box").ProcessesPreserved, false)
	Equal(t, "the file and the process", f.exec("cat notes; pidof sleep || true"), "")
	f.killAndCheck()
}

func TestResumeRefusesAMountSourceThatBecameASymlink(t *testing.T) {
	f := newFixture(t)
	f.sh("mkdir data")
	f.createKept("--mount", "data:/data")
	f.exec("rmdir data; ln -s " + f.home + " data")
	f.cli(0, "sandbox", "hibernate", "box")
	Contains(t, f.cli(1, "sandbox", "resume", "box"), "symbolic link")
	f.killAndCheck()
}

func TestExecRefusesAReplacedOrNewRepository(t *testing.T) {
	t.Parallel()
	t.Run("made again", func(t *testing.T) {
		f := newFixture(t)
		f.dir = f.root + "/main"
		f.createKept()
		f.sh("rm -rf .git; git init -q")
		Contains(t, f.refusedExec(), "replaced by a different directory")
		Contains(t, f.cli(1, "sandbox", "resume", "box"), "replaced by a different directory")
		f.killAndCheck()
	})
	t.Run("made later", func(t *testing.T) {
		f := newFixture(t)
		f.sh("mkdir ../plain")
		f.dir = f.root + "/plain"
		f.createKept()
		f.sh("git init -q")
		Contains(t, f.refusedExec(), "its .git directory is not protected")
		f.sh("rm -rf .git")
		f.startExec("git init -q").exits(0)
		f.startExec("git commit -q --allow-empty -m own").exits(0)
	})
}

func TestWorkNeverGoesToAnotherCloneAtTheSamePath(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		const replace, putBack = "cd ..; mv main moved; git clone -q moved main", "cd ..; rm -rf main; mv moved main"
		f.dir = f.root + "/main"
		f.createKept()
		f.sh(replace)
		Contains(f, f.refusedExec(), "replaced by a different directory")
		Contains(f, f.cli(1, "sandbox", "cp", "a", "box:b"), "replaced by a different directory")
		f.sh(putBack)

		j := f.startExec(defineCommit + "c work; echo ready; until [ -e /tmp/go ]; do sleep 0.1; done")
		j.stdout.WaitFor(f, "ready")
		f.sh(replace)
		f.docker("exec", f.containers()[0], "touch", "/tmp/go")
		Contains(f, j.exits(125).stderr.String(), "replaced by a different directory")
		Contains(f, f.cli(1, "sandbox", "kill", "box"), "replaced by a different directory")
		Equal(f, "the other clone", f.sh("git log -1 --format=%s; git status --short"), "second")
		f.sh(putBack)
		f.cli(0, "sandbox", "apply", "box")
		Equal(f, "the original", f.sh("git log -1 --format=%s; git status --short"), "work")
		f.assertNoLeftovers()
	})
}

// On a file share that ignores letter case, another spelling of a path bypasses its protective mount. A hard link named
// .GIT simulates such a share.
func TestCaseInsensitiveFileShareFallsBackToACopy(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.sh("echo private >notes; echo other >NOTES")
		Equal(f, "beside a different file", f.runForOutput("cat notes NOTES", "--hide", "notes", "--workspace", "bind"), "other")
		f.sh("rm NOTES notes; ln .git .GIT")
		Contains(f, f.startRun("true", "--workspace", "bind").exits(125).stderr.String(), "is case-insensitive", "/workspace/.GIT")
		Contains(f, f.startRun("test ! -e .GIT", "--json").exits(0).stdout.String(), `"workspace": "copy"`)
		f.assertNoLeftovers()
	})
}

// A running sandbox cannot get a new protective mount, so an exec is refused while the checkout has a secret that is
// not hidden. A file that an agent's own exec created is exempt until the host changes it.
func TestExecRefusesToShowANewSecret(t *testing.T) {
	f := newFixture(t)
	f.useMockModel(RespondWith(""))
	asAgent := []string{"--agent", "claude"}
	f.createKept(asAgent...)
	f.sh("echo TOKEN=1 >.env")
	Contains(t, f.refusedExec(asAgent...), "must be hidden", ".env")
	Contains(t, f.refusedExec(), "must be hidden", ".env")
	f.sh("rm .env")

	f.startExec("echo generated >test.key", asAgent...).exits(0)
	f.startExec("touch plain.key; grep -q generated test.key").exits(0)
	f.exec("true")
	Contains(t, f.refusedExec(asAgent...), ": plain.key\n")
	f.sh("rm plain.key")
	f.startExec("true", asAgent...).exits(0)
	f.startExec("touch detached.key", "--detach", "--agent", "claude").exits(0)
	f.cli(0, "sandbox", "logs", "--follow", "box")
	Contains(t, f.refusedExec(asAgent...), ": detached.key\n")
	f.sh("rm detached.key; echo real >>test.key")
	Contains(t, f.refusedExec(asAgent...), "test.key")
	f.killAndCheck()

	f.createKept("--hide", "*.private")
	Contains(t, f.refusedExec(asAgent...), "test.key")
	f.exec("test -s test.key")
	f.sh("touch new.private")
	Contains(t, f.refusedExec(), "new.private")
	f.killAndCheck()
}

func TestHooksThatTheUserInstallsAreLeftAlone(t *testing.T) {
	const install = "mkdir -p .husky/_; echo true >.husky/pre-commit; chmod 750 .husky/pre-commit"
	const state = "ls -d .husky*; stat -c %a .husky/pre-commit; cat .husky/pre-commit"
	onEachLocalProvider(t, func(f *fixture) {
		f.sh("git config core.hooksPath .husky/_")
		f.createKept()
		f.sh(install)
		f.exec("true")
		f.sh("echo lint >.husky/pre-commit")
		f.exec("true")
		Equal(f, "after an exec", f.sh(state), ".husky\n750\nlint")

		Contains(f, f.startExec("echo planted >.husky/pre-commit").exits(0).stderr.String(), "the earlier version was restored")
		Equal(f, "after a change inside", f.sh(state+"; cat .husky.from-sandbox/pre-commit"),
			".husky\n.husky.from-sandbox\n750\nlint\nplanted")
		f.sh("rm -r .husky*")

		f.exec("(until [ -e go ]; do sleep 0.1; done; mkdir .husky; sleep 600) &")
		f.sh("touch go; until [ -e .husky ]; do sleep 0.1; done")
		Contains(f, f.startExec("true").exits(0).stderr.String(), ".husky appeared during the run")
		f.sh("rmdir .husky.from-sandbox")

		f.cli(0, "sandbox", "hibernate", "box")
		f.sh(install)
		f.killAndCheck()
		Equal(f, "after a kill", f.sh(state), ".husky\n750\ntrue")
	})
}

func TestHooksInstalledAfterTheLastProcessEndedAreLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.sh("git config core.hooksPath .husky/_")
	f.createKept()
	f.exec("(until [ -e go ]; do sleep 0.1; done) &")
	f.sh("touch go")
	Eventually(t, "the process to end", func() bool { return !strings.Contains(f.docker("top", f.containers()[0]), "until") })
	f.sh("sleep 0.5; mkdir -p .husky/_")
	f.exec("true")
	Equal(t, "the hooks", f.sh("ls -d .husky*"), ".husky")
	f.killAndCheck()
}

func TestHostChangesDuringADetachedExecAreNotUndone(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	f.sh(addTrackedHooks + "; git worktree add -q trees/x")
	f.startExec("sleep 600", "--detach").exits(0)
	f.sh("echo lint >hooks/pre-commit; git worktree remove trees/x")
	Contains(t, f.startExec("true").exits(0).stderr.String(), "hooks changed")
	f.sh("git worktree add -q trees/x")
	f.exec("true")
	Equal(t, "the hook and the worktree", f.sh("cat hooks/pre-commit; git -C trees/x branch --show-current"), "lint\nx")
	f.killAndCheck()
}

func TestASymlinkedHooksDirectoryIsRestored(t *testing.T) {
	f := newFixture(t)
	f.sh("mkdir scripts; echo true >scripts/pre-commit; ln -s scripts hooks; git config core.hooksPath hooks")
	Contains(t, f.runForOutput("rm hooks; mkdir hooks; echo planted >hooks/pre-commit"), "the earlier version was restored")
	Equal(t, "the hook", f.sh("readlink hooks; cat hooks/pre-commit"), "scripts\ntrue")
}

func TestAHardLinkToAHookIsReadOnly(t *testing.T) {
	f := newFixture(t)
	f.sh("echo true >check; ln check ../main/.git/hooks/pre-commit")
	Contains(t, f.runForOutput("echo planted >>check; true"), "Read-only")
	Equal(t, "the hook", f.sh("cat ../main/.git/hooks/pre-commit"), "true")
}

// Behind a file share, a mounted file cannot be read at all once the host has replaced it.
func TestClaimingAWarmSandboxReplacesNoMountedFile(t *testing.T) {
	f := newFixture(t)
	f.enableWarmPool()
	Equal(t, "mounts of deleted files",
		strings.TrimSpace(f.runInSandbox("grep /workspace /proc/self/mountinfo | grep deleted || true")), "")
}
