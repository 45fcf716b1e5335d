package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
)

// The real Claude Code edits and commits. The API key must reach the mock API and appear nowhere else, and the agent's
// terminal control sequences must be escaped.
func TestClaudeCodeCommitsWithoutSeeingTheKey(t *testing.T) {
	forEachUser(t, func(f *fixture) {
		const prompt = "  Say \"$(id)\" and `id` \\n\r\n\tit's é日本\n\n"
		handler, waiting, release := holdAfterFirstRequest(f.T, ScriptedModel(
			BashStep(`ip -o address | grep -vc ' lo '; env; cat /proc/*/environ /proc/*/cmdline; `+
				`grep -rh sk-ant-dummy ~ /workspace /etc /tmp/*.* | head -c 999; printf '\033]0;title\007'`),
			ModelStep{Tool: "Read", Input: `{"file_path":"/workspace/a"}`},
			ModelStep{Tool: "Edit", Input: `{"file_path":"/workspace/a","old_string":"one","new_string":"edited"}`},
			BashStep(`git commit -qam 'Edit a'; echo 'echo hi' >.envrc; wget -qO- http://blocked.test/`),
			ModelStep{Text: "All done.\x1b[2J"},
		))
		api := f.useMockModel(handler)
		j := f.startPrompt(prompt, "--verbose")
		j.waitFor(waiting)
		// The output is streamed, so this line appears while the agent is still working.
		j.stdout.WaitFor(f, "> Bash: ip -o address")
		exposed := f.docker("inspect", f.containers()[0]) +
			f.sh("cat /proc/$1/cmdline; grep -rh sk-ant ~/.parallel-cc/sessions || true", fmt.Sprint(j.Process.Pid))
		Contains(f, exposed, `"NetworkDisabled": true`)
		release()
		j.exits(0)

		Equal(f, "the commit", f.sh("git log -1 --format='%s %an'; git show HEAD:a; git branch --show-current; stat -c %u a"),
			fmt.Sprint("Edit a Host User\nedited\nwt\n", f.uid()))
		requests := api.Requests()
		Equal(f, "requests", len(requests), 5)
		Contains(f, requests[0].Body, JSON(prompt), `"model":"`+MockModel)
		Contains(f, requests[1].Body, `"content":"0\n`, "ANTHROPIC_API_KEY=parallel-cc-placeholder-")
		for _, request := range requests {
			Equal(f, "the key at the API", request.Header.Get("X-Api-Key"), dummyKey)
			exposed += request.Body
		}
		output := j.stdout.String() + j.stderr.String()
		Equal(f, "the key anywhere else", strings.Contains(exposed+output+f.sh("cat ~/.parallel-cc/spend/*"), dummyKey), false)
		Equal(f, "the output has a control sequence", strings.ContainsAny(output, "\x1b\a"), false)
		Contains(f, j.stdout.String(), "> Edit: /workspace/a\n", `All done.\x1b[2J`)
		Contains(f, j.stderr.String(), "blocked blocked.test:80, which is not on the allowlist; allow it with --allow-host blocked.test\n",
			"files changed  2: .envrc, a\n", " Edit a\n", "5000 input, 1000 output, 20000 cache read, 10000 cache write", "$0.0735\n",
			"blocked hosts  1: blocked.test:80", "load settings from them: .envrc\n")
		Equal(f, "pins", f.sh("git for-each-ref refs/parallel-cc"), "")
		f.assertRepoIntact()
	})
}

// The broker refuses tools that run on the API's servers. Ordinary requests must pass, even if they merely mention such
// tools.
func TestAnOrdinaryRunNeedsNoServerTool(t *testing.T) {
	f := newFixture(t)
	page := StartServer(t, RespondWith("a page"))
	api := f.useMockModel(ScriptedModel(
		ModelStep{Tool: "ToolSearch", Input: `{"query":"select:WebFetch,WebSearch,NotebookEdit"}`},
		ModelStep{Tool: "Write", Input: `{"file_path":"/workspace/t.json","content":"{\"type\":\"url\",\"mcp_servers\":[1]}"}`},
		BashStep("wget -qO- "+page.URL), ModelStep{Text: "finished"},
	))
	j := f.startPrompt("work", "--json", "--allow-host", page.Address(),
		"--agent-arg=--append-system-prompt=MARK-1", "--", "--effort", "low").exits(0)
	d := j.runResult()
	Equal(t, "the result", fmt.Sprint(d.Success, d.Agent.Result, d.Agent.Requests, d.FilesDownloaded, d.Agent.ChangedFiles),
		"truefinished4 1 [t.json]")
	Equal(t, "the cost", dollars(d.Agent.CostUSD), dollars(4*ModelStepCost))
	Contains(t, api.Requests()[3].Body, "MARK-1", `"effort":"low"`, "a page")
	Equal(t, "a request was refused", strings.Contains(j.stderr.String(), "blocked a model request"), false)
}

func TestAFailedAgentKeepsItsWork(t *testing.T) {
	work := BashStep("echo kept >kept; git add kept; git commit -qm kept; echo loose >loose")
	assertWorkKept := func(f *fixture) {
		f.Helper()
		Equal(f, "the work", f.sh("git log -1 --format=%s; cat loose; git for-each-ref refs/parallel-cc"), "kept\nloose")
		f.assertRepoIntact()
	}
	startStalled := func(f *fixture, flags ...string) *job {
		handler, waiting, _ := holdAfterFirstRequest(f.T, ScriptedModel(work))
		f.useMockModel(handler)
		j := f.startPrompt("work", flags...)
		j.waitFor(waiting)
		return j
	}
	t.Parallel()
	t.Run("the API refuses", func(t *testing.T) {
		inBothModes(t, func(f *fixture) {
			var requests atomic.Int64
			f.useMockModel(func(w http.ResponseWriter, r *http.Request) {
				if requests.Add(1) == 1 {
					ScriptedModel(work)(w, r)
					return
				}
				http.Error(w, `{"type":"error","error":{"type":"invalid_request_error","message":"no credit for `+dummyKey+`"}}`,
					http.StatusBadRequest)
			})
			d := f.startPrompt("work", "--json").exits(1).runResult()
			Contains(f, d.Error, "the agent failed", "no credit for [withheld]")
			Equal(f, "the report", fmt.Sprint(d.Agent.ChangedFiles, d.Commits[0].Subject), "[kept loose]kept")
			assertWorkKept(f)
		})
	})
	t.Run("interrupted", func(t *testing.T) {
		f := newFixture(t)
		j := startStalled(f, "--workspace", "copy")
		j.signal(syscall.SIGTERM)
		Contains(t, j.exits(143).stderr.String(), "files changed  2", "interrupted")
		assertWorkKept(f)
	})
	t.Run("timed out", func(t *testing.T) {
		f := newFixture(t)
		f.useMockModel(RespondWith(""))
		f.sh(`printf '#!/bin/sh\n%s\nsleep 600' "$1" >../claude; chmod +x ../claude`,
			"echo kept >kept; git add kept; git commit -qm kept; echo loose >loose")
		d := f.startPrompt("work", "--json", "--timeout", "12s", "--mount", f.root+"/claude:/usr/local/bin/claude").exits(1).runResult()
		Equal(t, "timed out", d.TimedOut, true)
		Contains(t, f.cli(0, "budget", "status"), "TIMEOUT")
		assertWorkKept(f)
	})
	t.Run("killed, then git gc on the host", func(t *testing.T) {
		f := newFixture(t)
		f.sh("git commit -q --allow-empty -m base")
		j := startStalled(f)
		Contains(t, f.cli(0, "budget", "status"), "RUNNING")
		j.signal(syscall.SIGKILL)
		j.exits(-1)
		f.sh("git reset -q --soft HEAD~; rm -f $(git rev-parse --git-path ORIG_HEAD); " +
			"git reflog expire --expire=now --all; git gc -q --prune=now")
		Contains(t, f.cli(0, "sandbox", "prune"), "saved as a pending ref")
		Contains(t, f.sh("git log --format=%s --glob=refs/parallel-cc"), "kept\nbase\n")
		Equal(t, "pins", f.sh("git for-each-ref refs/parallel-cc/pins"), "")
		Contains(t, f.cli(0, "budget", "status"), "FAILED", "$0.0147")
		f.assertRepoIntact()
	})
}

func TestBudgetLimitEndsARun(t *testing.T) {
	f := newFixture(t)
	api := f.useMockModel(ScriptedModel(BashStep("echo step >>steps")))
	j := f.startPrompt("never stop", "--json", "--budget", "0.05").exits(1)
	d := j.runResult()
	Equal(t, "requests at the API", len(api.Requests()), 4)
	Equal(t, "the report", fmt.Sprint(d.Success, d.BudgetExceeded, dollars(d.Agent.CostUSD)), fmt.Sprint(false, true, dollars(4*ModelStepCost)))
	Contains(t, j.stderr.String(), "50% of the budget of $0.05", "80% of", "the budget of $0.05 is used up", "--budget")
	Equal(t, "the work", f.sh("wc -l <steps"), "4")

	// Concurrent runs share the monthly limit.
	f.cli(0, "config", "set", "budget.monthlyLimit", "0.15")
	for _, j := range []*job{f.startPrompt("one"), f.startPrompt("two")} {
		Contains(t, j.exits(1).stderr.String(), "the monthly budget of $0.15 is used up")
	}
	var status struct {
		TotalSpent      float64
		RemainingBudget *float64
		Sessions        []struct{ Status string }
	}
	Must(t, json.Unmarshal([]byte(f.cli(0, "budget-status", "--json")), &status))
	Equal(t, "the ledger", fmt.Sprint(dollars(status.TotalSpent), *status.RemainingBudget),
		fmt.Sprint(dollars(float64(len(api.Requests()))*ModelStepCost), 0))
	if status.TotalSpent > 0.15+2*ModelStepCost {
		t.Errorf("spent %v, which is more than one reply for each run past the limit", status.TotalSpent)
	}
	f.setenv("DOCKER_HOST=unix:///absent")
	Contains(t, f.startPrompt("three").exits(1).stderr.String(), "monthly budget", "budget.monthlyLimit")
}

func TestOAuthLoginIsRereadAndNeverEntersTheSandbox(t *testing.T) {
	f := newFixture(t)
	writeLogin := func(access string, lifetime time.Duration) string {
		text := fmt.Sprintf(`{"claudeAiOauth":{"accessToken":%q,"refreshToken":"sk-ant-dummy-refresh","expiresAt":%d}}`,
			access, time.Now().Add(lifetime).UnixMilli())
		Write(t, f.home+"/.claude/.credentials.json", text)
		return text
	}
	writeLogin("sk-ant-dummy-first", time.Hour)
	handler, waiting, release := holdAfterFirstRequest(t, ScriptedModel(
		BashStep("env; cat /host/.credentials.json; grep -r sk-ant-dumm[y] ~/.[a-z]*"),
		BashStep("true"),
		ModelStep{Text: "done"},
	))
	api := f.useMockModel(handler)
	j := f.startPrompt("work", "--auth-method", "oauth", "--mount", f.home+"/.claude:/host", "-e", "ANTHROPIC_API_KEY")
	j.waitFor(waiting)
	renewed := writeLogin("sk-ant-dummy-second", time.Hour)
	release()
	Contains(t, j.exits(0).stderr.String(), "ANTHROPIC_API_KEY is not passed to the sandbox")
	var tokens []string
	for _, request := range api.Requests() {
		tokens = append(tokens, request.Header.Get("Authorization")+request.Header.Get("X-Api-Key"))
		Contains(t, request.Header.Get("Anthropic-Beta"), "oauth-")
		Equal(t, "the sandbox saw a token", strings.Contains(request.Body, "sk-ant-dummy"), false)
	}
	Equal(t, "the tokens", strings.Join(tokens, ", "), "Bearer sk-ant-dummy-first, Bearer sk-ant-dummy-first, Bearer sk-ant-dummy-second")
	Equal(t, "the login", Read(t, f.home+"/.claude/.credentials.json"), renewed)

	writeLogin("sk-ant-dummy-old", -time.Hour)
	Contains(t, f.startPrompt("work", "--auth-method", "oauth").exits(1).stderr.String(), "has expired", "claude setup-token")
}

func TestSecretsAreHiddenFromAnAgent(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.useMockModel(RespondWith(""))
		f.sh(`mkdir -p node_modules/p .env.d/lib; touch .env.d/pyvenv.cfg; ` +
			`echo public | tee node_modules/p/ca.pem .env.example tracked.key >/dev/null
			echo SECRET | tee .env sub/Server.PEM shown.key >/dev/null; git add tracked.key`)
		j := f.start(f.sandboxCommand("cat .env sub/Server.PEM node_modules/p/ca.pem .env.example tracked.key shown.key 2>/dev/null; true",
			"--agent", "claude", "--show", "shown.key")).exits(0)
		Contains(f, j.stdout.String(), "public\npublic\nSECRET\n")
		Equal(f, "secrets that it read", strings.Count(j.stdout.String(), "SECRET"), 1)
		Equal(f, "a package's certificate is readable", strings.Count(j.stdout.String(), "public") == 3, !f.copied)
		Contains(f, j.stderr.String(), "secret files hidden from the sandbox: .env, ", "sub/Server.PEM; use --show", "files changed  none")
		Equal(f, "the secret", f.sh("cat .env"), "SECRET")
	})
}

// A risky file is one that the host may run later, such as a Makefile. It must be reported even if git ignores it, or
// if its size and time are unchanged.
func TestRiskyChangedFilesAreReported(t *testing.T) {
	inBothModes(t, func(f *fixture) {
		f.useMockModel(RespondWith(""))
		f.sh(`printf '.vscode\nnode_modules\n*.o\n' >.gitignore; echo old >Makefile; mkdir -p node_modules/p; echo x >node_modules/p/i.js`)
		d := f.start(f.sandboxCommand(`mkdir -p .vscode node_modules/p; `+
			`echo x | tee .vscode/tasks.json plain.o tool node_modules/p/i.js; chmod +x tool; rm a
			cp -p Makefile /tmp/m; echo new >Makefile; touch -r /tmp/m Makefile`, "--agent", "claude", "--json")).exits(0).runResult()
		Equal(f, "changed files", fmt.Sprint(d.Agent.ChangedFiles), "[Makefile a tool]")
		Equal(f, "risky files", fmt.Sprint(d.Agent.RiskyFiles), "[.vscode/tasks.json Makefile node_modules/ tool]")
	})
}

func TestInteractiveClaudeCode(t *testing.T) {
	f := newFixtureAs(t, AsOtherUser())
	api := f.useMockModel(ScriptedModel(ModelStep{Text: "forty-two"}))
	c := f.onTerminal(f.command("parallel-cc", "sandbox-run", "--agent", "claude",
		"--model", MockModel, "--", "claude", "what is the answer"))
	c.expect("forty-two")
	Equal(t, "the key", api.Requests()[0].Header.Get("X-Api-Key"), dummyKey)
	c.signal(syscall.SIGTERM)
	c.expect("summary")
	Eventually(t, "the run to end", c.hasExited)
	Equal(t, "a host was refused", strings.Contains(c.screen.String(), "downloads.claude.ai"), false)
	c.assertRestored()
	f.assertNoLeftovers()
}

// Each event of a streamed reply must reach the sandbox before the next is sent. PARALLEL_CC_TEST_STREAM=310s keeps the
// stream open for longer than any common timeout.
func TestModelStreamIsNeitherBufferedNorCutOff(t *testing.T) {
	f := newFixture(t)
	length, _ := time.ParseDuration(os.Getenv("PARALLEL_CC_TEST_STREAM"))
	next := make(chan string)
	f.useMockModel(func(w http.ResponseWriter, _ *http.Request) {
		StartModelReply(w, "msg", MockModel)
		for text := range next {
			SendEvent(w, "ping", `"text":"`+text+`"`)
		}
	})
	endStream := sync.OnceFunc(func() { close(next) })
	defer endStream()
	j := f.start(f.sandboxCommand(`curl -sSN -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"stream":true}' $ANTHROPIC_BASE_URL/v1/messages`,
		append(hostToolFlags(t), "--agent", "claude")...))
	j.stdout.WaitFor(t, "message_start")
	for n := range max(3, int(length.Seconds())) {
		next <- fmt.Sprint("event-", n)
		j.stdout.WaitFor(t, fmt.Sprint("event-", n))
		time.Sleep(min(length, time.Second))
	}
	endStream()
	j.exits(0)
}

func TestProjectSettingsCannotBypassTheBroker(t *testing.T) {
	f := newFixture(t)
	api := f.useMockModel(ScriptedModel(BashStep("cat .claude/*"), ModelStep{Text: "done\u009b2J"}))
	f.sh(`mkdir .claude; echo '{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9", ` +
		`"ANTHROPIC_API_KEY": "sk-other"}}' >.claude/settings.local.json`)
	j := f.startPrompt("work", "--json").exits(0)
	Equal(t, "the project's key reached the API", strings.Contains(fmt.Sprint(api.Requests()), "sk-other"), false)
	Contains(t, j.stdout.String(), `done\u009b2J`)
	f.sh("git add -f .claude")
	Contains(t, f.cli(0, "sandbox-run", "--agent", "claude", "true"), "settings.local.json has credentials or endpoints")
}
