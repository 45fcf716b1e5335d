package config

import (
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
)

func TestLiftingALimitNeedsTrust(t *testing.T) {
	for _, c := range []struct {
		user, project      string
		prompt, needsTrust bool
	}{
		{user: `"sandbox.timeout": "1s"`, project: "sandbox.timeout: 0", needsTrust: true},
		{user: `"sandbox.timeout": "1s"`, project: "Sandbox: {Timeout: 1}", needsTrust: true},
		{user: `"sandbox.timeout": 2`, project: "sandbox.timeout: 120s"},
		{user: `"sandbox.timeout": 0`, project: "sandbox.timeout: 9h", prompt: true},
		{project: "sandbox.timeout: 9h"},
		{project: "sandbox.timeout: 1h", prompt: true},
		{project: "sandbox.timeout: 61", prompt: true, needsTrust: true},
		{project: "sandbox.timeout: 0", prompt: true, needsTrust: true},
		{user: `"providers.kubernetes.startTimeout": "5s"`, project: "providers.kubernetes.startTimeout: 6s", needsTrust: true},
		{project: "providers.kubernetes.startTimeout: 5m"},
		{user: `"providers.docker.pull": "never"`, project: "providers.docker.pull: Missing", needsTrust: true},
		{user: `"providers.docker.pull": "always"`, project: "providers.docker.pull: never"},
		{project: "providers.docker.pull: always"},
		{user: `"agent.args": ["--max-turns=5"]`, project: "agent.args: [--max-turns=500]", needsTrust: true},
		{project: "agent.args: [--max-turns=500]"},
		{user: `"providers.docker.cpuLimit": 0.5`, project: "providers.docker.cpuLimit: 1", needsTrust: true},
		{user: `"sandbox.hide": ["notes"]`, project: `sandbox.hide: ["!notes"]`, needsTrust: true},
		{project: "sandbox.labels: [azure.workload.identity/use=true]", needsTrust: true},
		{project: "sandbox.labels: [team=a/b]"},
		{project: `logLevel: " error"`, needsTrust: true},
	} {
		s := newSources(t, "{"+c.user+"}", c.project)
		s.Prompt = c.prompt
		testrig.Equal(t, c.project+" over "+c.user, strings.Contains(refusal(s), "is not trusted"), c.needsTrust)
		_, allowed, err := Trust(s)
		testrig.Must(t, err)
		if c.needsTrust {
			testrig.Equal(t, c.project+": entries allowed", len(allowed), 1)
		}
		load(t, s)
	}
}

// A new setting must say when it needs trust, or be added here on purpose.
func TestFewSettingsNeverNeedTrust(t *testing.T) {
	var keys []string
	for _, s := range settings(nil) {
		if s.widens == nil && s.lifts == nil {
			keys = append(keys, s.key)
		}
	}
	testrig.Equal(t, "keys", strings.Join(keys, " "),
		"providers.docker.image providers.kubernetes.image providers.native.filesystem.denyRead sandbox.workdir sandbox.tty agent.model")
}
