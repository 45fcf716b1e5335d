package agent

import (
	"strings"

	"parallel-cc/internal/hostenv"
)

// modelVariable selects the agent's main model.
const modelVariable = "ANTHROPIC_MODEL"

// HostSettings returns the host's NAME=VALUE entries that choose the agent's models, and the features of the API that
// it uses. An API gateway often works only with the right values. A model that is not empty replaces the host's choice
// of the main model.
func HostSettings(env hostenv.Env, model string) []string {
	if usesCloudService(env) {
		return nil
	}
	return env.Select(func(name string) bool {
		if name == modelVariable {
			return model == ""
		}
		return selectsModel(name) || selectsAPIFeature(name)
	})
}

// usesCloudService reports whether Claude Code on the host uses a service such as Amazon Bedrock. The host's settings
// then name that service's models, which the API behind the broker does not know.
func usesCloudService(env hostenv.Env) bool {
	for _, service := range []string{"BEDROCK", "MANTLE", "VERTEX", "FOUNDRY"} {
		switch strings.ToLower(env.Get("CLAUDE_CODE_USE_" + service)) {
		case "1", "true", "yes", "on":
			return true
		}
	}
	return false
}

func selectsModel(name string) bool {
	switch name {
	case "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL":
		return true
	}
	// The variable of a model has companions that describe the model.
	for _, suffix := range []string{"_NAME", "_DESCRIPTION", "_SUPPORTED_CAPABILITIES"} {
		name = strings.TrimSuffix(name, suffix)
	}
	isDefault := strings.HasPrefix(name, "ANTHROPIC_DEFAULT_") && strings.HasSuffix(name, "_MODEL")
	return isDefault || name == "ANTHROPIC_CUSTOM_MODEL_OPTION"
}

func selectsAPIFeature(name string) bool {
	switch name {
	case "ENABLE_TOOL_SEARCH",
		"CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING",
		"CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS":
		return true
	}
	return false
}
