package e2e

import (
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"parallel-cc/internal/test/testrig"
)

// TestScripts runs the testscript files in testdata/script.
func TestScripts(t *testing.T) {
	t.Parallel()
	programUnderTest(t)
	testrig.EngineHost(t)
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(testrig.ModuleRoot(t), "testdata", "script"),
		Setup: func(env *testscript.Env) error {
			home := testrig.TempDir(t)
			testrig.Write(t, home+"/.gitconfig", gitConfig)
			for _, entry := range append(baseEnv(t, home), "FORMATS="+filepath.Join(testrig.ModuleRoot(t), "testdata", "formats")) {
				name, value, _ := strings.Cut(entry, "=")
				env.Setenv(name, value)
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exitsCommand, "json": jsonCommand},
	})
}

// exitsCommand implements `exits CODE ARG...`, which runs parallel-cc and checks its exact exit code.
func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec("parallel-cc", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// jsonCommand implements `json PATH=VALUE...`. It checks that stdout is exactly one JSON document, with these values at
// these dotted paths. An empty value means that the key is absent.
func jsonCommand(ts *testscript.TestScript, _ bool, args []string) {
	var document json.RawMessage
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &document))
	for _, arg := range args {
		path, want, _ := strings.Cut(arg, "=")
		value := document
		for key := range strings.SplitSeq(path, ".") {
			var object map[string]json.RawMessage
			var list []json.RawMessage
			if index, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &list) == nil && index < len(list) {
				value = list[index]
			} else {
				ts.Check(json.Unmarshal(value, &object))
				value = object[key]
			}
		}
		if got := strings.Trim(string(value), `"`); got != want {
			ts.Fatalf("%s is %s, want %s", path, got, want)
		}
	}
}
