package agent

import "parallel-cc/internal/provider"

// Name is the agent's name in messages and help.
const Name = "Claude Code"

// Program is the name of the agent's executable, and the only value of --agent.
const Program = "claude"

// Args returns the arguments that make Program carry out the prompt on its stdin, and print events for a Transcript.
// An empty model means the agent's default.
func Args(model string) []string {
	// The agent asks for no permissions, because nobody could answer, and because the sandbox confines it.
	args := []string{"-p", "--dangerously-skip-permissions", "--output-format", "stream-json", "--verbose"}
	if model != "" {
		args = append(args, "--model", model)
	}
	return args
}

// VersionCommand returns the command that prints the agent's version.
func VersionCommand() []string { return []string{Program, "--version"} }

// Env returns the NAME=VALUE entries that the agent needs in a sandbox, whoever starts it. An empty model means the
// agent's default.
func Env(model string) []string {
	env := []string{
		"IS_SANDBOX=1", // Without this, Claude Code refuses to skip permissions as root.
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1",
	}
	if model != "" {
		env = append(env, modelVariable+"="+model)
	}
	return env
}

// MissingHint tells the user how to get Program into the sandboxes of a provider.
func MissingHint(capabilities provider.Capabilities) string {
	const install = "npm install --global @anthropic-ai/claude-code"
	switch {
	case !capabilities.Images:
		return "install it on the host with `" + install + "`"
	case capabilities.Remote:
		return "choose an image or a template that has it, or add `RUN " + install + "` to your Dockerfile"
	}
	return "use the default image, or add `RUN " + install + "` to your Dockerfile"
}
