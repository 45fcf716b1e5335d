package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// plantHooks has every hook that a commit or a push could run leave a marker.
const plantHooks = `mkdir -p hooks; for hook in pre-commit commit-msg post-commit post-checkout pre-push reference-transaction; do
	printf '#!/bin/sh\ntouch marker ../marker\n' >hooks/$hook; chmod +x hooks/$hook; done; git config core.hooksPath hooks; `

func TestBranchCommitsTheResult(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.useMockModel(Script(Bash("echo 1 >first; git add first; git add -f .env; git commit -qm first; git init -q nested; echo 2 >second; echo k >new.key; rm a; "+plantHooks), Step{Text: "done"}))
		f.sh("echo SECRET >.env; echo mine >dirty")
		before := f.sh("git rev-parse wt")
		j := f.startPrompt("Fix the  \"login\" bug!\n$(reboot)", "--branch", "auto", "--json").exits(0)
		d := j.runResult()
		if !regexp.MustCompile(`^sandbox/fix-the-login-bug-reboot-\d{4}(-\d\d){4}$`).MatchString(d.Branch) {
			f.Errorf("the branch is %q", d.Branch)
		}
		Equal(f, "the branches", f.sh("git branch --show-current; git rev-parse wt"), d.Branch+"\n"+before)
		Equal(f, "the history", f.sh("git log --format=%s wt.."), "Sandbox execution: Fix the \"login\" bug! $(reboot)\nfirst")
		Equal(f, "the tree", f.sh("git ls-tree --name-only HEAD | xargs; git status --short --untracked-files=no; cat .env; find .. -name marker"), "first hooks second sub\nSECRET")
		Contains(f, j.stderr.String(), "uncommitted changes", "dirty", "secrets", "new.key", "repositories: nested/")
		f.assertRepoIntact()
	})
}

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

		id := regexp.MustCompile(`sandbox apply (\w+)`).FindStringSubmatch(f.cli(0, "sandbox-run", "--workspace", "copy", "--no-apply", "--branch", "later", "touch", "three"))[1]
		Equal(f, "before it is applied", f.sh("git branch --list later"), "")
		f.cli(0, "sandbox", "apply", id)
		Equal(f, "once it is applied", state(), "later\nSandbox execution: touch")

		Contains(f, f.cli(125, "sandbox-run", "--branch", "wt2", "true"), "wt2 is checked out in")
		Contains(f, f.cli(125, "sandbox-run", "--branch", "topic/sub", "true"), "cannot have both")
		Contains(f, f.cli(125, "sandbox-run", "--branch", "x", "--image", f.buildImage("RUN rm /usr/bin/git"), "true"), "has no git")
		f.assertRepoIntact()
	})
}

func TestABranchTakesNothingPrivateAndOverwritesNothing(t *testing.T) {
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
	Equal(t, "a branch that only origin had", f.sh("git rev-parse HEAD~; git config branch.feat.remote"), f.sh("git rev-parse old")+"\norigin")

	said := f.cli(125, "sandbox-run", "--branch", "feat", "sh", "-c", "git switch -q old; echo other >notes; git commit -qam other; git switch -q feat; git merge old; true")
	Contains(t, said, "conflicts that are not resolved")
	f.sh("git merge --abort")

	j, resume := f.startPaused("true", "touch one", "--branch", "first")
	Contains(t, f.cli(125, "sandbox-run", "--branch", "second", "true"), "another run is going to commit")
	resume()
	j.exits(0)
	Contains(t, f.cli(125, "sandbox-run", "--branch=", "true"), "--branch is empty")
}

func TestGitLive(t *testing.T) {
	f := newFixture(t)
	hub := f.startMockGitHub()
	f.useMockModel(Script(Bash("env >seen"), Step{Text: "done"}))
	f.sh("git remote rename origin other")
	Contains(t, f.startPrompt("work", "--git-live").exits(1).stderr.String(), "no remote named origin")
	// The host's own hooks come from the tree, where an earlier sandbox has written them.
	f.sh("git remote rename other origin; " + plantHooks)
	remote := func(branch string) string {
		return f.sh("git -C ../site/team/app.git rev-parse --verify -q " + branch + " || true")
	}

	const prompt = "Ping @everyone\n```\nFixes #1"
	d := f.startPrompt(prompt, "--git-live", "--branch", "feature", "--target-branch", "develop", "--json").exits(0).runResult()
	Equal(t, "the report", fmt.Sprint(d.GitLive), "{feature https://hub.test/pull/7 develop}")
	Equal(t, "the push", remote("feature"), f.sh("git rev-parse HEAD"))
	requests := hub.Requests()
	var opened struct{ Title, Head, Base, Body string }
	Must(t, json.Unmarshal([]byte(requests[len(requests)-1].Body), &opened))
	Equal(t, "the pull request", opened.Head+" "+opened.Base, "feature develop")
	Contains(t, opened.Body, "``````text\n"+prompt+"\n``````\n")
	Equal(t, "markers, and the token", f.sh("find .. -name marker; grep -rl ghp_dummy .. || true"), "")

	live := func(code int, branch string) runResult {
		return f.start(f.sandboxCommand("date +%N >>log; cat /proc/uptime >>log", "--git-live", "--branch", branch, "--json")).exits(code).runResult()
	}
	hub.refusesPulls.Store(true)
	Equal(t, "one that is open already", live(0, "feature").GitLive.PRURL, "https://hub.test/pull/7")
	d = live(125, "second")
	Contains(t, d.Error+d.Hint, "second is pushed", "Validation Failed; base is invalid", "gh pr create --base master --head second")
	hub.refusesPushes.Store(true)
	d = live(125, "third")
	Contains(t, d.Error+d.Hint, "committed to third, but was not pushed", "git push -u origin third")
	Equal(t, "the commit", f.sh("git log -1 --format=%s third")+remote("third"), "Sandbox execution: sh")
	f.assertNoLeftovers()
}
