package agent

import (
	"encoding/json"
	"path/filepath"
	"regexp"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/textfile"
)

// Name is the agent's name in messages and help.
const Name = "Claude Code"

// Program is the name of the agent's executable, and the one value of --agent.
const Program = "claude"

// MissingRemedy is for a sandbox that lacks Program.
func MissingRemedy(backEnd provider.Capabilities) string {
	const install = "npm install --global @anthropic-ai/claude-code"
	switch {
	case !backEnd.Images:
		return "install it on this machine: " + install
	case backEnd.Remote:
		return "choose an image or a template that has it, or add `RUN " + install + "` to yours"
	}
	return "leave out --image to use the default one, or add `RUN " + install + "` to yours"
}

// Args returns the arguments that carry out a prompt on stdin. Nobody could
// answer a question, and the sandbox is what confines it.
func Args(model string) []string {
	args := []string{"-p", "--dangerously-skip-permissions", "--output-format", "stream-json", "--verbose"}
	if model != "" {
		args = append(args, "--model", model)
	}
	return args
}

// Env returns the variables for any Claude Code in a sandbox.
func Env(model string) []string {
	// Without the first it refuses to skip permissions as root.
	env := []string{"IS_SANDBOX=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1"}
	if model != "" {
		env = append(env, "ANTHROPIC_MODEL="+model)
	}
	return env
}

// HomeFiles spare an interactive Claude Code its first-run questions, some of
// which need the network, and keep it from tools that the broker would refuse.
func HomeFiles(placeholder string, serverTools bool) []client.File {
	type project struct {
		Trusted bool `json:"hasTrustDialogAccepted"`
	}
	var state struct {
		Onboarded bool `json:"hasCompletedOnboarding"`
		Keys      struct {
			Approved []string `json:"approved"`
		} `json:"customApiKeyResponses"`
		Projects map[string]project `json:"projects"`
	}
	const keyTail = 20 // by which it remembers a key
	state.Onboarded, state.Keys.Approved = true, []string{placeholder[len(placeholder)-keyTail:]}
	state.Projects = map[string]project{provider.WorkspaceDir: {true}}
	encoded, _ := json.Marshal(state) // it holds nothing that can fail

	// The preflight asks Anthropic about each host; here the allow-list decides.
	settings := `{"skipWebFetchPreflight": true, "skipDangerousModePermissionPrompt": true`
	if !serverTools {
		settings += `, "permissions": {"deny": ["WebSearch"]}`
	}
	return []client.File{{Name: ".claude.json", Content: string(encoded)}, {Name: ".claude/settings.json", Content: settings + "}\n"}}
}

// OverridingSettings returns the project's settings files that would give Claude
// Code a credential, or send it past the broker.
func OverridingSettings(checkout string) (files []string) {
	overrides := regexp.MustCompile(`"(ANTHROPIC_(API_KEY|AUTH_TOKEN|BASE_URL|CUSTOM_HEADERS)|CLAUDE_CODE_OAUTH_TOKEN|apiKeyHelper)"\s*:`)
	for _, name := range []string{"settings.json", "settings.local.json"} {
		if file := filepath.Join(checkout, ".claude", name); fsutil.IsRegular(file) {
			if text, _ := textfile.ReadForeign(file); overrides.MatchString(text) {
				files = append(files, file)
			}
		}
	}
	return files
}
