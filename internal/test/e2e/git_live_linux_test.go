package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// gitHubToken is the only token that mockGitHub accepts.
const gitHubToken = "ghp_dummy0123456789"

// mockGitHub serves GitHub's API and git protocol for the repository team/app, whose default branch is master.
type mockGitHub struct {
	*Server
	// readOnly takes away the token's permission to push, as the API reports it.
	readOnly atomic.Bool
	// refusesPushes makes git pushes fail.
	refusesPushes atomic.Bool
	// refusesPulls makes the creation of a pull request fail.
	refusesPulls atomic.Bool
}

// startMockGitHub starts a mockGitHub, and makes it the origin of the fixture's repository.
func (f *fixture) startMockGitHub() *mockGitHub {
	f.Helper()
	f.sh(`cd ..; git clone -q --bare --single-branch main site/team/app.git; cd site/team/app.git
		git config http.receivepack true; git branch -m main master; git branch develop master`)
	hub := &mockGitHub{}
	site := f.siteHandler()
	var caFile string
	hub.Server, caFile = StartTLS(f, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/api/v3/") {
			hub.serveAPI(w, r)
			return
		}
		authorized := r.Header.Get("Authorization") == "Basic "+base64.StdEncoding.EncodeToString([]byte("x-access-token:"+gitHubToken))
		if !authorized || (hub.refusesPushes.Load() && strings.Contains(r.URL.String(), "receive-pack")) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		site(w, r)
	})
	f.setenv("GITHUB_TOKEN="+gitHubToken, "GITHUB_API_URL="+hub.URL+"/api/v3/", "GIT_SSL_CAINFO="+caFile)
	f.sh(`git remote add origin "$1/team/app.git"`, hub.URL)
	return hub
}

func (h *mockGitHub) serveAPI(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Authorization") != "Bearer "+gitHubToken:
		http.Error(w, `{"message":"Bad credentials"}`, http.StatusUnauthorized)
	case r.URL.Path == "/api/v3/repos/team/app":
		fmt.Fprintf(w, `{"default_branch":"master","permissions":{"pull":true,"push":%t}}`, !h.readOnly.Load())
	case r.URL.Path != "/api/v3/repos/team/app/pulls":
		http.Error(w, `{"message":"Not Found"}`, http.StatusNotFound)
	case r.Method == http.MethodGet && r.URL.Query().Get("head") == "team:feature":
		_, _ = io.WriteString(w, `[{"html_url":"https://hub.test/pull/7"}]`)
	case h.refusesPulls.Load():
		http.Error(w, `{"message":"Validation Failed","errors":[{"field":"base","code":"invalid"}]}`, http.StatusUnprocessableEntity)
	default:
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, `{"html_url":"https://hub.test/pull/7"}`)
	}
}

// shOnOrigin runs a script on the host in the mockGitHub's bare repository.
func (f *fixture) shOnOrigin(script string) string {
	f.Helper()
	return f.sh("cd ../site/team/app.git; " + script)
}

// listBranches is a script that lists the local branches on one line.
const listBranches = "git for-each-ref --format='%(refname:short)' refs/heads | xargs"

func TestGitLiveChecksItsTargetFirst(t *testing.T) {
	f := newFixture(t)
	hub := f.startMockGitHub()
	assertRefused := func(reason string, flags ...string) {
		t.Helper()
		Contains(t, f.start(f.sandboxCommand("touch ran", append(flags, "--git-live")...)).exits(125).stderr.String(), reason)
	}
	for _, name := range []string{"master", "Master", "refs/heads/master", "heads/master", "origin/master"} {
		assertRefused("directly to master", "--branch", name)
	}
	assertRefused("directly to master", "--branch", "master", "--target-branch", "develop")
	assertRefused("directly to develop", "--branch", "Develop", "--target-branch", "develop")
	assertRefused("no branch absent", "--target-branch", "absent")
	f.shOnOrigin("git symbolic-ref refs/heads/alias refs/heads/master")
	assertRefused("directly to master", "--branch", "alias")
	f.sh("git clone -q --bare ../main ../mirror.git; git -C ../mirror.git branch -m main trunk; " +
		"git remote set-url --add --push origin $(git remote get-url origin); git remote set-url --add --push origin $PWD/../mirror.git")
	assertRefused("directly to trunk", "--branch", "trunk")
	f.sh("git config --unset-all remote.origin.pushurl")
	hub.readOnly.Store(true)
	assertRefused("no permission to push")
	f.setenv("GITHUB_TOKEN=ghp_expired")
	assertRefused("Bad credentials")
	Contains(t, f.startBatch("--git-live", "--task", "true").exits(1).stderr.String(), "Bad credentials")
	Equal(t, "the checkout", f.sh("git status -sb"), "## wt")
	f.assertNoLeftovers()
}

func TestGitLiveTargetsTheDefaultBranch(t *testing.T) {
	f := newFixture(t)
	hub := f.startMockGitHub()
	before := f.shOnOrigin("git rev-parse master")
	f.sh("git config remote.origin.push 'refs/heads/x:refs/heads/master'; " +
		"git config remote.origin.mirror true; git config push.default upstream")
	d := f.start(f.sandboxCommand("touch new", "--git-live", "--branch", "x", "--json")).exits(0).runResult()
	Equal(t, "the target", d.GitLive.TargetBranch, "master")
	Equal(t, "the upstream", f.sh("git config branch.x.merge"), "refs/heads/x")

	earlier := len(hub.Requests())
	f.startBatch("--git-live", "--branch", "b", "--task", "touch one", "touch two").exits(0)
	lookups := 0
	for _, request := range hub.Requests()[earlier:] {
		if request.URI == "/api/v3/repos/team/app" {
			lookups++
		}
	}
	Equal(t, "a batch's look-ups", lookups, 1)
	Equal(t, "the pull request's base", strings.Contains(hub.Requests()[len(hub.Requests())-1].Body, `"base":"master"`), true)
	Equal(t, "the remote", f.shOnOrigin(listBranches+"; git rev-parse master"), "b-task-1 b-task-2 develop master x\n"+before)
	f.discardAll()
}

func TestGitLivePushesOnlyWhatTheRunMade(t *testing.T) {
	f := newFixture(t)
	f.startMockGitHub()
	runGitLive := func(code int, branch, script string, flags ...string) string {
		t.Helper()
		return f.start(f.sandboxCommand("set -e; "+script, append(flags, "--git-live", "--branch", branch)...)).exits(code).stderr.String()
	}
	f.sh(`git config filter.redact.clean 'sed s/mine/REDACTED/'; echo 'cfg filter=redact' >.gitattributes; echo mine >cfg
		git add .; git commit -qm cfg; git branch existing; echo mine >draft; echo mine in env >.env; echo mine in key >k.pem`)
	runGitLive(0, "swept", "echo run >new; cp .env backup; git add -A; git commit -qm all; git rm -q --cached k.pem; git commit -qm tidy")
	Equal(t, "what was pushed", f.shOnOrigin("git log -p swept | grep -c mine || true; git ls-tree --name-only swept | xargs"),
		"0\n.gitattributes a cfg new sub")

	f.sh("rm backup; git switch -q wt")
	Contains(t, runGitLive(0, "existing", "true"), "nothing was pushed")
	// Commits that appear to be on the remote already are not rewritten in the sandbox, so only the check on the host
	// can stop this push.
	output := runGitLive(125, "disguised",
		"cp .env backup; git add backup; git commit -qm copy; git update-ref refs/remotes/origin/seen HEAD; rm backup")
	Contains(t, output, "backup", "not pushed")
	f.sh("git switch -q wt")
	Contains(t, runGitLive(125, "filtered", "echo port=1 >>cfg; echo run >new"), "filter")

	command := f.sandboxCommand("echo run >raced; echo ready; cat", "--git-live", "--branch", "raced", "--workspace", "copy")
	reader, writer := pipe(t)
	command.Stdin = reader
	j := f.start(command)
	j.stdout.WaitFor(t, "ready")
	f.sh("git branch raced")
	Must(t, writer.Close())
	Contains(t, j.exits(125).stderr.String(), "raced changed on the host during the run", "not pushed")
	Equal(t, "the remote", f.shOnOrigin(listBranches), "develop master swept")
}

func TestTrackedFilesWithSecretNamesArePushed(t *testing.T) {
	f := newFixture(t)
	f.startMockGitHub()
	f.sh(`mkdir app; echo A=1 >app/defaults.env; echo cert >app/test.pem; git add app; git commit -qm app
		git switch -qc upstream; echo B=1 >test.env; git add test.env; git commit -qm upstream
		git update-ref refs/remotes/origin/master HEAD; git switch -q wt`)
	f.runInSandbox("git merge -q --no-ff --no-edit origin/master; mkdir web; git mv app/test.pem web; "+
		"git commit -qm move; mv app/defaults.env web; echo C=1 >web/new.env",
		"--git-live", "--branch", "x")
	Equal(t, "the files that were pushed", f.shOnOrigin("git ls-tree -r --name-only x | xargs"),
		"a sub/b test.env web/defaults.env web/test.pem")
}

// --git-live pushes the branch and opens a pull request. If either step fails, the commit is kept, and the error says
// how to finish by hand.
func TestGitLive(t *testing.T) {
	f := newFixture(t)
	hub := f.startMockGitHub()
	f.useMockModel(ScriptedModel(BashStep("env >seen"), ModelStep{Text: "done"}))
	f.sh("git remote rename origin other")
	Contains(t, f.startPrompt("work", "--git-live").exits(1).stderr.String(), "no remote named origin")
	// The host's hooks are in the checkout, as if an earlier sandbox had written them. The push must not run them.
	f.sh("git remote rename other origin; " + plantHooks)
	remoteCommit := func(branch string) string {
		return f.sh("git -C ../site/team/app.git rev-parse --verify -q " + branch + " || true")
	}

	const prompt = "Ping @everyone\n```\nFixes #1"
	d := f.startPrompt(prompt, "--git-live", "--branch", "feature", "--target-branch", "develop", "--json").exits(0).runResult()
	Equal(t, "the report", fmt.Sprint(d.GitLive), "{feature https://hub.test/pull/7 develop}")
	Equal(t, "the push", remoteCommit("feature"), f.sh("git rev-parse HEAD"))
	requests := hub.Requests()
	var opened struct{ Title, Head, Base, Body string }
	Must(t, json.Unmarshal([]byte(requests[len(requests)-1].Body), &opened))
	Equal(t, "the pull request", opened.Head+" "+opened.Base, "feature develop")
	Contains(t, opened.Body, "``````text\n"+prompt+"\n``````\n")
	Equal(t, "markers, and the token", f.sh("find .. -name marker; grep -rl ghp_dummy .. || true"), "")

	runGitLive := func(code int, branch string) runResult {
		return f.start(f.sandboxCommand("date +%N >>log; cat /proc/uptime >>log",
			"--git-live", "--branch", branch, "--json")).exits(code).runResult()
	}
	hub.refusesPulls.Store(true)
	Equal(t, "a pull request that is already open", runGitLive(0, "feature").GitLive.PRURL, "https://hub.test/pull/7")
	d = runGitLive(125, "second")
	Contains(t, d.Error+d.Hint, "second was pushed", "Validation Failed; base is invalid", "gh pr create --base master --head second")
	hub.refusesPushes.Store(true)
	d = runGitLive(125, "third")
	Contains(t, d.Error+d.Hint, "committed to third, but the branch was not pushed", "git push -u origin third")
	Equal(t, "the commit", f.sh("git log -1 --format=%s third")+remoteCommit("third"), "Sandbox execution: sh")
	f.assertNoLeftovers()
}
