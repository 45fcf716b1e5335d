package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// quickExecAwaitNoGit runs commands in the kept sandbox until one starts no git on the host.
func (f *fixture) quickExecAwaitNoGit() {
	Eventually(f, "an exec without git", func() bool {
		return f.sh(`rm -f ~/git-calls; parallel-cc sandbox exec box -- true; cat ~/git-calls 2>/dev/null || true`) == ""
	})
}

func TestExecNeedsNoEngineExecAndNoGitUntilSomethingChanges(t *testing.T) {
	f := newFixture(t)
	var engineExecs atomic.Int32
	f.setenv("DOCKER_HOST=" + FaultyProxy(t, f.host, func(request string) Fault {
		if strings.HasSuffix(request, "/exec") {
			engineExecs.Add(1)
		}
		return FaultNone
	}))
	f.sh(`git init -q ../module; git -C ../module commit -q --allow-empty -m first
		git -c protocol.file.allow=always submodule add -q "$PWD/../module"; git commit -qm module
		mkdir ~/wrapper
		printf '#!/bin/sh\necho "$*" >>~/git-calls\nexec %s "$@"\n' "$(command -v git)" >~/wrapper/git
		chmod +x ~/wrapper/git`)
	f.setenv("PATH=" + f.home + "/wrapper:" + f.sh(`echo "$PATH"`))
	f.createKept()
	engineExecs.Store(0) // A slow start uses one.

	const describe = `git for-each-ref refs/heads refs/tags; git ls-files -s; git stash list; git -C module rev-parse HEAD`
	for _, change := range []string{
		"git commit -q --allow-empty -m new",
		"git tag -f v1; git pack-refs --all",
		"echo $$ >staged; git add staged",
		"git stash -q; echo $$ >staged; git add staged",
		"git -C module commit -q --allow-empty -m new",
	} {
		f.quickExecAwaitNoGit()
		before := f.sh(describe)
		f.sh(change)
		Equal(t, "after the host ran "+change, f.exec(describe), f.sh(describe))
		Equal(t, "no effect of "+change, f.sh(describe) == before, false)

		f.quickExecAwaitNoGit()
		inSandbox := f.exec(strings.ReplaceAll(change, "v1", "v2") + "; " + describe)
		Equal(t, "after the sandbox ran "+change, f.sh(describe), inSandbox)
	}

	f.quickExecAwaitNoGit()
	f.sh("git config core.hooksPath hooks")
	Contains(t, f.cli(0, "sandbox", "exec", "box", "-c", "mkdir hooks; echo true >hooks/pre-commit"), "from-sandbox")
	Equal(t, "the engine's execs", engineExecs.Load(), 0)
	f.killAndCheck()
}

func TestTheReviewOfAnExecKnowsTrackedFilesWithoutASync(t *testing.T) {
	for _, flags := range [][]string{{"--workspace", "bind"}, {"--no-apply"}} {
		t.Run(flags[0], func(t *testing.T) {
			f := newFixture(t)
			api := StartServer(f, http.NotFound)
			f.setenv("ANTHROPIC_BASE_URL="+api.URL, "ANTHROPIC_API_KEY="+dummyKey)
			f.sh("echo '*.log' >.gitignore; touch tracked.log; git add -f .gitignore tracked.log; git commit -qm log")
			f.createKept(flags...)
			for range 3 { // After these, a sync of the bind mount runs no git.
				f.exec("sleep 0.1")
			}
			result := f.startExec("echo x | tee tracked.log >other.log", "--agent", "claude", "--json").exits(0).runResult()
			Equal(t, "the changed files", fmt.Sprint(result.Agent.ChangedFiles), "[tracked.log]")
		})
	}
}
