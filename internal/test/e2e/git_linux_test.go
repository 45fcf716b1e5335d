package e2e

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// everydayGit is a script that branches, rebases, merges, tags, stashes and collects garbage. It leaves a staged change
// and an unstaged change.
const everydayGit = defineCommit + `
		git status --short; git config user.note mine; git switch -qc topic; c t1; git switch -qc other HEAD~; c o1; git rebase -q topic
		git switch -qc merged topic; c m1; git merge -q --no-edit other; git branch -d other; git tag -a v1 -m one; git tag light
		echo stashed >>t1; git stash -q; git gc -q; c last; echo staged >s; git add s; echo loose >>t1`

func TestEverydayGitInEveryLayout(t *testing.T) {
	t.Parallel()
	const clone = `git clone -q $1 "file://$PWD/main" here; cd here`
	for name, setup := range map[string]string{
		"main checkout":    "cd main",
		"subdirectory":     "cd main/sub",
		"linked worktree":  "cd wt",
		"relative pointer": "cd wt; echo 'gitdir: ../main/.git/worktrees/wt' >.git",
		"bare parent":      "git clone -q --bare main bare.git; git -C bare.git worktree add -q ../here main; cd here",
		"separate git dir": "set -- --separate-git-dir=elsewhere; " + clone,
		"shallow":          "set -- --depth=1; " + clone,
		"partial":          "git -C main config uploadpack.allowFilter true; set -- --filter=blob:none; " + clone,
		"alternates":       "git clone -q --shared main middle; git clone -q --shared middle here; cd here",
		"sparse index":     "cd main; git sparse-checkout set --cone --sparse-index none",
		"split index":      "cd main; git update-index --split-index --index-version 4",
		"detached":         "cd main; git switch -q --detach",
		"sha256":           "git init -q --object-format=sha256 here; cd here; git commit -q --allow-empty -m second",
		"odd path":         `git clone -q main 'é: a,b $x'; cd é*`,
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(f *fixture) {
				f.dir = f.root
				f.dir = f.sh(setup + "; pwd")
				f.runQuietly(everydayGit)
				Equal(f, "status", f.sh("git status --short --branch"), "## merged\nA  s\n M t1")
				Equal(f, "history", f.sh("git log --format=%s --first-parent -5"), "last\nMerge branch 'other' into merged\nm1\nt1\nsecond")
				Equal(f, "refs",
					f.sh("git tag; git branch --list topic other --format='%(refname:short)'; "+
						"git stash show --name-only; git for-each-ref refs/parallel-cc"),
					"light\nv1\ntopic\n"+f.sh("git rev-parse --show-prefix")+"t1")
				Equal(f, "config", f.sh("git config user.note || true"), "")
				f.assertRepoIntact()
			})
		})
	}
}

func TestUnbornHead(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.dir = f.sh("git init -q ../new; cd ../new; pwd")
		f.runQuietly("echo x >x; git add x")
		Equal(f, "status", f.sh("git status --short"), "A  x")
		f.runQuietly("git commit -qm root; git switch -q --orphan next")
		Equal(f, "after the root commit", f.sh("git symbolic-ref HEAD; git log --format=%s main; git status --short"),
			"refs/heads/next\nroot")
		f.assertRepoIntact()
	})
}

// snapshotGit is a script that lists the size, mode and time of everything in the host's git directory.
const snapshotGit = `cd ../main/.git; find . -printf '%p %s %m %T@\n' | sort`

func TestAnUntouchedRepositoryStaysAsItWas(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh("echo x >>a; git stash -q")
		before := f.sh(snapshotGit)
		Equal(f, "log",
			f.runQuietly("touch a; git status --short; git worktree prune; "+
				"git -c gc.worktreePruneExpire=now gc -q --prune=now; git log --format=%s"), "second\nfirst")
		Equal(f, "the git directory", f.sh(snapshotGit), before)
		f.sh("git -C ../wt2 status")
	})
}

func TestSubmodules(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(`git clone -q ../main ../inner; git clone -q ../main ../outer; ` +
			`git -C ../outer submodule -q add ../inner deep; git -C ../outer commit -qm deep
			git submodule -q add "$PWD/../outer" libs/mod; git submodule -q add "$PWD/../inner" vacant; git commit -qm mods
			git submodule -q update --init --recursive; git submodule -q deinit vacant`)
		f.runQuietly(defineCommit + `test -z "$(git status --short)"; git submodule status --recursive | grep -q deep
			(cd libs/mod/deep; c in-deep; cd ..; git commit -qam bump-deep); git commit -qam bump`)
		Equal(f, "on the host",
			f.sh("git status --short; git log -1 --format=%s; git -C libs/mod log -1 --format=%s; git -C libs/mod/deep log -1 --format=%s"),
			"bump\nbump-deep\nin-deep")
		f.sh("git submodule foreach --recursive git fsck")

		f.runForWarnings(defineCommit + "cd libs/mod/deep; git switch -qc keep; c kept; cd ..; rm -rf deep || true")
		Equal(f, "after its files are gone", f.sh("git -C libs/mod/deep log -1 --format=%s keep"), "kept")
		f.assertRepoIntact()
	})
}

func TestLFSFilesStayIntact(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(`git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; seq 5000 >big.bin; git add .; git commit -qm lfs`)
		Equal(f, "status", f.runQuietly("touch big.bin; git status --short"), "")
		f.runQuietly("seq 9 >big.bin; git stash -q; test $(wc -l <big.bin) = 5000; seq 7000 >new.bin; git add new.bin; git commit -qm new")
		Equal(f, "on the host",
			f.sh("git status --short; git cat-file -s HEAD:new.bin; rm *.bin; git checkout -q .; "+
				"cat *.bin | wc -l; git stash pop -q; wc -l <big.bin"), "130\n12000\n9")
		f.assertRepoIntact()
	})
}

func TestAMergeCanBeFinishedInALaterRun(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(defineCommit + "git switch -qc side; c a side; git switch -q wt; c a ours")
		f.runQuietly("! git merge side; echo n >new; git add -N new")
		Equal(f, "status", f.sh("git status --short"), "UU a\n A new")
		f.runQuietly("echo both >a; git commit -qa --no-edit")
		Equal(f, "parents",
			f.sh("git status --short; git log -1 --format=%p | wc -w; test ! -e $(git rev-parse --git-path MERGE_HEAD)"), "2")
		f.assertRepoIntact()
	})
}

func TestARebaseCanBeFinishedInALaterRun(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(defineCommit + "git switch -qc side; c a side; git switch -q wt; c a ours; c more")
		Contains(f, f.runForWarnings("! git rebase side"), "a rebase is unfinished")
		f.runQuietly("git rebase --abort")
		Equal(f, "aborted", f.sh("git status --short --branch; cat a"), "## wt\nours")

		f.runForWarnings("! git rebase side")
		f.sh("test ! -e $(git rev-parse --git-path rebase-merge); echo both >a; git add a")
		f.runQuietly("GIT_EDITOR=true git rebase --continue")
		Equal(f, "finished", f.sh("git status --short --branch; git log -3 --format=%s; ls ~/.parallel-cc/paused"),
			"## wt\nmore\nours\nside")

		f.runForWarnings("! git rebase --exec false HEAD~")
		f.sh("git switch -q wt")
		f.runQuietly("test ! -e $(git rev-parse --git-path rebase-merge)")
		f.assertRepoIntact()
	})
}

func TestARebaseInProgressMakesGitReadOnly(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(defineCommit + "git switch -qc side; c a side; git switch -q wt; c a ours; ! git rebase side >/dev/null 2>&1")
		before := f.sh(snapshotGit)
		Equal(f, "the warning", f.runForWarnings("git log -1; git status; if git add a; then exit 1; fi"),
			"parallel-cc: warning: git is read-only: a rebase is in progress\n")
		Equal(f, "the git directory", f.sh(snapshotGit), before)
	})
}

func TestGitIdentityIsPassedButCredentialsAreNot(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.dir = f.root + "/main"
		f.sh(`git remote add origin https://dummy-secret:dummy-secret@example.test/r.git; git update-ref refs/remotes/origin/theirs HEAD
			git config http.extraHeader 'Authorization: dummy-secret'; git config credential.helper '!echo dummy-secret'
			git config url.https://dummy-secret@example.test/.insteadOf x:; ` +
			`git config branch.wt.remote 'https://example.test/r?token=dummy-secret'
			GIT_REFLOG_ACTION='pull https://dummy-secret@example.test/r' git commit -q --allow-empty -m third; ` +
			`git submodule -q add "$PWD/../wt2" mod
			git -C mod remote set-url origin https://u:dummy-secret@example.test/m`)
		Equal(f, "in the sandbox",
			f.runQuietly(`grep -rl "dummy""-secret" /workspace /.parallel-cc/git ~ 2>/dev/null || true; `+
				`git remote get-url origin; git switch -q theirs`), "https://example.test/r.git")
		Equal(f, "upstream", f.sh("git rev-parse --abbrev-ref @{u}"), "origin/theirs")

		const showIdentity = "git commit -q --allow-empty -m x; git log -1 --format='%an %ce'"
		Equal(f, "from git", f.runQuietly(showIdentity), "Host User host@example.com")
		f.sh("git config --global --remove-section user")
		Equal(f, "the default identity", f.runQuietly(showIdentity), "parallel-cc sandbox@parallel-cc.invalid")
		f.setenv("PARALLEL_CC_GIT_USER=Env", "PARALLEL_CC_GIT_EMAIL=env@example.com")
		Equal(f, "from variables", f.runQuietly(showIdentity), "Env env@example.com")
		Equal(f, "from a flag", f.runQuietly(showIdentity, "--git-user", `Fl"ag \ é`), `Fl"ag \ é env@example.com`)
	})
}

// If both sides change the same branch or index entry, the host's version stays, and the sandbox's version becomes a
// pending ref.
func TestHostCommitsAndStagesDuringARun(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		_, resume := f.startPaused(defineCommit+"git branch free; echo edit >>a; git add a; c inside", "true", "--quiet")
		f.sh(defineCommit + "c outside")
		output := resume()
		Contains(f, output, "wt changed on the host during the run", "parallel-cc sandbox merge refs/parallel-cc/")
		Equal(f, "on the host", f.sh("git status --short; git log -1 --format=%s; git log -1 --format=%s free"),
			"M a\n?? inside\noutside\nsecond")
		Equal(f, "merged",
			f.sh("{ "+suggestedCommand(f, output)+"; } >/dev/null; git status --short; git log --format=%s | grep -c side$"), "2")

		// Files that only the host staged do not conflict with the import. A file that both sides staged does.
		_, resume = f.startPaused(defineCommit+"c theirs", "true")
		f.sh("echo m >mine; git add mine")
		Equal(f, "the warnings", resume(), "")
		Equal(f, "on the host", f.sh("git status --short; git log -1 --format=%s; git commit -qm mine"), "A  mine\ntheirs")

		_, resume = f.startPaused("git update-index --cacheinfo 100644,$(echo inside | git hash-object -w --stdin),a", "true")
		f.sh("echo outside >a; git add a")
		output = resume()
		Contains(f, output, "a was staged on the host during the run", "/staged")
		ref := regexp.MustCompile(`refs/parallel-cc/\S+/staged`).FindString(output)
		Equal(f, "both staged versions", f.sh("git show :a "+ref+":a"), "outside\ninside")
		f.assertRepoIntact()
	})
}

func TestOtherWorktreesKeepTheirBranches(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		output := f.runForWarnings("if git switch wt2; then exit 1; fi; git switch -q --ignore-other-worktrees wt2; " +
			"git commit -q --allow-empty -m inside; git update-ref -d refs/heads/main")
		Contains(f, output, "wt2 is checked out in", "HEAD is detached", "main was deleted in the sandbox, but not on the host")
		Equal(f, "on the host", f.sh("git log -1 --format=%s; git log -1 --format=%s wt2; git log -1 --format=%s main"),
			"inside\nsecond\nsecond")
		f.assertRepoIntact()
	})
}

func TestDeletingRefsInASandboxLosesNoCommit(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(defineCommit + "git switch -qc unmerged; c only-here; git switch -q wt; " +
			"git branch merged; git branch a; echo x >>a; git stash -q")
		output := f.runForWarnings(defineCommit + "git branch -D unmerged merged; git branch -m a a/b; " +
			"git stash drop; c abandoned; git reset -q --hard HEAD~")
		Contains(f, output, "dropped the stash")
		Equal(f, "branches", f.sh("git stash list; git branch --format='%(refname:short)' | xargs"), "a/b main wt wt2")
		Equal(f, "pending refs and the reflog",
			f.sh("git for-each-ref refs/parallel-cc --format='%(subject)'; git log -1 --format=%s HEAD@{1}"), "only-here\nabandoned")

		before := f.sh("git for-each-ref; git symbolic-ref HEAD")
		f.runForWarnings(`cd "$(git rev-parse --git-dir)"; rm -rf ./* 2>/dev/null || true; git init -q --bare .`)
		Equal(f, "after a wipe", f.sh("git for-each-ref; git symbolic-ref HEAD"), before)
		f.assertRepoIntact()
	})
}

func TestGitStateThatCannotBeSyncedIsReported(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		Contains(f, f.runForWarnings("git worktree add -q --detach /tmp/x; git -C /tmp/x commit -q --allow-empty -m aside"),
			"worktrees added in the sandbox")
		Equal(f, "pending refs", f.sh("git for-each-ref refs/parallel-cc --format='%(subject)'"), "aside")
		Contains(f, f.runForWarnings("git sparse-checkout set none"), "1 files show as deleted")

		f.sh(`git restore .; mkdir hooks; git config core.hooksPath hooks; ` +
			`git config filter.rot.clean 'tr a-z n-za-m'; echo 's filter=rot' >.gitattributes
			echo secret >s; touch -d yesterday s; echo old >hooks/note; git add .; git commit -qm old; ` +
			`git switch -qc next; echo new >hooks/note; git commit -qam new; git switch -q wt`)
		Equal(f, "a filtered file that nobody touched", f.runQuietly("echo x >a; git commit -qam x; git show HEAD:s"), "frperg")
		Contains(f, f.runForWarnings("git switch -qf next || true"), "hooks/note")
	})
}

func TestAKilledRunsWorkIsRecovered(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		startAndKill := func(name string) {
			j, _ := f.startPaused(defineCommit+"c "+name+"; echo loose >"+name+".txt", "sleep 600")
			j.signal(syscall.SIGKILL)
			<-j.done
		}
		startAndKill("one")
		// The sweep of a run in another checkout must leave the killed run's work alone.
		f.runInSandbox("true", "--repo", "../wt2")
		Equal(f, "before recovery", f.sh("git log -1 --format=%s"), "second")
		Equal(f, "the next run", f.runInSandbox("git log -1 --format=%s; cat one.txt"), "one\nloose")

		startAndKill("two")
		f.sh("mv ../wt ../away")
		f.dir = f.root
		Contains(f, f.cli(0, "sandbox", "prune", "--caches"), "no longer exists", "has pending changes for")
		f.sh("mv away wt")
		f.cli(0, "sandbox", "apply", string(f.sessions()[0]))
		f.dir = f.root + "/wt"

		startAndKill("three")
		Contains(f, f.cli(0, "sandbox", "prune"), "recovered the changes")
		Equal(f, "on the host", f.sh("git log -3 --format=%s; git status --short"), "three\ntwo\none\n?? one.txt\n?? three.txt\n?? two.txt")
		f.assertRepoIntact()
	})
}

func TestManyRunsShareACheckout(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		var jobs []*job
		for _, name := range strings.Fields("a b c d e f g h") {
			jobs = append(jobs, f.start(f.sandboxCommand("git commit -q --allow-empty -m run-"+name+" && git tag "+name)))
		}
		for _, j := range jobs {
			j.exits(0)
		}
		Equal(f, "tags, and commits on a branch or a pending ref",
			f.sh("git tag | wc -l; git log --format=%s wt --glob=refs/parallel-cc | grep -c ^run-; git status --short"), "8\n8")
		f.assertRepoIntact()
	})
}
