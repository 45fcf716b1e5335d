package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// forkHub is a GitHub whose token may only read team/app. The token may push to the fork me/copy, and to me/unrelated.
type forkHub struct {
	*Server
	// rateLimited is the number of new pull requests that are still to be refused.
	rateLimited atomic.Int32
}

// startForkHub starts a forkHub, and makes team/app the origin of the fixture's repository.
func (f *fixture) startForkHub() *forkHub {
	f.sh(`cd ..; for name in team/app me/copy me/unrelated; do
		git clone -q --bare --single-branch main site/$name.git; git -C site/$name.git config http.receivepack true
	done`)
	hub := &forkHub{}
	site := f.siteHandler()
	var caFile string
	hub.Server, caFile = StartTLS(f, func(w http.ResponseWriter, r *http.Request) {
		if path, isAPI := strings.CutPrefix(r.URL.Path, "/api/v3/repos/"); isAPI {
			hub.serveAPI(w, r, path)
			return
		}
		site(w, r)
	})
	f.setenv("GITHUB_TOKEN="+gitHubToken, "GITHUB_API_URL="+hub.URL+"/api/v3", "GIT_SSL_CAINFO="+caFile)
	f.sh(`git remote add origin "$1/team/app.git"`, hub.URL)
	return hub
}

func (h *forkHub) serveAPI(w http.ResponseWriter, r *http.Request, path string) {
	const details = `{"full_name":%q,"source":{"full_name":%q},"default_branch":"main","permissions":{"pull":true,"push":%t}}`
	var pull struct{ Head string }
	_ = json.NewDecoder(r.Body).Decode(&pull)
	switch {
	case r.Method == http.MethodPost && h.rateLimited.Add(-1) >= 0:
		w.Header().Set("Retry-After", "2")
		http.Error(w, `{"message":"You have exceeded a secondary rate limit"}`, http.StatusForbidden)
	case path == "team/app", path == "me/unrelated":
		fmt.Fprintf(w, details, path, "", path != "team/app")
	case path == "me/copy":
		fmt.Fprintf(w, details, path, "team/app", true)
	case path == "team/app/pulls" && (strings.HasPrefix(pull.Head, "me:good") || strings.HasPrefix(pull.Head, "aliased")):
		w.WriteHeader(http.StatusCreated)
		_, _ = io.WriteString(w, `{"html_url":"https://hub.test/pull/7"}`)
	default:
		http.Error(w, `{"message":"Validation Failed","errors":[{"field":"head","code":"invalid"}]}`, http.StatusUnprocessableEntity)
	}
}

func TestGitLiveOpensAPullRequestFromAFork(t *testing.T) {
	f := newFixture(t)
	hub := f.startForkHub()
	runGitLive := func(code int, branch string) runResult {
		t.Helper()
		return f.start(f.sandboxCommand("touch "+branch, "--git-live", "--branch", branch, "--json")).exits(code).runResult()
	}
	Contains(t, runGitLive(125, "denied").Error, "no permission to push to team/app")
	f.sh(`git remote set-url --push origin "$1/me/copy.git"`, hub.URL)
	Equal(t, "the pull request", runGitLive(0, "good").GitLive.PRURL, "https://hub.test/pull/7")
	Contains(t, runGitLive(125, "refused").Hint, "`gh pr create --base main --head 'me:refused'`")

	hub.rateLimited.Store(1)
	output := f.startBatch("--git-live", "--branch", "good", "--task", "touch one", "touch two").exits(0).stderr.String()
	Equal(t, "rate limits that were left to hit", hub.rateLimited.Load() < 0, true)
	Contains(t, output, "rate limit")
	Equal(t, "the branches", f.sh("cd ../site/team/app.git; "+listBranches+"; cd ../../me/copy.git; "+listBranches),
		"main\ngood good-task-1 good-task-2 main refused")
	f.discardAll()
}

func TestGitLiveRefusesARemoteThatCannotHaveAPullRequest(t *testing.T) {
	f := newFixture(t)
	hub := f.startForkHub()
	// The other host is also on loopback, under another name.
	elsewhere := strings.Replace(hub.URL, "127.0.0.1", "localhost", 1) + "/team/app.git"
	refusal := func() string {
		t.Helper()
		return f.start(f.sandboxCommand("touch ran", "--git-live")).exits(125).stderr.String()
	}
	f.sh(`git remote set-url origin "$1"`, elsewhere)
	Contains(t, refusal(), "origin's URL "+elsewhere+" is not on 127.0.0.1", "GITHUB_API_URL")
	f.sh(`git remote set-url origin "$1/team/app.git"; git remote set-url --push origin "$2"`, hub.URL, elsewhere)
	Contains(t, refusal(), "origin's push URL "+elsewhere+" is not on 127.0.0.1")
	Equal(t, "requests", len(hub.Requests()), 0)
	f.sh(`git remote set-url --push origin "$1/me/unrelated.git"`, hub.URL)
	Contains(t, refusal(), "me/unrelated, which is not a fork of team/app")
	Equal(t, "the checkout", f.sh("git status -sb"), "## wt")
}

// The token may not push to team/app, and need not, because these pushes use the user's SSH key.
func TestGitLivePushesThroughAnSSHAlias(t *testing.T) {
	f := newFixture(t)
	hub := f.startForkHub()
	// This stand-in for ssh runs git's command in the site's directory, and contacts no host.
	Write(t, f.root+"/ssh", `cd "$(dirname "$0")/site" && eval "$2"`)
	f.setenv("GIT_SSH_COMMAND=sh "+f.root+"/ssh", "GIT_SSH_VARIANT=simple")
	const alias = "git@alias.test:"
	runGitLive := func(code int, branch string) runResult {
		t.Helper()
		return f.start(f.sandboxCommand("touch "+branch, "--git-live", "--branch", branch, "--json")).exits(code).runResult()
	}
	f.sh(`git remote set-url --push origin "$1"`, alias+"me/copy.git")
	Contains(t, runGitLive(125, "unknown").Hint, "if its host is an SSH alias")
	f.sh(`git remote set-url --push origin "$1"`, alias+"team/app.git")
	runGitLive(0, "aliased")
	f.sh(`git config --unset remote.origin.pushurl; git config "url.$1.pushInsteadOf" "$2/"`, alias, hub.URL)
	runGitLive(0, "aliased-by-rule")
	Equal(t, "the branches", f.sh("cd ../site/team/app.git; "+listBranches), "aliased aliased-by-rule main")
}
