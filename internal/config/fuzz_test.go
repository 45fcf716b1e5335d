package config_test

import (
	"testing"

	"parallel-cc/internal/config"
	"parallel-cc/internal/textfile"
)

// fuzzFile checks that a file which is accepted means the same after `config set` has rewritten it.
// The file valid must be accepted, which shows that the check is reached.
func fuzzFile(f *testing.F, name, valid string, otherSeeds ...string) {
	f.Add([]byte(valid))
	for _, seed := range otherSeeds {
		f.Add([]byte(seed))
	}
	schema := realSchema()
	f.Fuzz(func(t *testing.T, content []byte) {
		text, err := textfile.Decode(name, content)
		if err != nil {
			return
		}
		if !config.CheckRewrite(t, schema, name, text) && text == valid {
			t.Error("the valid seed was refused")
		}
	})
}

func FuzzJSON(f *testing.F) {
	fuzzFile(f, "config.json",
		`{"providers":{"docker":{"memoryLimit":"1g","cpuLimit":0.5}},`+
			`"sandbox":{"env":{"A":"é","B":null},"timeout":"90s"},"theirs":[1e3,{"a":true}]}`,
		`{"budget.monthlyLimit":5,"sandbox":{"allowHosts":["@npm"],"mounts":["a:/b:ro"]}}`,
		`{"a":1,}`,
		"null")
}

func FuzzYAML(f *testing.F) {
	fuzzFile(f, ".parallel-cc.yaml",
		"sandbox:\n  timeout: 20m\n  env: &e\n    A: 1.10\n    B:\n  labels: *e\n",
		"sandbox: {allow-hosts: ['*.a.test']}\nproviders.docker.pids_limit: unlimited\n---\n",
		"a: &a [*a]\n",
		"? [a]\n: b\n")
}
