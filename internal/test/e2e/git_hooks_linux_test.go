package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// hookFormatter is a script that formats and stages each staged file, and fails for one with trailing white space.
const hookFormatter = `git diff --cached --check; for f in $(git diff --cached --name-only); do sed -i s/ugly/pretty/ $f; git add $f; done`

// hookModes are the ways in which a hook can run a command. Each returns the words that go before the command.
func hookModes() map[string]func(*fixture) string {
	const run = "parallel-cc sandbox-run "
	kept := func(mode string) func(*fixture) string {
		return func(f *fixture) string {
			f.createKept("--workspace", mode)
			return "parallel-cc sandbox exec box --"
		}
	}
	return map[string]func(*fixture) string{
		"bind":      func(*fixture) string { return run + "--workspace bind" },
		"copy":      func(*fixture) string { return run + "--workspace copy" },
		"native":    func(f *fixture) string { f.useNative(); return run },
		"warm":      func(f *fixture) string { f.enableWarmPool(); return run },
		"kept bind": kept("bind"),
		"kept copy": kept("copy"),
	}
}

// inHookModes runs a test in each of the modes, with the words that go before a command in $RUN.
func inHookModes(t *testing.T, modes []string, test func(*fixture)) {
	t.Parallel()
	for _, mode := range modes {
		t.Run(mode, func(t *testing.T) {
			f := newFixture(t)
			f.setenv("RUN=" + hookModes()[mode](f))
			test(f)
		})
	}
}

// hookInstall makes a script in a sandbox the repository's only hook. The script gets the hook's arguments.
func (f *fixture) hookInstall(name, script string) {
	f.Helper()
	f.sh(`dir=$(git rev-parse --git-common-dir)/hooks; rm -rf $dir; mkdir $dir; printf %s "$2" >$dir/script
		printf '#!/bin/sh\nexec $RUN sh -ec "$(cat "$(dirname "$0")/script")" hook "$@"\n' >$dir/$1; chmod +x $dir/$1`, name, script)
}

// hookRun runs a script on the host that must succeed without a warning of parallel-cc, and returns all its output.
func (f *fixture) hookRun(script string) string {
	f.Helper()
	output := f.sh("exec 2>&1; " + script)
	if strings.Contains(output, "parallel-cc:") {
		f.Fatalf("%s printed %s", script, output)
	}
	return output
}

func TestAHookGetsTheIndexAndTheMessageOfItsCommit(t *testing.T) {
	inHookModes(t, []string{"bind", "copy", "native", "warm", "kept bind", "kept copy"}, func(f *fixture) {
		f.hookInstall("pre-commit", hookFormatter)
		Contains(f, f.hookRun("echo 'bad ' >a; ! git commit -qam bad"), "trailing whitespace")
		Equal(f, "after a refused commit", f.sh("git log -1 --format=%s; git status --short"), "second\n M a")
		f.hookRun("echo ugly >a; cd sub; git commit -qam all")
		Equal(f, "after commit -a", f.sh("git show HEAD:a; git status --short"), "pretty")

		f.hookInstall("commit-msg", `grep -q ^feat "$1"; echo "by $GIT_AUTHOR_NAME: $(git diff --cached --name-only)" >>"$1"`)
		f.hookRun("echo x | tee a >sub/b; git add a; git commit -q --author 'Other <o@example.com>' -m feat sub/b")
		Equal(f, "after commit PATH", f.sh("git log -1 --format=%B; git status --short"), "feat\nby Other: sub/b\n\nM  a")
		Equal(f, "left in the git directory", f.sh("ls $(git rev-parse --git-dir) | grep index"), "index")
	})
}

func TestHooksWorkDuringAMergeARebaseAndACherryPick(t *testing.T) {
	modes := append(variants(t, "bind", "copy", "native"), variants(t, "kept bind", "kept copy")...)
	inHookModes(t, modes, func(f *fixture) {
		f.sh(defineCommit + "git switch -qc topic; c one; c two; git switch -q wt; c mine")
		f.hookInstall("prepare-commit-msg", `cd "$(git rev-parse --git-dir)"
			printf '\n%s\n' "during $(ls -d MERGE_HEAD rebase-merge sequencer 2>/dev/null)" >>"$1"`)
		const show = "; git log -1 --format=%B | grep during; git reset -q --hard ORIG_HEAD"
		Equal(f, "merge", f.hookRun("git merge -q --no-edit topic"+show), "during MERGE_HEAD")
		Equal(f, "cherry-pick", f.hookRun("git cherry-pick wt..topic >/dev/null; git log -1 --format=%B | grep during"), "during sequencer")

		f.hookInstall("pre-commit", hookFormatter+`; git status | grep -q 'rebase in progress'`)
		f.hookRun(`git rebase -q --exec 'echo ugly >a; git commit -qa --amend --no-edit' HEAD~`)
		Equal(f, "rebase", f.sh("git show wt:a; git status --short --branch"), "pretty\n## wt")
		f.hookRun(`git rebase -q --exec "$RUN git commit -q --amend -m reworded" HEAD~`)
		Equal(f, "afterwards", f.hookRun("git log -1 --format=%s; $RUN git status"),
			"reworded\nOn branch wt\nnothing to commit, working tree clean")

		f.hookInstall("applypatch-msg", `echo patched >"$1"`)
		Equal(f, "am", f.hookRun("git format-patch -1 --stdout >../patch; git reset -q --hard @~; git am -q ../patch; git log -1 --format=%s"), "patched")
	})
}

func TestHooksWorkInTheMainWorktreeAndInASubmodule(t *testing.T) {
	inHookModes(t, variants(t, "bind", "copy"), func(f *fixture) {
		f.dir = f.root + "/main"
		f.sh("git submodule -q add ../wt2 mod; git commit -qm mod; git init -q --bare ../remote")
		f.hookInstall("pre-push", `read -r ref rest; echo "$1 gets $ref"`)
		Equal(f, "pre-push", f.hookRun("git push -q ../remote main"), "../remote gets refs/heads/main")

		f.hookInstall("post-commit", "git commit -q --amend --allow-empty -m amended")
		Equal(f, "a commit inside", f.hookRun("git commit -q --allow-empty -m x; git log -2 --format=%s"), "amended\nmod")

		for _, dir := range []string{"/main", "/main/mod"} {
			f.dir = f.root + dir
			f.hookInstall("commit-msg", `git diff --cached --name-only >"$1"`)
			Equal(f, dir, f.hookRun("echo x >a; git commit -qam x; git log -1 --format=%s"), "a")
		}
	})
}

func TestAHookIsRefusedASandboxThatCannotSeeItsCommit(t *testing.T) {
	f := newFixture(t)
	f.createKept("--no-apply")
	f.setenv("RUN=parallel-cc sandbox exec box --")
	f.hookInstall("pre-commit", hookFormatter)
	Contains(t, f.sh("echo 'bad ' >a; ! git commit -qam bad 2>&1"), "does not have the changes that git is about to commit")
	f.hookInstall("post-commit", "echo ran")
	Equal(t, "after the commit", f.hookRun("git commit -qam bad"), "ran")
}

func TestAHookIsRefusedTheSandboxOfAnotherWorktree(t *testing.T) {
	f := newFixture(t)
	f.createKept()
	f.setenv("RUN=parallel-cc sandbox exec box --")
	f.hookInstall("pre-commit", hookFormatter)
	for _, dir := range []string{"main", "wt2"} {
		Contains(t, f.sh("cd ../$1; echo 'bad ' >a; ! git commit -qam bad 2>&1", dir), "it has the worktree "+f.dir)
	}
}

func TestAHookFailsIfItsChangesCannotBeStaged(t *testing.T) {
	inHookModes(t, []string{"bind", "kept bind"}, func(f *fixture) {
		f.hookInstall("pre-commit", hookFormatter)
		// The lock stands for another job of the same hook, which is running git on the host.
		f.sh(`sed -i '1a touch "$GIT_INDEX_FILE.lock"' ../main/.git/hooks/pre-commit`)
		Contains(f, f.sh("echo ugly >a; ! git commit -qam ugly 2>&1"), "are not in the index that git is about to commit")
	})
}

func TestARefusedCommitLosesNoEarlierWorkOfAKeptSandbox(t *testing.T) {
	inHookModes(t, []string{"kept bind"}, func(f *fixture) {
		f.exec(`(until [ -e start ]; do sleep 0.1; done; echo work >work; git add work; git commit -qm work; mv start done) >/dev/null 2>&1 &`)
		f.sh("touch start; timeout 60 sh -c 'until [ -e done ]; do sleep 0.1; done'; rm done")
		f.hookInstall("pre-commit", hookFormatter)
		Contains(f, f.sh("echo 'bad ' >a; ! git commit -qam bad 2>&1"), "trailing whitespace", "git was making a commit on the host")
		// If the branch had moved without the index, the next commit would delete the file.
		Equal(f, "staged", f.sh("git diff --cached --name-status"), "")
		Equal(f, "the pending commit", f.sh("git for-each-ref --format='%(subject)' 'refs/parallel-cc/*/heads/*'"), "work")
	})
}

func TestAHookThatAppliesNothingChangesNeitherTheIndexNorTheMessage(t *testing.T) {
	f := newFixture(t)
	f.hookInstall("commit-msg", hookFormatter+`; grep -q ^feat "$1"; echo edited >"$1"`)
	for _, flag := range []string{"--audit", "--no-apply"} {
		f.setenv("RUN=parallel-cc sandbox-run " + flag)
		Contains(t, f.sh("echo 'bad ' >a; ! git commit -qam feat 2>&1"), "trailing whitespace")
		Equal(t, "with "+flag, f.sh("echo ugly$1 >a; git commit -qam feat; git log -1 --format=%s; git show @:a; git status -s", flag),
			"feat\nugly"+flag)
	}
}

func TestAScriptThatInstallsHooksSucceedsAndChangesNoHook(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.sh(`mkdir -p .githooks/lib; echo true | tee .githooks/pre-commit .githooks/lib/new tool >/dev/null
			chmod +x .githooks/pre-commit; git config core.hooksPath .githooks`)
		const modes = "stat -c %a .githooks/pre-commit .githooks/lib/new"
		before := f.sh(modes)
		Equal(f, "chmod", strings.TrimSpace(f.cli(0, "sandbox-run", "-ec", `chmod +x .githooks/*; chmod -R ug+x "`+f.dir+`/.githooks"
			chmod 755 .githooks/lib/* tool
			for other in '+x .githooks/pre-commit missing' 'a-x .githooks/pre-commit' +x; do ! chmod $other 2>/dev/null || exit 1; done`)),
			"chmod: .githooks/lib/new stays as it is, because git on the host uses it")
		Equal(f, "the modes", f.sh(modes+" tool"), before+"\n755")
	})
}

func TestGitLFSCanBeInstalledInTheRepository(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh("git lfs install --skip-repo; echo '*.bin filter=lfs -text' >.gitattributes")
		before := f.sh("cat ../main/.git/config")
		f.runQuietly("git lfs install --local; echo large >x.bin; git add .; git commit -qm large", hostToolFlags(f.T)...)
		Equal(f, "the host's settings", f.sh("cat ../main/.git/config"), before)
		Contains(f, f.sh("git show @:x.bin; rm x.bin; git restore x.bin; cat x.bin"), "oid sha256:", "large")
		Equal(f, "in an image without git-lfs", f.runQuietly("command -v git-lfs || echo none"), "none")
	})
}

func TestHuskysFilesArePendingOnlyInAnAuditThatChangesThem(t *testing.T) {
	f := newFixture(t)
	const install = "mkdir -p .husky/_; echo '*' >.husky/_/.gitignore; echo true | tee .husky/_/h >.husky/_/pre-commit"
	f.sh("mkdir .husky; echo true >.husky/pre-commit; git add .; git commit -qm husky; git config core.hooksPath .husky/_")
	f.runForOutput(install+"; touch installed", "--no-apply", "--name", "box")
	f.cli(0, "sandbox", "apply", "box")
	Equal(t, "applied in a new worktree", f.sh("ls .husky installed"), "installed\n\n.husky:\npre-commit")

	f.sh(install)
	files := auditReportOf(f.startRun(install+"; echo planted >.husky/_/h", "--audit", "--json").exits(0)).Files
	Equal(t, "changed and risky", auditPaths(files.Changed)+" "+auditRiskyPaths(files), ".husky/_/h .husky/_/h")
}

// hookState is a script that prints all that decides which hooks the host's git runs.
const hookState = `find -L .husky ../main/.git/hooks ../main/.git/config -exec ls -ldn --time-style=+ {} + -type f -exec md5sum {} +`

func TestToolsInstallHooksOnlyInTheSandbox(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.setenv("npm_config_update_notifier=false")
		flags := append(hostToolFlags(f.T), "-e", "npm_config_update_notifier")
		for dir, version := range map[string]string{"wt": "9", "wt2": "8"} {
			modules := os.Getenv("PARALLEL_CC_TEST_HUSKY_" + version)
			Require(f, modules != "", "husky "+version)
			Output(f, exec.Command("tar", "-C", modules, "-czf", f.root+"/"+dir+"/husky.tgz", "husky"))
			f.dir = f.root + "/" + dir
			f.sh(`echo '{"scripts": {"prepare": "'"$1"'"}, "devDependencies": {"husky": "file:husky.tgz"}}' >package.json
				mkdir .husky; echo 'echo own hook' >.husky/pre-commit; chmod +x .husky/pre-commit; echo node_modules >.gitignore
				npm install --silent --offline --ignore-scripts --no-audit; git add .; git commit -qm husky`,
				map[string]string{"9": "husky", "8": "husky install"}[version])
			const install = "npm ci --silent --offline --no-audit >/dev/null; test -f .husky/_/husky.sh; git status --short"
			const commit = "git commit -q --allow-empty -m x 2>&1"

			Equal(f, "in a fresh clone", f.runQuietly("git lfs install >/dev/null; "+install, flags...), "")
			Equal(f, "the host's commit", f.sh(commit+"; ls ../main/.git/hooks | grep -v sample || true"), "")

			f.sh(install)
			// The second time stands for a new worktree, which has the setting but not the generated files.
			for _, prepare := range []string{"test $(" + commit + " | tr ' ' -) = own-hook", "rm -r .husky/_"} {
				f.sh(prepare)
				before := f.sh(hookState)
				Equal(f, "once it is set up", f.runQuietly(install+"; echo planted >.husky/_/pre-commit", flags...), "")
				Equal(f, "the host's hooks", f.sh(hookState), before)
			}
			f.sh("git config --unset core.hooksPath")
		}
		f.assertNoLeftovers()
	})
}

func TestAKeptSandboxSeesChangedHooksInANewWorktree(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.sh("mkdir .husky; echo old | tee .husky/pre-commit >.husky/pre-push; git config core.hooksPath .husky/_")
		f.createKept()
		f.exec("echo own >.husky/_/h; if echo planted >.husky/pre-commit; then exit 1; fi")
		f.sh("echo new >.husky/pre-commit; rm .husky/pre-push")
		Equal(f, "inside", f.exec("cat .husky/pre-* .husky/_/h"), "new\nown")
		f.killAndCheck()
		Equal(f, "on the host", f.sh("ls .husky"), "pre-commit")
	})
}

func TestAKilledRunIsNotRecoveredIntoACommit(t *testing.T) {
	f := newFixture(t)
	f.setenv("RUN=parallel-cc sandbox-run")
	j := f.startWithPendingCommit()
	Must(t, j.Process.Kill())
	j.exits(-1)
	f.hookInstall("pre-commit", "true")
	f.sh("echo x >a; git commit -qam mine")
	Equal(t, "the commit", f.sh("git show --format=%s --name-only"), "mine\n\na")
	Contains(t, f.cli(0, "sandbox", "prune"), "pending ref")
}
