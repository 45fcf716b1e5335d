package e2e

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestAgentUsesTheModelsThatTheHostChose(t *testing.T) {
	f := newFixture(t)
	api := f.useMockModel(ScriptedModel(ModelStep{Text: "done"}))
	f.setenv("ANTHROPIC_MODEL=haiku", "ANTHROPIC_DEFAULT_HAIKU_MODEL=gateway-small", "ANTHROPIC_DEFAULT_OPUS_MODEL=gateway-large")
	lastRequest := func(args ...string) string {
		t.Helper()
		f.cli(0, append([]string{"sandbox-run"}, args...)...)
		requests := api.Requests()
		return requests[len(requests)-1].Body
	}
	Contains(t, lastRequest("--prompt", "work"), `"model":"gateway-small"`)
	Contains(t, lastRequest("--agent", "claude", "--model", "opus", "--", "claude", "-p", "work"), `"model":"gateway-large"`)
	Equal(t, "with --env", f.runInSandbox("echo $ANTHROPIC_MODEL", "--agent", "claude", "-e", "ANTHROPIC_MODEL=own"), "own")
	Equal(t, "without an agent", f.runInSandbox("env | grep -c ^ANTHROPIC_ || true"), "0")
}

// Claude Code always sees the broker's address, so it cannot tell by itself whether the API is Anthropic's.
func TestAgentKeepsTheFeaturesOfAnthropicsAPI(t *testing.T) {
	f := newFixture(t)
	model := ScriptedModel(ModelStep{Text: "done"})
	gateway := f.useMockModel(model)
	features := func(api *Server) string {
		t.Helper()
		f.startPrompt("work").exits(0)
		requests := api.Requests()
		var found []string
		for _, feature := range []string{`"name":"ToolSearch"`, `"eager_input_streaming":true`} {
			if strings.Contains(requests[len(requests)-1].Body, feature) {
				found = append(found, feature)
			}
		}
		return strings.Join(found, " ")
	}
	const toolSearchSetting = "echo ${ENABLE_TOOL_SEARCH-unset}"
	// This version uses tool search with a gateway too. Older versions need the environment variable.
	Equal(t, "with a gateway", features(gateway), `"name":"ToolSearch"`)
	Equal(t, "the setting for a gateway", f.runInSandbox(toolSearchSetting, "--agent", "claude"), "unset")

	// The host's proxy sends the requests for Anthropic's API to a mock on loopback.
	anthropic, caFile := StartTLS(t, model, "api.anthropic.com")
	hostProxy := StartServer(t, ConnectProxy(anthropic.Address()))
	f.setenv("ANTHROPIC_BASE_URL=https://api.anthropic.com", "HTTPS_PROXY="+hostProxy.URL, "SSL_CERT_FILE="+caFile)
	Equal(t, "with Anthropic's API", features(anthropic), `"name":"ToolSearch" "eager_input_streaming":true`)
	Equal(t, "the setting for Anthropic's API", f.runInSandbox(toolSearchSetting, "--agent", "claude"), "true")
	f.setenv("ENABLE_TOOL_SEARCH=false", "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING=0")
	Equal(t, "turned off on the host", features(anthropic), "")
}
