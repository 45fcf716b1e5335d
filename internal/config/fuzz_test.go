package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/textfile"
)

// fuzzFile checks that a file which is accepted means the same after `config set` has rewritten it.
func fuzzFile(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	table := settings([]string{"docker"})
	f.Fuzz(func(t *testing.T, content []byte) {
		text, err := textfile.Decode(name, content)
		first := &file{origin: Origin{UserFile, name}, root: &Node{shape: object}}
		if err != nil || first.parse(text) != nil {
			return
		}
		want, _, err := first.values(table)
		if err != nil && text != seeds[0] { // which shows that settings do get through
			return
		}
		testrig.Must(t, err)
		root, err := parseJSON(first.root.String())
		testrig.Must(t, err)
		testrig.Equal(t, "the rewrite", root.String(), first.root.String())
		got, _, err := (&file{origin: first.origin, root: root}).values(table)
		testrig.Must(t, err)
		testrig.Equal(t, "the same settings", reflect.DeepEqual(got, want), true)
		var before, after any
		if name == "config.json" && json.Unmarshal([]byte(text), &before) == nil && before != nil {
			testrig.Must(t, json.Unmarshal([]byte(root.String()), &after))
			testrig.Equal(t, "the same to another parser", reflect.DeepEqual(after, before), true)
		}
	})
}

func FuzzJSON(f *testing.F) {
	fuzzFile(f, "config.json", `{"providers":{"docker":{"memoryLimit":"1g","cpuLimit":0.5}},"sandbox":{"env":{"A":"é","B":null},"timeout":"90s"},"theirs":[1e3,{"a":true}]}`,
		`{"budget.monthlyLimit":5,"sandbox":{"allowHosts":["@npm"],"mounts":["a:/b:ro"]}}`, `{"a":1,}`, "null")
}

func FuzzYAML(f *testing.F) {
	fuzzFile(f, ".parallel-cc.yaml", "sandbox:\n  timeout: 20m\n  env: &e\n    A: 1.10\n    B:\n  labels: *e\n",
		"sandbox: {allow-hosts: ['*.a.test']}\nproviders.docker.pids_limit: unlimited\n---\n", "a: &a [*a]\n", "? [a]\n: b\n")
}

func FuzzEnvFile(f *testing.F) {
	f.Add("# note\nA=1\nexport B = \"two\\nlines\" # note\nC='$x\ny'\nD\n")
	f.Add("A=\"open\n")
	f.Add("A=b #c")
	f.Fuzz(func(t *testing.T, text string) {
		variables, err := parseEnvFile(text)
		if err != nil {
			return
		}
		var written strings.Builder
		for _, v := range variables {
			passed, err := parseVariable(value{text: v.String()})
			testrig.Must(t, err)
			testrig.Equal(t, "as -e takes it", passed, v)
			if written.WriteString("export " + v.Name); !v.FromHost {
				written.WriteString(`="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(v.Value) + `"`)
			}
			written.WriteString("\n\n")
		}
		again, err := parseEnvFile(written.String())
		testrig.Must(t, err)
		testrig.Equal(t, "the same when quoted", reflect.DeepEqual(again, variables), true)
	})
}

func TestAliasesOfALongTextAreBounded(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	for _, anchored := range []string{long, "{? " + long + " : 1}"} {
		_, err := parseYAML("a: &a " + anchored + "\nb: [" + strings.Repeat("*a,", 1000) + "]")
		testrig.Contains(t, fmt.Sprint(err), "expands to more than")
	}
}
