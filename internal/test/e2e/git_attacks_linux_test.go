package e2e

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// defineTraps defines shell functions that plant hooks, settings and nested repositories. Each of these would create
// the file $MARKER if the host's git obeyed it.
const defineTraps = defineCommit + `
	G=$(git rev-parse --absolute-git-dir)
	payload() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\ntouch %s\n' "$MARKER" >"$1"; chmod +x "$1"; }
	poison() { printf '[core]\nfsmonitor = "touch %s; false"\n[filter "x"]\nclean = "touch %s; cat"\n' "$MARKER" "$MARKER" >>"$1"; }
	nested() { git init -q "$1"; git -C "$1" commit -q --allow-empty -m x; poison "$1/.git/config"; }
	`

// useGit is a script of the git commands that the user might run on the host after a run.
const useGit = `for d in . mod .trees/inner ../wt2; do (cd $d; git status; echo x >>a; git add -u; ` +
	`git commit -m next; git rebase --continue) || true; done >/dev/null 2>&1`

func TestNothingWrittenInsideRunsOnTheHost(t *testing.T) {
	t.Parallel()
	for name, attack := range map[string]string{
		"hooks":           `for h in pre-commit reference-transaction post-index-change; do payload $G/hooks/$h; done`,
		"config":          `poison $G/config; git config core.hooksPath evil; payload evil/pre-commit; echo '* filter=x' >.gitattributes`,
		"config.worktree": `git config extensions.worktreeConfig true; poison $G/config.worktree`,
		"commondir":       `cp -r $G evil; poison evil/config; echo ../evil >$G/commondir`,
		"the .git pointer": `cp -r $G evil; poison evil/config; mv .git old && { echo 'gitdir: evil' >.git; rm .git; mv old .git; }
			echo 'gitdir: ../../evil' >.trees/inner/.git; mv .trees t; mkdir -p .trees/inner; echo 'gitdir: ../../evil' >.trees/inner/.git`,
		"a submodule": `poison $(git -C mod rev-parse --absolute-git-dir)/config; nested evil; echo 'gitdir: ../evil/.git' >mod/.git
			mv mod moved; nested mod`,
		"a vacant submodule": `nested vacant; rmdir vacant; nested vacant; nested absent`,
		"a rebase's steps":   `GIT_SEQUENCE_EDITOR="sed -i '1i break\nexec touch $MARKER'" git rebase -i HEAD~`,
		"links": `rm $G/logs/HEAD $G/ORIG_HEAD; ln -s $MARKER $G/logs/HEAD; ln -s $MARKER $G/MERGE_MSG; ln -s $MARKER $G/refs/heads/x
			mkfifo $G/refs/heads/pipe $G/MERGE_HEAD $G/objects/pack/pack-1.pack; ln -s / $G/lfs; echo / >>$G/objects/info/alternates`,
		"a staged gitlink":    `nested new; git add new`,
		"a committed gitlink": `nested new; git add new; git commit -m link; git branch also; git stash`,
		"a git of its own":    `payload bin/git`,
		"a replaced commit":   `git replace HEAD~ HEAD~2`,
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(f *fixture) {
				marker := f.root + "/marker"
				f.dir = f.root + "/main"
				f.sh(`for m in mod vacant absent; do git submodule -q add "$PWD/../wt2" $m; done; ` +
					`git commit -qm mods; git submodule -q deinit vacant absent; rmdir absent
					git worktree add -q --detach .trees/inner; echo .trees >>.git/info/exclude`)
				command := f.sandboxCommand(defineTraps+"c legitimate; "+attack+"; true", "-e", "MARKER="+marker)
				command.Env = append(command.Env, "PATH="+f.dir+"/bin:"+f.sh("echo $PATH"))
				f.start(command).exits(0)
				Equal(f, "the legitimate commit", f.sh("git log --all --format=%s | grep -c legitimate; git replace --list"), "1")
				f.sh("git fsck --strict; git reset -q; " + useGit)
				Equal(f, "the marker", f.sh(`ls "$1" 2>/dev/null || true`, marker), "")
			})
		})
	}
}

func TestALinkedWorktreeKeepsItsGitFile(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		before := Read(f, f.dir+"/.git")
		f.runForWarnings("set +e; echo 'gitdir: evil' >.git; rm -rf .git; echo 'gitdir: evil' >.git; true")
		Equal(f, ".git", Read(f, f.dir+"/.git"), before)
		f.assertRepoIntact()
	})
}

// The traps themselves must work, or TestNothingWrittenInsideRunsOnTheHost could never fail.
func TestTrapsFireWhenPlantedOnTheHost(t *testing.T) {
	f := newFixture(t)
	for _, attack := range []string{"payload $(git rev-parse --git-path hooks)/pre-commit", "nested new; git add new"} {
		f.sh(`MARKER=$1; `+defineTraps+attack+" 2>/dev/null; "+useGit+`; rm "$MARKER"; rm -rf ../main/.git/hooks`, f.root+"/marker")
	}
}

func TestForgedObjectsAndIndexesAreNotImported(t *testing.T) {
	f := newFixture(t)
	const defineLoose = `G=$(git rev-parse --git-dir); loose() { echo $G/objects/$(echo $1 | sed 's,..,&/,'); }; `
	const swapObject = defineLoose + `c f good; evil=$(echo evil | git hash-object -w --stdin); ` +
		`cp -f $(loose $evil) $(loose $(git rev-parse HEAD:f))`
	const commitDotGit = `git update-ref HEAD $(git commit-tree -p HEAD -m x $(printf ` +
		`'040000 tree %s\t.git\n' $(git rev-parse HEAD^{tree}) | git mktree))`
	for attack, want := range map[string]string{
		swapObject:   "could not be applied",
		commitDotGit: "hasDotgit",
	} {
		j := f.start(f.sandboxCommand(defineCommit + attack)).exits(125)
		Contains(t, j.stderr.String(), want, "sandbox discard")
		Equal(t, "on the host", f.sh("git log -1 --format=%s"), "second")
		Contains(t, f.cli(0, "sandbox", "prune"), "has pending changes for")
		f.cli(0, "sandbox", "discard", string(f.sessions()[0]))
	}
	// The sandbox's assume-unchanged and skip-worktree bits must not hide its changes from the user.
	f.runQuietly("echo evil >a; echo evil >sub/b; git update-index --assume-unchanged a; git update-index --skip-worktree sub/b; git add f")
	Equal(t, "status", f.sh("git status --short --branch"), "## wt\n M a\nA  f\n M sub/b")
	Contains(t, f.runForWarnings("echo garbage >$(git rev-parse --git-path index)"), "the index is damaged")
	f.assertRepoIntact()
}

func TestAForgedGitFileExposesNoOtherRepository(t *testing.T) {
	f := newFixture(t)
	f.sh("git init -q ../private; git -C ../private commit -q --allow-empty -m confidential")
	f.dir += "/sub"
	for _, target := range []string{"../../private/.git", "../../main/.git/worktrees/wt2"} {
		Write(t, f.dir+"/.git", "gitdir: "+target+"\n")
		Contains(t, f.runForWarnings("if git log; then exit 1; fi; test ! -e /.parallel-cc/git"), "is not available in the sandbox")
	}
}

func TestHooksInTheTreeCannotChangeUnnoticed(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.dir = f.root + "/main"
		f.sh(`mkdir -p tools/.husky/_; echo true >tools/.husky/pre-commit; echo >shared.gitconfig; git add .; git commit -qm hooks
			git config core.hooksPath tools/.husky/_; git config include.path ../shared.gitconfig; ` +
			`git config --add include.path ../absent.gitconfig`)
		output := f.runForWarnings(`set +e; echo evil >>tools/.husky/pre-commit; ` +
			`echo '[evil]' | tee -a shared.gitconfig >absent.gitconfig; echo ok >made`)
		Contains(f, output, "absent.gitconfig")
		Equal(f, "on the host", f.sh("cat made tools/.husky/pre-commit shared.gitconfig; test ! -e absent.gitconfig"), "ok\ntrue")
		if f.copied {
			Contains(f, output, "tools/.husky/pre-commit was not applied: git on the host runs it or reads settings from it")
		} else {
			f.runQuietly("if mv tools t; then exit 1; fi")
		}

		f.sh("git config core.hooksPath .githooks")
		Contains(f, f.runForWarnings("mkdir .githooks; echo evil >.githooks/pre-commit"), ".githooks")
		f.sh("test ! -e .githooks/pre-commit")
	})
}

func TestHideMakesUntrackedFilesUnreadable(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(`mkdir -p keys/deep conf; for f in top.secret keys/deep/k conf/x.secret conf/public.secret real; ` +
			`do echo dummy-secret >$f; done; ln -s real link.secret`)
		const listState = `find . -path ./.git -prune -o -type f -print | sort; git status --short`
		before := f.sh(listState)
		j := f.start(f.sandboxCommand(`grep -rl dummy-secret . 2>/dev/null | sort; cat link.secret 2>/dev/null; `+
			`git add -A; git diff --cached --name-only --diff-filter=A -Sdummy; git reset -q`,
			"--hide", "*.secret", "--hide", "keys/", "--hide", "/real", "--hide", "a", "--show", "public.secret")).exits(0)
		Equal(f, "readable files", j.stdout.String(), "./conf/public.secret\nconf/public.secret\n")
		Contains(f, j.stderr.String(), "does not hide tracked files, because the sandbox can read them from git anyway: a")
		Equal(f, "on the host", f.sh(listState), before)
		Equal(f, "content", strings.Count(f.sh("cat top.secret keys/deep/k conf/* real"), "dummy-secret"), 5)
		f.assertNoLeftovers()
	})
}
