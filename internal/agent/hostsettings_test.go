package agent

import (
	"slices"
	"strings"
	"testing"

	"parallel-cc/internal/hostenv"
	. "parallel-cc/internal/test/testrig"
)

func TestHostSettingsHaveModelsAndNoCredentials(t *testing.T) {
	t.Parallel()
	passed := []string{
		"ANTHROPIC_MODEL=a", "ANTHROPIC_DEFAULT_MODEL=b", "ANTHROPIC_DEFAULT_HAIKU_MODEL=c",
		"ANTHROPIC_DEFAULT_OPUS_MODEL_SUPPORTED_CAPABILITIES=d", "ANTHROPIC_CUSTOM_MODEL_OPTION_NAME=e",
		"CLAUDE_CODE_SUBAGENT_MODEL=f", "ENABLE_TOOL_SEARCH=false",
	}
	withheld := []string{
		"ANTHROPIC_API_KEY=x", "ANTHROPIC_BASE_URL=x", "ANTHROPIC_CUSTOM_HEADERS=x", "ANTHROPIC_DEFAULT_MODEL_KEY=x",
		"CLAUDE_CODE_USE_BEDROCK=0",
	}
	env := hostenv.New(slices.Concat(passed, withheld))
	Equal(t, "without a model", strings.Join(HostSettings(env, ""), " "), strings.Join(passed, " "))
	Equal(t, "with a model", strings.Join(HostSettings(env, "sonnet"), " "), strings.Join(passed[1:], " "))
}

func TestTheModelsOfACloudServiceAreNotPassedOn(t *testing.T) {
	t.Parallel()
	for _, service := range []string{"CLAUDE_CODE_USE_BEDROCK=1", "CLAUDE_CODE_USE_VERTEX=true"} {
		env := hostenv.New([]string{service, "ANTHROPIC_MODEL=its-own-id", "ANTHROPIC_DEFAULT_HAIKU_MODEL=its-own-id"})
		Equal(t, service, strings.Join(HostSettings(env, ""), " "), "")
	}
}
