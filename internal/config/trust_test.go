package config_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"parallel-cc/internal/config"
	"parallel-cc/internal/test/testrig"
)

func TestWideningTheSandboxNeedsTrust(t *testing.T) {
	t.Parallel()
	for _, project := range []string{
		"defaultProvider: docker",
		"providers.docker.network: bridge",
		"providers.docker.runtime: x",
		"providers.docker.networkName: x",
		"providers.docker.baseImage: x",
		"providers.docker.memoryLimit: UNLIMITED",
		"providers.docker.pidsLimit: 5000",
		"sandbox.show: [.env]",
		"sandbox.user: root",
		"sandbox.mounts: [/a:/b]",
		"sandbox.env: [A=1, TOKEN]",
		"Sandbox: {ENV: {TOKEN: }}",
		"sandbox.readOnly: false",
		"budget.monthlyLimit: 999",
	} {
		s := given{project: project}.sources(t)
		testrig.Contains(t, loadError(s), "is not trusted", "config trust")
		_, allowed, err := config.Trust(s)
		testrig.Must(t, err)
		testrig.Equal(t, "entries allowed", len(allowed), 1)
		mustLoad(t, s)
	}
	given{project: "providers.docker: {image: x, network: None, memoryLimit: 1g}\nsandbox.env: [A=1]"}.load(t)
}

func TestLooseningALimitNeedsTrust(t *testing.T) {
	t.Parallel()
	const startTimeout = "providers.kubernetes.startTimeout"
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
		{user: `"` + startTimeout + `": "5s"`, project: startTimeout + ": 6s", needsTrust: true},
		{project: startTimeout + ": 5m"},
		{user: `"providers.docker.pull": "never"`, project: "providers.docker.pull: Missing", needsTrust: true},
		{user: `"providers.docker.pull": " never"`, project: "providers.docker.pull: always", needsTrust: true},
		{user: `"providers.docker.pull": "always"`, project: "providers.docker.pull: never"},
		{project: "providers.docker.pull: always"},
		{user: `"agent.args": ["--max-turns=5"]`, project: "agent.args: [--max-turns=500]", needsTrust: true},
		{project: "agent.args: [--max-turns=500]"},
		{user: `"providers.docker.cpuLimit": 0.5`, project: "providers.docker.cpuLimit: 1", needsTrust: true},
		{user: `"providers.docker.cpuLimit": " 0.5"`, project: "providers.docker.cpuLimit: 1", needsTrust: true},
		{user: `"providers.docker.cpuLimit": "unlimited"`, project: "providers.docker.cpuLimit: 64"},
		{user: `"sandbox.hide": ["notes"]`, project: `sandbox.hide: ["!notes"]`, needsTrust: true},
		{project: "sandbox.labels: [azure.workload.identity/use=true]", needsTrust: true},
		{project: "sandbox.labels: [team=a/b]"},
		{project: `logLevel: " error"`, needsTrust: true},
	} {
		s := given{user: "{" + c.user + "}", project: c.project}.sources(t)
		s.Prompt = c.prompt
		testrig.Equal(t, c.project+" over "+c.user, strings.Contains(loadError(s), "is not trusted"), c.needsTrust)
		_, allowed, err := config.Trust(s)
		testrig.Must(t, err)
		if c.needsTrust {
			testrig.Equal(t, c.project+": entries allowed", len(allowed), 1)
		}
		mustLoad(t, s)
	}
}

// A new setting must have a trust rule, or be added to this list on purpose.
func TestFewSettingsNeverNeedTrust(t *testing.T) {
	t.Parallel()
	testrig.Equal(t, "keys", strings.Join(config.KeysWithoutTrustRule(realSchema()), " "),
		"providers.docker.image providers.kubernetes.image providers.native.image providers.native.filesystem.denyRead "+
			"sandbox.workdir sandbox.tty sandbox.shmSize sandbox.workspacePath agent.model")
}

func TestVersion1TrustRecordLoads(t *testing.T) {
	t.Parallel()
	s := given{project: fixture(t, "project-v1.yaml")}.sources(t)
	path := strconv.Quote(filepath.Join(s.Checkout, ".parallel-cc.yaml"))
	record := strings.Replace(fixture(t, "trust-v1.json"), `"CHECKOUT/.parallel-cc.yaml"`, path, 1)
	testrig.Write(t, config.TrustRecordPath(s), record)
	testrig.Equal(t, "user", mustLoad(t, s).Sandbox.User, "root")
}
