package e2e

import (
	"fmt"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestGitSyncsBothWaysAroundEachExec(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		const state = "git branch --show-current; git log --format=%s | xargs; git status --short; " +
			"git stash list | wc -l; git tag; git for-each-ref --format='%(refname)' refs/heads; cat *.txt"
		assertSameState := func(when string) {
			f.Helper()
			Equal(f, when, f.exec(state), f.sh(state))
		}
		f.createKept()
		f.exec(defineCommit + "c in.txt; git branch doomed; git branch nest/x")
		Equal(f, "on the host", f.sh("git log -1 --format=%s; git status --short"), "in.txt")
		f.sh(defineCommit + "c host.txt; git branch -qD doomed nest/x; git branch nest; git tag v1; " +
			"git rm -qr sub; echo loose >>in.txt; echo new >new.txt; git gc -q --prune=now")
		assertSameState("after a commit on the host")
		f.sh("git stash -qu; git switch -qc topic; git commit -q --amend -m amended")
		assertSameState("after a switch on the host")
		Contains(f, f.startExec("git stash pop -q; git add -A; git commit -qm popped; git gc -q").exits(0).stderr.String(),
			"popped or dropped")
		assertSameState("after a pop inside")
		Equal(f, "the history", f.sh("git log --format=%s | xargs"), "popped amended in.txt second first")
		f.exec("echo more >>in.txt; git stash -q; git gc -q")
		f.sh("git branch unrelated")
		assertSameState("with a stash that is packed")
		Equal(f, "the stashes", f.sh("git stash list | wc -l"), "1")

		all := []*job{f.startExec("git tag a"), f.startExec("git tag b"), f.startExec("git tag c"), f.startExec("git tag d")}
		for _, j := range all {
			j.exits(0)
		}
		Equal(f, "from several at once", f.sh("git tag | xargs; git for-each-ref refs/parallel-cc | grep -vc /pins/ || true"),
			"a b c d v1\n0")
		f.killAndCheck()
		f.assertRepoIntact()
	})
}

func TestExecsDoNotDisturbACommandThatCommits(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.createKept()
		busy := f.startExec("set -e; " + defineCommit + "for i in $(seq 60); do c f$i; sleep 0.02; done")
		for n := 0; !busy.hasExited(); n++ {
			f.sh(fmt.Sprint("git tag t", n, " main"))
			f.startExec("true").exits(0)
		}
		busy.exits(0)
		Equal(f, "the tags", f.exec("git tag | wc -l"), f.sh("git tag | wc -l"))
		f.killAndCheck()
		Equal(f, "the commits", f.sh("git rev-list --count main..wt; git status --short; git for-each-ref refs/parallel-cc"), "60")
		f.assertRepoIntact()
	})
}

func TestSyncToACopyNeitherLeaksSecretsNorOverwritesChanges(t *testing.T) {
	f := newFixture(t)
	f.createKept("--workspace", "copy")
	f.exec("echo placeholder >.env")
	f.sh("echo REAL >.env")
	Equal(t, "the secret", f.exec("cat .env"), "placeholder")

	// A wrapper around git makes the sandbox write after its changes were collected and before the host's are uploaded.
	// The upload lists the host's files with `git ls-files --others`.
	f.sh(`mkdir ../bin; printf '#!/bin/sh\ncase "$*" in *--others*) docker exec %s /bin/sh -c "echo inside >/workspace/a";; `+
		`esac; exec %s "$@"' "$1" "$(command -v git)" >../bin/git
		chmod +x ../bin/git; echo host >a`, f.containers()[0])
	Contains(t, f.sh("PATH=$1/bin:$PATH parallel-cc sandbox exec box cat a 2>&1", f.root),
		"a has just changed", "inside", "a was not applied")
	Equal(t, "the host's file", f.sh("cat a"), "host")
	Contains(t, f.cli(0, "sandbox", "list"), "pending changes")
	f.sh("echo inside >a")
	f.exec("true")
	f.killAndCheck()
}

func TestARebaseInAKeptSandbox(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(defineCommit + "git switch -qc other; c a theirs; git switch -q wt; c a ours")
		f.createKept()
		f.startExec("git rebase other").exits(1)
		f.sh("git reset -q --hard; git switch -q wt")
		Equal(f, "after the host abandons the rebase", f.exec("git status | head -1; git status | grep -c rebas || true"),
			"On branch wt\n0")
		f.startExec("git rebase other").exits(1)
		f.sh("echo both >a; git add a")
		f.exec("GIT_EDITOR=true git rebase --continue")
		Equal(f, "finished", f.sh("git branch --show-current; git log -2 --format=%s; cat a; git status --short"), "wt\nours\ntheirs\nboth")
		f.killAndCheck()
		f.assertRepoIntact()
	})
}

func TestHooksInstalledAfterCreationAreProtected(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.createKept()
		f.sh("mkdir .husky; echo true >.husky/pre-commit; git config core.hooksPath .husky")
		output := f.startExec("echo planted >.husky/pre-commit").exits(0).stderr.String()
		Contains(f, output, "git on the host runs it or reads settings from it")
		Equal(f, "the hook", f.sh("cat .husky/pre-commit"), "true")
	})
}

func TestHooksThatAnIncludedConfigFileAddsLaterAreProtected(t *testing.T) {
	f := newFixture(t)
	f.sh("git config --global include.path '~/.more'; git config --global includeIf.onbranch:topic.path '~/.topic'")
	f.sh("git config -f ~/.topic core.hooksPath on-topic")
	f.createKept()
	for _, c := range []struct{ change, dir string }{
		{"git config -f ~/.more core.hooksPath included", "included"},
		{"git switch -qc topic", "on-topic"},
	} {
		f.sh("mkdir $1; echo true >$1/pre-commit; "+c.change, c.dir)
		f.startExec("echo planted >" + c.dir + "/pre-commit").exits(0)
		Equal(t, "the hook after "+c.change, f.sh("cat $1/pre-commit", c.dir), "true")
	}
}

func TestTheLocksOfAKilledSyncAreCleared(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	f.sh(`cd ~/.parallel-cc/sessions/*/workspace/git/0/private; echo parallel-cc | tee index.lock HEAD.lock packed-refs.lock
		cd "$1/main/.git/worktrees/wt"; touch "index.parallel-cc-$2"; ln "index.parallel-cc-$2" index.lock`,
		f.root, f.sessions()[0].Short())
	f.exec(defineCommit + "c after")
	Equal(t, "the commit", f.sh("git log -1 --format=%s; git status --short; ls ../main/.git/worktrees/wt | grep ^index"), "after\nindex")
	f.killAndCheck()
}

// After `sandbox kill` is interrupted, the sandbox cannot be resumed or used, only killed or discarded.
func TestAnInterruptedKillMustBeFinished(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	j := f.startExec("trap 'echo termed' TERM; echo ready; while :; do sleep 0.1; done")
	j.stdout.WaitFor(t, "ready")
	container := f.containers()[0]
	killer := f.start(f.command("parallel-cc", "sandbox", "kill", "box"))
	j.stdout.WaitFor(t, "termed")
	killer.signal(syscall.SIGTERM)
	killer.exits(143)
	Contains(t, f.cli(1, "sandbox", "resume", "box"), "is being killed")
	Contains(t, f.cli(125, "sandbox", "exec", "box", "true"), "is being killed")
	// The kill's grace period may be over already, in which case the container has stopped.
	f.sh(`docker kill "$1" || true`, container)
	Contains(t, j.exits(125).stderr.String(), "the sandbox was killed")

	f.sh("echo '{' >~/.parallel-cc/sessions/$1/workspace/workspace.json", string(f.sessions()[0]))
	Contains(t, f.cli(1, "sandbox", "kill", "box"), "sandbox discard")
	f.cli(0, "sandbox", "discard", "box")
	Equal(t, "pins", f.sh("git for-each-ref refs/parallel-cc"), "")
	f.assertNoLeftovers()
}

func TestKillSyncsWorkAfterAGarbageCollection(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(defineCommit + "git switch -qc base; c only-here; git switch -q wt")
		f.createKept()
		j := f.startExec(defineCommit + "git switch -qc late base; c late; git switch -q wt; echo loose >loose; echo ready; sleep 600")
		j.stdout.WaitFor(f, "ready")
		j.signal(syscall.SIGKILL)
		f.sh("git branch -qD base; git reflog expire --expire=now --all; git gc -q --prune=now")
		f.killAndCheck()
		Equal(f, "the work", f.sh("git log --format=%s late | xargs; git show late:only-here; cat loose"),
			"late only-here second first\nonly-here\nloose")
		f.assertRepoIntact()
	})
}

func TestEachSyncGetsItsOwnPendingRef(t *testing.T) {
	f := newFixture(t)
	f.sh("git branch side")
	f.createKept()
	for _, round := range []string{"1", "2"} {
		j := f.startExec("git update-ref refs/heads/side $(git commit-tree -p side -m inside" +
			round + " side^{tree}); echo ready; until rm /tmp/go; do sleep 0.1; done 2>/dev/null")
		j.stdout.WaitFor(t, "ready")
		f.sh("git update-ref refs/heads/side $(git commit-tree -p side -m host side^{tree})")
		f.docker("exec", f.containers()[0], "/bin/touch", "/tmp/go")
		Contains(t, j.exits(0).stderr.String(), "side changed on the host during the run")
	}
	Equal(t, "in the sandbox", f.exec("git log --format=%s -2 side"), "host\nhost")
	f.killAndCheck()
	Equal(t, "pending refs", f.sh("git for-each-ref --format='%(subject)' refs/parallel-cc | sort | xargs"), "inside1 inside2")
}

func TestAConflictInAKeptCopyStaysPending(t *testing.T) {
	f := newFixture(t)
	f.createKept("--workspace", "copy")
	j := f.startExec("echo theirs >a; echo ready; sleep 600")
	j.stdout.WaitFor(t, "ready")
	f.sh("echo mine >a")
	j.signal(syscall.SIGTERM)
	Contains(t, j.exits(143).stderr.String(), "a was not applied", "sandbox apply --force")
	Contains(t, f.cli(0, "sandbox", "exec", "box", "cat", "a"), "theirs", "the same files have changed")
	Contains(t, f.cli(0, "sandbox", "diff", "box"), "-mine\n+theirs")
	Contains(t, f.cli(1, "sandbox", "discard", "box"), "until it has been removed")
	Equal(t, "cleaned up", f.cliReport("sandbox", "kill", "--json", "box").CleanedUp, false)
	Contains(t, f.cli(0, "sandbox", "list"), "pending changes")
	Equal(t, "downloaded", f.sh("parallel-cc sandbox download -q box -o ../out; cat ../out/a"), "theirs")
	f.cli(0, "sandbox", "apply", "--force", "box")
	Equal(t, "both sides", f.sh("cat a a.host-*"), "theirs\nmine")
	f.assertNoLeftovers()
}

func TestAKeptSandboxWithNoApplyWaitsForTheUser(t *testing.T) {
	f := newFixture(t)
	f.createKept("--no-apply")
	f.exec(defineCommit + "c new")
	Equal(t, "before the apply", f.sh("ls | xargs"), "a sub")
	Contains(t, f.cli(0, "sandbox", "diff", "box"), "+new", "refs/heads/wt")
	Equal(t, "downloaded", f.cliReport("sandbox", "download", "box", "--output", "../out", "--json").FilesDownloaded, 1)
	f.cli(0, "sandbox", "apply", "box")
	Equal(t, "after the apply", f.sh("git log -1 --format=%s; git status --short; cat ../out/new"), "new\nnew")
	f.killAndCheck()
}
