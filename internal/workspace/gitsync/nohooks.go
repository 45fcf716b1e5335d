package gitsync

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
)

// safetyOptions returns the options that keep one git command from running a
// hook, or a program from the checkout.
func (g Git) safetyOptions(ctx context.Context, verb string) ([]string, error) {
	if verb == "config" { // it would list the options as the user's own settings
		return nil, nil
	}
	options := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor="}
	if g.isNeutral || runsNoHook(verb) {
		return options, nil
	}
	// Read for each command, because a conditional include can change with HEAD.
	settings, err := listConfig(ctx, g)
	if err != nil {
		return nil, err
	}
	if usesTransport(verb) {
		if err := g.checkTransport(settings); err != nil {
			return nil, err
		}
	}
	return append(options, disableHooks(settings)...), nil
}

// runsNoHook lists the commands that are spared a reading of the configuration.
func runsNoHook(verb string) bool {
	return slices.Contains([]string{"for-each-ref", "log", "rev-parse", "rev-list", "cat-file", "index-pack"}, verb)
}

func usesTransport(verb string) bool {
	return slices.Contains([]string{"push", "fetch", "ls-remote"}, verb)
}

// falseVariable holds "false" in the environment of the host's git.
const falseVariable = "PARALLEL_CC_FALSE"

// disableHooks covers the hooks that git 2.54 and later take from hook.NAME.*,
// on which core.hooksPath has no effect.
func disableHooks(settings config) []string {
	var options []string
	for _, s := range settings {
		section, hook, name := split(s.key)
		if section != "hook" || name != "event" {
			continue
		}
		key := strings.TrimSuffix(s.key, name) + "enabled"
		if strings.Contains(hook, "=") { // -c would end the key there
			options = append(options, "--config-env="+key+"="+falseVariable)
		} else {
			options = append(options, "-c", key+"=false")
		}
	}
	return options
}

// checkTransport refuses to reach a remote through a program in the checkout.
// The program itself is read-only in a sandbox, but the files that it loads are not.
func (g Git) checkTransport(settings config) error {
	commands := map[string]string{}
	for _, entry := range g.env {
		name, value, _ := strings.Cut(entry, "=")
		if slices.Contains([]string{"GIT_SSH", "GIT_SSH_COMMAND", "GIT_ASKPASS", "SSH_ASKPASS", "GIT_PROXY_COMMAND"}, name) {
			commands[value] = name
		}
	}
	for _, s := range settings {
		if namesTransportProgram(s.key) {
			section, _, name := split(s.key) // the subsection may be a URL with a credential
			commands[s.value] = section + "." + name
		}
	}
	for command, source := range commands {
		for _, script := range scriptsIn(command, g.dir) {
			if inCheckout(g.checkout, script) {
				return hint.New(
					fmt.Sprintf("%s names %s, which is in the checkout, where a sandbox can change what it does", source, script),
					"move that program out of the checkout, or push with your own git")
			}
		}
	}
	return nil
}
