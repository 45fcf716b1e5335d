package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"strings"
	"sync/atomic"

	. "parallel-cc/internal/test/testrig"
)

// portOf returns the port of a HOST:PORT address.
func portOf(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// siteHandler serves the directory site under the fixture's root. Paths within a *.git directory go to git's HTTP
// server.
func (f *fixture) siteHandler() http.HandlerFunc {
	git := &cgi.Handler{
		Path: f.sh("git --exec-path") + "/git-http-backend",
		Env:  []string{"GIT_PROJECT_ROOT=" + f.root + "/site", "GIT_HTTP_EXPORT_ALL=1"},
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, ".git/") {
			git.ServeHTTP(w, r)
		} else {
			http.FileServer(http.Dir(f.root+"/site")).ServeHTTP(w, r)
		}
	}
}

// registryPassword is the password of the user dev at the registry of serveRegistry.
const registryPassword = "dummy-password"

// serveRegistry starts a real image registry at 127.0.0.1:5000 in the engine's network namespace.
func (f *fixture) serveRegistry(engine *Engine) {
	// The hash is the bcrypt of registryPassword.
	Write(f, f.root+"/htpasswd", "dev:$2b$04$OuclbidLx51R24pJXcLwp..BcXcYaw4Z4Od3JgC15Af0b2ib7B4l2\n")
	Write(f, f.root+"/registry.yml", fmt.Sprintf(
		"version: 0.1\nhttp: {addr: '127.0.0.1:5000'}\nstorage: {filesystem: {rootdirectory: %s/registry}}\n"+
			"auth: {htpasswd: {realm: test, path: %[1]s/htpasswd}}\n", f.root))
	engine.Serve(f, 5000, "docker-registry", "serve", f.root+"/registry.yml")
}

// pushTarget is a remote named origin with a pull request API. It checks no credentials.
type pushTarget struct {
	*fixture
	// pulls counts the pull requests that were created.
	pulls atomic.Int32
	// beforePush, if set, is called when a push first contacts the origin.
	beforePush atomic.Pointer[func(*http.Request)]
}

// startPushTarget starts a pushTarget, and makes it the origin of the fixture's repository.
func (f *fixture) startPushTarget() *pushTarget {
	target := &pushTarget{fixture: f}
	f.sh("cd ..; git clone -q --bare main site/team/app.git; git -C site/team/app.git config http.receivepack true")
	site := f.siteHandler()
	server, caFile := StartTLS(f.T, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasPrefix(r.URL.Path, "/api/"):
			if before := target.beforePush.Load(); before != nil && strings.Contains(r.URL.RawQuery, "git-receive-pack") {
				(*before)(r)
			}
			site(w, r)
		case r.Method == http.MethodPost:
			target.pulls.Add(1)
			w.WriteHeader(http.StatusCreated)
			_, _ = io.WriteString(w, `{"html_url":"https://hub.test/pull/7"}`)
		default:
			_, _ = io.WriteString(w, `{"default_branch":"main","name":"main","permissions":{"push":true}}`)
		}
	})
	f.setenv("GITHUB_TOKEN=ghp_dummy0123456789", "GITHUB_API_URL="+server.URL+"/api/v3/", "GIT_SSL_CAINFO="+caFile)
	f.sh(`git remote add origin "$1/team/app.git"`, server.URL)
	return target
}

// assertNothingPushed checks that the origin has no new branch and no pull request.
func (p *pushTarget) assertNothingPushed() {
	p.Helper()
	Equal(p, "the origin's branches",
		p.sh("git -C ../site/team/app.git for-each-ref --format='%(refname:short)' refs/heads | xargs"), "main wt wt2")
	Equal(p, "pull requests", p.pulls.Load(), 0)
}

// assertNothingDelivered checks that nothing was pushed, and that parallel-cc made no commit on the host either.
func (p *pushTarget) assertNothingDelivered() {
	p.Helper()
	p.assertNothingPushed()
	Equal(p, "commits by parallel-cc", p.sh("git log --all --format=%s --grep='Sandbox execution'"), "")
}
