package e2e

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// defineStage defines the shell function `stage PATH`, which adds a path to the index without writing its file.
const defineStage = `stage() { git update-index --add --cacheinfo "100644,$(echo example | git hash-object -w --stdin),$1"; }; `

// A withheld file is a host file that the sandbox cannot see. If the sandbox made its path tracked, the user's next
// `git commit -a` would commit the real content.
func TestWithheldFilesDoNotBecomeTracked(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh("echo dummy-secret >.env; touch -d yesterday .env")
		run := func(script string) string {
			return f.start(f.sandboxCommand("set -e; "+defineCommit+defineStage+script, "--hide", ".env")).exits(0).stderr.String()
		}
		output := run("stage .env; git commit -qm setup")
		Contains(f, output, `the sandbox added ".env"`)
		f.sh(suggestedCommand(f, output))
		Equal(f, "after a commit", f.sh("git ls-files .env; git log -1 --format=%s; cat .env"), "second\ndummy-secret")

		output = run("c fine; c own.key; echo more >>own.key; stage .env; echo x >also; git add also")
		Contains(f, output, `the sandbox added ".env"`, "/staged")
		Equal(f, "after staging", f.sh("git status --short; git log -1 --format=%s"), "A  also\n M own.key\n?? .env\nown.key")

		output = run("stage .env; git stash store -m x $(git stash create); git reset -q")
		Contains(f, output, "/stash-0")
		Equal(f, "stashes", f.sh("git stash list"), "")
		f.assertRepoIntact()
	})
}

func TestAKeptCopyDoesNotTrackWithheldFiles(t *testing.T) {
	f := newFixture(t)
	f.sh("echo dummy-secret | tee .env >local.yml; touch -d yesterday .env local.yml; echo local.yml >.gitignore")
	f.runInSandbox("true", "--keep", "--name", "k", "--workspace", "copy")
	for _, name := range []string{".env", "local.yml"} {
		output := f.cli(0, "sandbox", "exec", "k", "--", "sh", "-c", "echo example >"+name+"; git add -f "+name+"; git commit -qm setup")
		Contains(t, output, `the sandbox added "`+name+`"`)
	}
	f.cli(0, "sandbox", "kill", "k")
	Equal(t, "on the host", f.sh("git ls-files .env local.yml; git log -1 --format=%s"), "second")
}

func TestABatchTaskDoesNotTrackWithheldFiles(t *testing.T) {
	f := newFixture(t)
	f.sh("echo dummy-secret >.env; touch -d yesterday .env")
	f.cli(0, "sandbox-run", "--provider", "docker", "--multi", "--exec", "--task", defineStage+"stage .env; git commit -qm setup")
	Contains(t, f.cli(0, "sandbox", "apply", string(f.sessions()[0])), `the sandbox added ".env"`)
	Equal(t, "on the host", f.sh("git ls-files .env; git log -1 --format=%s"), "second")
}

func TestCommittedGitDirectoriesBecomePendingRefs(t *testing.T) {
	f := newFixture(t)
	const bare = `bare() { mkdir -p $1/objects $1/refs; echo "ref: refs/heads/$1" >$1/HEAD; touch $1/objects/x $1/refs/x; git add $1; }; `
	f.sh(bare + "bare data/fixture; git commit -qm fixture; git branch before HEAD~")
	f.runForWarnings("git mv data moved; echo x >moved/beside; git add .; git commit -qm beside")
	Equal(t, "with an unchanged git directory", f.sh("git log -1 --format=%s; git status --short"), "beside")

	output := f.runForWarnings("echo '[core]' >moved/fixture/config; git add .; git commit -qm config")
	Contains(t, output, `"moved/fixture"`, "saved as a pending ref")
	Contains(t, f.runForWarnings(bare+"bare src"), `"src"`, "/staged")
	Equal(t, "on the host", f.sh("git log -1 --format=%s; git diff --cached --name-only"), "beside")
}

func TestMergingPendingRefsLeavesOtherFilesAlone(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh("echo dummy-secret >.env; echo mine >>sub/b")
		_, resume := f.startPaused(defineCommit+"git rm -q a; c inside; c edited; echo more >>edited; echo s >staged; git add staged",
			"true")
		f.sh(defineCommit + "c outside")
		f.runSuggestedCommands(resume())
		Equal(f, "status", f.sh("git status --short; git stash list; cat edited"), "M edited\nA  staged\n M sub/b\n?? .env\nedited\nmore")
		Equal(f, "history", f.sh("git log --format=%s | grep -c side$"), "2")
		f.sh("! git cat-file -e $(git hash-object .env) 2>/dev/null")
		f.assertRepoIntact()
	})
}

// runSuggestedCommands runs the suggested command of every line of output.
func (f *fixture) runSuggestedCommands(output string) {
	f.Helper()
	for line := range strings.Lines(output) {
		f.sh(suggestedCommand(f, line))
	}
}

func TestMergingPendingRefsAfterStagedChanges(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ hostBefore, inSandbox, hostMeanwhile, check, want string }{
		"the user undoes what they had staged": {
			hostBefore:    "git rm -q --cached sub/b; echo draft >>a; git add a",
			inSandbox:     "echo s >staged; git add staged",
			hostMeanwhile: "git reset -q; git checkout -q a; c outside",
			check:         "git status --short",
			want:          "A  staged",
		},
		"the sandbox removes a file from the index only": {
			inSandbox:     "git rm -q --cached a; git rm -q sub/b",
			hostMeanwhile: "c outside",
			check:         "git status --short",
			want:          "D  a\nD  sub/b\n?? a",
		},
		"the sandbox commits what the user had staged": {
			hostBefore:    "echo early >early; git add early",
			inSandbox:     "git commit -qm inside",
			hostMeanwhile: "git reset -q; c outside",
			check:         "git status --short; git ls-files early",
			want:          "early",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(f *fixture) {
				f.sh(c.hostBefore)
				_, resume := f.startPaused(c.inSandbox, "true")
				f.sh(defineCommit + c.hostMeanwhile)
				f.runSuggestedCommands(resume())
				Equal(f, "on the host", f.sh(c.check), c.want)
			})
		})
	}
}

func TestMergeShowsConflictsAndRestoresMissingFiles(t *testing.T) {
	f := newFixture(t)
	f.sh(defineCommit + `git switch -qc side; c new; c a theirs; git rm -q sub/b; ` +
		`git commit -qm gone; git update-ref refs/parallel-cc/r/heads/wt HEAD
		echo example >.env; git add .env; git commit -qm env; git update-ref refs/parallel-cc/r/HEAD HEAD; ` +
		`git switch -q wt; c a ours; echo real >.env`)
	Contains(t, f.cli(1, "sandbox", "merge", "side"), "refs/parallel-cc/")
	Contains(t, f.cli(1, "sandbox", "merge", "refs/parallel-cc/r/HEAD"), ".env")
	Contains(t, f.cli(1, "sandbox", "merge", "refs/parallel-cc/r/heads/wt"), "conflicts")
	Equal(t, "on the host", f.sh("git status --short; grep -cx -e ours -e theirs a; cat new; git merge --abort"),
		"UU a\nA  new\nD  sub/b\n?? .env\n2\nnew")
}

func TestMergeWorksWhereOnlyFastForwardsAreConfigured(t *testing.T) {
	f := newFixture(t)
	f.sh(defineCommit + "git config merge.ff only; git switch -qc side; c theirs; " +
		"git update-ref refs/parallel-cc/r/heads/wt HEAD; git switch -q wt; c ours")
	f.cli(0, "sandbox", "merge", "refs/parallel-cc/r/heads/wt")
	Equal(t, "on the host", f.sh("git status --short; cat ours theirs"), "ours\ntheirs")
}

func TestBranchesInARebaseOrBisectAreNotMoved(t *testing.T) {
	for name, c := range map[string]struct{ start, end string }{
		"rebase elsewhere": {"cd ../wt2; git switch -q f; git rebase --exec false HEAD~ || true", "git -C ../wt2 rebase --abort"},
		"rebase here":      {"git switch -q f; git rebase --exec false HEAD~ || true", "git rebase --abort"},
		"bisect elsewhere": {"cd ../wt2; git switch -q f; git bisect start HEAD HEAD~3", "git -C ../wt2 bisect reset"},
		"bisect here":      {"git switch -q f; git bisect start HEAD HEAD~3", "git bisect reset"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(defineCommit + "git switch -qc f; c three; c four; git switch -q wt")
			_, resume := f.startPaused("git branch -f f $(git commit-tree -p f -m inside f^{tree})", "true")
			f.sh(c.start)
			Contains(t, resume(), "f is being", "saved as a pending ref")
			f.sh(c.end)
			Equal(t, "pending refs", f.pendingRefSubjects(), "inside")
		})
	}
	t.Run("on the commit under test", func(t *testing.T) {
		f := newFixture(t)
		f.sh(defineCommit + "c three; c four; git bisect start HEAD HEAD~3")
		f.runForWarnings("git commit -q --allow-empty -m inside")
		Equal(t, "pending refs", f.pendingRefSubjects(), "inside")
	})
	t.Run("a rebase that stopped in a sandbox", func(t *testing.T) {
		f := newFixture(t)
		f.start(f.sandboxCommand("git rebase --exec false HEAD~", "--repo", "../wt2")).exits(1)
		f.runForWarnings("git branch -f wt2 $(git commit-tree -p wt2 -m inside wt2^{tree})")
		Equal(t, "pending refs", f.pendingRefSubjects(), "inside")
	})
}

func TestMergeTakesTheIdentityFromTheEnvironment(t *testing.T) {
	f := newFixture(t)
	f.sh(`git commit -q --allow-empty -m parked; git update-ref refs/parallel-cc/run/heads/wt HEAD
		git reset -q HEAD~; git commit -q --allow-empty -m own`)
	f.setenv("GIT_AUTHOR_NAME=Ann", "GIT_AUTHOR_EMAIL=ann@example.com", "GIT_COMMITTER_NAME=Cy", "GIT_COMMITTER_EMAIL=cy@example.com")
	f.cli(0, "sandbox", "merge", "refs/parallel-cc/run/heads/wt")
	Equal(t, "the identity", f.sh("git log -1 --format='%an %ae %cn %ce'"), "Ann ann@example.com Cy cy@example.com")
}
