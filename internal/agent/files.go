package agent

import (
	"encoding/json"
	"regexp"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
)

const (
	// configDir is the name of Claude Code's directory, both in a home directory and in a project.
	configDir = ".claude"
	// stateFile is in the home directory, and holds the answers that the user has given.
	stateFile = ".claude.json"
)

// HomePaths returns the paths, relative to a home directory, at and below which the agent keeps a user's settings,
// login and history.
func HomePaths() []string { return []string{configDir, stateFile} }

// ProjectPatterns returns patterns for the files of a project that the agent obeys or runs. They are in the syntax of
// .gitignore, and in lower case.
func ProjectPatterns() []string { return []string{configDir + "/", "claude.md", "claude.local.md"} }

// HomeFiles returns the files for a sandbox's home directory. They answer the questions that Claude Code asks on its
// first start, some of which need the network. placeholder is the API key that the sandbox has. serverTools says
// whether the broker permits tools that run on the API's side. root is where the agent sees the checkout.
func HomeFiles(placeholder string, serverTools bool, root string) []client.File {
	return []client.File{
		{Name: stateFile, Content: initialState(placeholder, root)},
		{Name: configDir + "/settings.json", Content: userSettings(serverTools)},
	}
}

// initialState returns a stateFile in which the user has approved the key, and trusts the workspace.
func initialState(key, root string) string {
	type keyResponses struct {
		Approved []string `json:"approved"`
	}
	type project struct {
		Trusted bool `json:"hasTrustDialogAccepted"`
	}
	type state struct {
		Onboarded bool               `json:"hasCompletedOnboarding"`
		Keys      keyResponses       `json:"customApiKeyResponses"`
		Projects  map[string]project `json:"projects"`
	}
	const keySuffixLength = 20 // Claude Code identifies a key by its last characters.
	// These types cannot fail to be encoded.
	encoded, _ := json.Marshal(state{
		Onboarded: true,
		Keys:      keyResponses{Approved: []string{key[len(key)-keySuffixLength:]}},
		Projects:  map[string]project{provider.WorkspaceDir: {Trusted: true}, root: {Trusted: true}},
	})
	return string(encoded)
}

func userSettings(serverTools bool) string {
	// The preflight would ask Anthropic whether a host may be fetched. In a sandbox, the allowlist decides that.
	settings := `"skipWebFetchPreflight": true, "skipDangerousModePermissionPrompt": true`
	if !serverTools {
		settings += `, "permissions": {"deny": ["WebSearch"]}` // The broker would refuse its requests.
	}
	return "{" + settings + "}\n"
}

// OverridingSettings returns the settings files in a checkout that would give the agent a credential, or would make it
// bypass the broker.
func OverridingSettings(checkout string) []string {
	overridingKey := regexp.MustCompile(
		`"(ANTHROPIC_(API_KEY|AUTH_TOKEN|BASE_URL|CUSTOM_HEADERS)|CLAUDE_CODE_OAUTH_TOKEN|apiKeyHelper)"\s*:`)
	return settingsThatMatch(checkout, overridingKey)
}
