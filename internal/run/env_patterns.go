package run

import (
	"slices"
	"strings"

	"parallel-cc/internal/config"
	"parallel-cc/internal/deliver/github"
	"parallel-cc/internal/egress/broker"
	"parallel-cc/internal/run/makeflags"
)

// expandPatterns replaces each pattern among variables with the host's variables that it matches.
func (r Runner) expandPatterns(variables []config.Variable) []config.Variable {
	var expanded []config.Variable
	for _, variable := range variables {
		if variable.IsPattern() {
			expanded = append(expanded, r.matchPattern(variable)...)
		} else {
			expanded = append(expanded, variable)
		}
	}
	return expanded
}

// matchPattern leaves out the variables that the user cannot have meant, because they would give away a credential that
// stays on the host, or would break the sandbox.
func (r Runner) matchPattern(pattern config.Variable) []config.Variable {
	var passed []config.Variable
	var credentials []string
	for _, match := range pattern.Matches(r.Env) {
		switch {
		case isHostCredential(match.Name):
			credentials = append(credentials, match.Name)
		case !appliesOnlyToHost(match.Name):
			passed = append(passed, match)
		}
	}
	logf := r.Log.Debugf
	if pattern.FromFlag {
		logf = r.Log.Warnf
	}
	if len(credentials) > 0 {
		logf("the pattern %s does not pass %s, which parallel-cc uses only on the host",
			pattern.Name, strings.Join(credentials, ", "))
	}
	return passed
}

// isHostCredential reports whether parallel-cc reads a variable in order to use a service on the sandbox's behalf.
func isHostCredential(name string) bool {
	return broker.IsModelVariable(name) ||
		slices.Contains([]string{NPMTokenVariable, github.TokenVariable, "E2B_API_KEY"}, name)
}

// appliesOnlyToHost reports whether a variable describes the host, or the shell, make or git that started parallel-cc.
func appliesOnlyToHost(name string) bool {
	gitVariables := []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_EXEC_PATH"}
	return makeflags.DescribesHost(name) || makeflags.IsAutomatic(name) || slices.Contains(gitVariables, name)
}
