package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// makeUncommittedChanges is a script that leaves every kind of uncommitted change. Each added line has the word "mine".
const makeUncommittedChanges = `seq 9 >long; echo old >gone; git add .; git commit -qm more
	echo mine >>a; echo mine >draft; echo KEY=mine >.env; rm gone
	echo mine >staged; git add staged; echo mine too >>staged
	sed -i 's/^1$/mine/' long; git add long; sed -i 's/^5$/mine too/' long`

// waitForGoFile is a script that waits for the file /tmp/go, which a `sandbox exec` can create.
const waitForGoFile = "while ! test -e /tmp/go; do sleep 0.1; done; "

func TestBranchLeavesTheUsersChangesAlone(t *testing.T) {
	const edits = "echo run >>a; sed -i 's/^9$/run/' long; echo run >new; "
	for name, script := range map[string]string{
		"edits":       edits,
		"own commits": "git commit -qm 'only yours'; " + edits + "git add -A; git commit -qm 'all of it'; echo again >>new",
	} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, func(f *fixture) {
				f.sh(makeUncommittedChanges)
				const state = "git status --short; git diff --cached -U0 | grep '^[-+]'; git diff -U0 | grep '^[-+]'"
				before := f.sh(state)
				output := f.cli(0, "sandbox-run", "--branch", "x", "--show", ".env", "sh", "-ec", script)
				Equal(f, "the files on the branch", f.filesChangedOn("x"), "a long new")
				Equal(f, "their content", f.sh("git show x:a x:long | xargs; git log -p wt..x | grep -c mine || true"),
					"one run 1 2 3 4 5 6 7 8 run\n0")
				Equal(f, "the user's changes", f.sh(state), before)
				Contains(f, output, "your own uncommitted changes", "a, draft, gone, long, staged", ".env")
				if name == "own commits" {
					Equal(f, "the history", f.sh("git log --format=%s wt..x"), "Sandbox execution: sh\nall of it")
				}
				f.assertRepoIntact()
			})
		})
	}
}

func TestBranchFailsWhereTheChangesCannotBeSeparated(t *testing.T) {
	f := newFixture(t)
	f.sh("echo mine >>a; echo mine >draft; echo also mine >moved")
	output := f.cli(125, "sandbox-run", "--branch", "x",
		"sh", "-c", "sed -i s/mine/mine,run/ a; echo run >>draft; mv moved there; echo run >new")
	Contains(t, output, "a, draft, there", "--include-uncommitted")
	Equal(t, "the files on the branch", f.filesChangedOn("x"), "new")
	Equal(t, "the checkout", f.sh("cat a draft there | xargs"), "one mine,run mine run also mine")
}

// --include-uncommitted commits the user's changes too, except secrets, and can conclude a merge.
func TestIncludeUncommitted(t *testing.T) {
	f := newFixture(t)
	f.sh("echo public >.npmrc; " + makeUncommittedChanges + "; echo token >>.npmrc; echo private >k.pem; git add k.pem")
	Contains(t, f.cli(125, "sandbox-run", "--include-uncommitted", "true"), "--include-uncommitted", "--branch")
	f.runInSandbox("cp .env copied", "--branch", "x", "--include-uncommitted")
	Equal(t, "the files on the branch", f.filesChangedOn("x"), "a draft gone long staged")
	Equal(t, "what is left", f.sh("git status --short | xargs"), "M .npmrc A k.pem ?? .env ?? copied")

	f.sh(`git reset -q --hard; git switch -qc side wt; echo theirs >a; echo theirs >.env.test; git add a .env.test; git commit -qm side
		git switch -q x; git merge -q side || true`)
	Contains(t, f.cli(125, "sandbox-run", "--branch", "x", "true"), "is in progress", "--include-uncommitted")
	f.runInSandbox("echo both >a; git add a", "--branch", "x", "--include-uncommitted")
	Equal(t, "the merge", f.sh("git rev-parse x^2; git show x:a x:.env.test; git status --short -uno"),
		f.sh("git rev-parse side")+"\nboth\ntheirs")
}

func TestBranchLeavesOutTheUsersChangesInBatchesAndKeptSandboxes(t *testing.T) {
	f := newFixture(t)
	f.sh(makeUncommittedChanges)
	f.startBatch("--branch", "b", "--task", "echo run >>a", "echo run >new; git add -A; git commit -qm all").exits(0)
	Equal(t, "the tasks' branches", f.filesChangedOn("b-task-1")+" "+f.filesChangedOn("b-task-2"), "a new")
	f.discardAll()
	before := f.sh("git status --short")
	for _, mode := range []string{"bind", "copy"} {
		f.runInSandbox("echo run >new", "--keep", "--name", mode, "--workspace", mode, "--branch", mode)
		f.cli(0, "sandbox", "kill", mode)
		Equal(t, "a kept sandbox's branch", f.filesChangedOn(mode), "new")
		Equal(t, "the user's changes", f.sh("git switch -q wt; git status --short"), before)
	}
}

// The sandbox cannot run the host's clean filter, so committing a filtered file would store the secret that the filter
// removes.
func TestBranchLeavesOutFilteredFiles(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.sh(`git config filter.redact.clean 'sed s/hunter2/REDACTED/'; echo 'cfg filter=redact' >.gitattributes
			echo password=hunter2 >cfg; git add .; git commit -qm cfg; touch -d yesterday cfg`)
		f.runInSandbox("echo run >new", "--branch", "untouched")
		Equal(f, "with the file untouched", f.filesChangedOn("untouched"), "new")
		for i, script := range []string{
			"echo port=1 >>cfg",
			": >.gitattributes; echo port=2 >>cfg; git commit -qam own",
		} {
			branch := fmt.Sprint("x", i)
			Contains(f, f.cli(125, "sandbox-run", "--branch", branch, "--include-uncommitted", "sh", "-ec", script), "filter", "cfg")
		}
		Equal(f, "the secret in history", f.sh("git log -p --branches | grep -c hunter2 || true; xargs <cfg"),
			"0\npassword=hunter2 port=1 port=2")
	})
}

func TestBranchLeavesOutGitDirectories(t *testing.T) {
	f := newFixture(t)
	output := f.cli(0, "sandbox-run", "--branch", "x", "sh", "-ec",
		`git init -q --bare fresh; cd sub; mkdir objects refs; echo 'ref: refs/heads/x' >HEAD; echo '[core]' >config; echo run >>b`)
	Equal(t, "the files on the branch", f.filesChangedOn("x"), "sub/b")
	Contains(t, output, "repositories", "fresh/HEAD")
}

func TestBranchIsNotCommittedIfTheHostMovesHead(t *testing.T) {
	const makePrivateBranch = "git switch -qc private; echo private >private; git add private; git commit -qm private; git switch -q wt"
	t.Parallel()
	for name, move := range map[string]string{
		"switch":          "git switch -q private",
		"switch and back": "git switch -q private; git switch -q wt",
		"commit":          "git commit -q --allow-empty -m mine",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sh(makePrivateBranch)
			command := f.sandboxCommand("echo run >new; echo ready; cat", "--branch", "x")
			reader, writer := pipe(t)
			command.Stdin = reader
			j := f.start(command)
			j.stdout.WaitFor(t, "ready")
			f.sh(move)
			Must(t, writer.Close())
			Contains(t, j.exits(125).stderr.String(), "HEAD moved")
			Equal(t, "the branch and the work", f.sh("git branch --list x; git status --short"), "?? new")
		})
	}
	t.Run("a copy is not affected", func(t *testing.T) {
		f := newFixture(t)
		f.sh(makePrivateBranch)
		_, resume := f.startPaused("echo run >new", "true", "--branch", "x", "--workspace", "copy")
		f.sh("git switch -q private")
		resume()
		Equal(t, "the files on the branch", f.filesChangedOn("x"), "new")
	})
	for _, mode := range []string{"bind", "copy"} {
		t.Run("with an exec in a "+mode, func(t *testing.T) {
			f := newFixture(t)
			f.sh(makePrivateBranch)
			for _, c := range []struct {
				branch, move, files string
				code                int
			}{
				{"switched", "git switch -q private", "own", 125},
				{"committed", "git commit -q --allow-empty -m mine", "own", 125},
				{"stayed", "true", "own stayed", 0},
			} {
				j := f.startUntilReady(defineCommit+"c own; echo ready; "+waitForGoFile+"echo run >"+c.branch,
					"--branch", c.branch, "--keep", "--name", c.branch, "--workspace", mode)
				f.cli(0, "sandbox", "exec", c.branch, "--", "true")
				f.sh(c.move)
				f.cli(0, "sandbox", "exec", c.branch, "--", "touch", "/tmp/go")
				Equal(t, "stderr says that HEAD moved", strings.Contains(j.exits(c.code).stderr.String(), "HEAD moved"), c.code != 0)
				Equal(t, "the files on the branch", f.filesChangedOn(c.branch), c.files)
				f.cli(0, "sandbox", "kill", c.branch)
				f.sh("git switch -q wt")
			}
		})
	}
}

// plantHooks is a script that installs every hook that a commit or a push could run. Each hook creates marker files.
const plantHooks = `mkdir -p hooks; for hook in pre-commit commit-msg post-commit post-checkout pre-push reference-transaction; do
	printf '#!/bin/sh\ntouch marker ../marker\n' >hooks/$hook; chmod +x hooks/$hook; done; git config core.hooksPath hooks; `

// --branch auto names the branch after the prompt, and commits the agent's work without the user's changes, secrets or
// nested repositories. No hook may run.
func TestBranchCommitsTheResult(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.useMockModel(ScriptedModel(BashStep("echo 1 >first; git add first; git add -f .env; git commit -qm first; "+
			"git init -q nested; echo 2 >second; echo k >new.key; rm a; "+plantHooks), ModelStep{Text: "done"}))
		f.sh("echo SECRET >.env; echo mine >dirty")
		before := f.sh("git rev-parse wt")
		j := f.startPrompt("Fix the  \"login\" bug!\n$(reboot)", "--branch", "auto", "--json").exits(0)
		d := j.runResult()
		if !regexp.MustCompile(`^sandbox/fix-the-login-bug-reboot-\d{4}(-\d\d){4}$`).MatchString(d.Branch) {
			f.Errorf("the branch is %q", d.Branch)
		}
		Equal(f, "the branches", f.sh("git branch --show-current; git rev-parse wt"), d.Branch+"\n"+before)
		Equal(f, "the history", f.sh("git log --format=%s wt.."), "Sandbox execution: Fix the \"login\" bug! $(reboot)\nfirst")
		Equal(f, "the tree",
			f.sh("git ls-tree --name-only HEAD | xargs; git status --short --untracked-files=no; cat .env; find .. -name marker"),
			"first hooks second sub\nSECRET")
		Contains(f, j.stderr.String(), "uncommitted changes", "dirty", "secrets", "new.key", "repositories): nested/")
		f.assertRepoIntact()
	})
}

// This test covers --branch with no changes, a failed command, an existing branch, --no-apply, and the cases that are
// refused.
func TestBranchWithACommand(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		state := func() string { return f.sh("git branch --show-current; git log -1 --format=%s; git status --short") }
		Contains(f, f.cli(0, "sandbox-run", "--branch", "idle", "true"), "nothing to commit")
		f.cli(3, "sandbox-run", "--branch", "idle", "sh", "-c", "echo x >half; exit 3")
		Equal(f, "with nothing to commit", state()+f.sh("git branch --list idle"), "wt\nsecond\n?? half")

		f.runInSandbox("git switch -qc own; echo 1 >one; git add one; git commit -qm own; echo 0 >rest", "--branch", "topic")
		Equal(f, "after a switch inside", state()+f.sh("git log -1 --format=%s HEAD~"), "topic\nSandbox execution: sh\n?? half"+"own")
		f.sh("rm half; git switch -q wt")
		f.runInSandbox("cat one; echo 2 >two", "--branch", "topic")
		Equal(f, "on a branch that exists", f.sh("git branch --show-current; git rev-list --count wt..; git status --short"), "topic\n3")

		output := f.cli(0, "sandbox-run", "--workspace", "copy", "--no-apply", "--branch", "later", "touch", "three")
		id := regexp.MustCompile(`sandbox apply (\w+)`).FindStringSubmatch(output)[1]
		Equal(f, "before it is applied", f.sh("git branch --list later"), "")
		f.cli(0, "sandbox", "apply", id)
		Equal(f, "once it is applied", state(), "later\nSandbox execution: touch")

		Contains(f, f.cli(125, "sandbox-run", "--branch", "wt2", "true"), "wt2 is checked out in")
		Contains(f, f.cli(125, "sandbox-run", "--branch", "topic/sub", "true"), "conflicts with the existing branch")
		Contains(f, f.cli(125, "sandbox-run", "--branch", "x", "--image", f.buildImage("RUN rm /usr/bin/git"), "true"), "does not have git")
		f.assertRepoIntact()
	})
}

func TestBranchNeitherCommitsNorOverwritesIgnoredFiles(t *testing.T) {
	f := newFixture(t)
	f.sh(`git switch -qc old; echo theirs >notes; git add notes; git commit -qm notes; git switch -q wt
		printf 'notes\nout/\n*.o\n' >.gitignore; git add .gitignore; git commit -qm ignore
		mkdir -p out gen/deep; touch out/f gen/deep/x.o; echo mine >notes; echo SECRET >.env`)
	Contains(t, f.cli(125, "sandbox-run", "--branch", "old", "true"), "would be overwritten")
	Equal(t, "the ignored file", f.sh("cat notes"), "mine")
	f.runInSandbox("test -s .env; : >.gitignore; touch gen/x.c", "--branch", "new", "--show", ".env")
	Equal(t, "the commit", f.sh("git show --format= --name-only | xargs"), ".gitignore gen/x.c")

	f.sh("git clean -qfd; git update-ref refs/remotes/origin/feat old; git remote add origin ../main")
	f.runInSandbox("grep theirs notes; echo ours >notes", "--branch", "feat")
	Equal(t, "a branch that only origin had", f.sh("git rev-parse HEAD~; git config branch.feat.remote"),
		f.sh("git rev-parse old")+"\norigin")

	output := f.cli(125, "sandbox-run", "--branch", "feat",
		"sh", "-c", "git switch -q old; echo other >notes; git commit -qam other; git switch -q feat; git merge old; true")
	Contains(t, output, "unresolved conflicts")
	f.sh("git merge --abort")

	j, resume := f.startPaused("true", "touch one", "--branch", "first")
	Contains(t, f.cli(125, "sandbox-run", "--branch", "second", "true"), "another run with --branch")
	resume()
	j.exits(0)
	Contains(t, f.cli(125, "sandbox-run", "--branch=", "true"), "--branch is empty")
}
