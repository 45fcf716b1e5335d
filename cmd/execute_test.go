package cmd

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"parallel-cc/internal/hostenv"
	. "parallel-cc/internal/test/testrig"
)

// executeIn runs a command line with the given environment, and checks the exit code.
func executeIn(t *testing.T, env []string, wantCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	invocation := newInvocation(t, "", args...)
	if env != nil {
		invocation.Env = hostenv.New(env)
	}
	code := Execute(t.Context(), invocation, Build{Version: "v1.2.3"})
	stdout, stderr = printed(t, invocation.Streams)
	if code != wantCode {
		t.Errorf("%q: exit code %d, want %d\n%s", args, code, wantCode, stderr)
	}
	return stdout, stderr
}

func TestExecutePrintsTheVersionOfTheBuild(t *testing.T) {
	t.Parallel()
	stdout, stderr := executeIn(t, nil, 0, "--version")
	Equal(t, "stdout", stdout, "v1.2.3\n")
	Equal(t, "stderr", stderr, "")
}

func TestExecuteReadsTheEnvironmentThatItIsGiven(t *testing.T) {
	t.Parallel()
	const key = "providers.kubernetes.namespace"
	state := filepath.Join(TempDir(t), "state")
	env := []string{"PARALLEL_CC_HOME=" + state}
	executeIn(t, env, 0, "config", "set", key, "stored")
	Contains(t, Read(t, filepath.Join(state, "config.json")), "stored")

	env = append(env, "PARALLEL_CC_KUBERNETES_NAMESPACE=variable")
	stdout, _ := executeIn(t, env, 0, "config", "get", key)
	Equal(t, "stdout", stdout, key+": \"variable\"\n")
}

func TestExecuteReadsTheStdinThatItIsGiven(t *testing.T) {
	t.Parallel()
	invocation := newInvocation(t, `{"name":"web","description":"d","image":"alpine"}`, "templates", "import")
	Equal(t, "exit code", Execute(t.Context(), invocation, Build{}), 0)
	stdout, stderr := printed(t, invocation.Streams)
	Equal(t, "stdout", stdout, "")
	Contains(t, stderr, `Template "web" imported`)
}

func TestExecuteReportsEachFailureOnce(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		args, message string
		code          int
	}{
		{"sandbx", "did you mean `parallel-cc sandbox`?", 1},
		{"list", "did you mean `parallel-cc sandbox list`?", 1},
		{"sandbox remove", "did you mean `parallel-cc sandbox kill`?", 1},
		{"make test", "see `parallel-cc --help`", 1},
		{"sandbox kill", "no sandbox ID was given", 1},
		{"sandbox-kill", "no sandbox ID was given", 1},
		{"sandbox status a b", "expected one sandbox ID, but got 2", 1},
		{"sandbox kill --session-id a b", "expected one sandbox ID, but got 2", 1},
		{"sandbox merge --quiet --verbose ref", "--quiet cannot be used with --verbose", 1},
		{"templates list --quiet --verbose", "--quiet cannot be used with --verbose", 1},
		{"sandbox list --status asleep", `"asleep" is not a valid choice`, 1},
		{"config list extra", "see `parallel-cc config list --help`", 1},
		{"config list extra", `unexpected argument "extra"`, 1},
		{"config set logLevel", "expected KEY VALUE..., but got 1 argument", 1},
		{"sandbox-run --repo . --worktree . true", "--repo cannot be used with --worktree", 125},
		{"sandbox exec", "no sandbox ID was given", 125},
		{"sandbox-run --bogus", "unknown flag: --bogus", 125},
		{"sandbox-run --task a", "--task can only be used with --multi", 125},
		{"sandbox-run --repo= true", "--repo is empty", 125},
		{"sandbox-run --repo= echo --prompt", "--repo is empty", 125},
		{"sandbox-run --bogus --prompt p", "unknown flag: --bogus", 1},
		{"sandbox-run --multi --task a --total-budget x", "--total-budget:", 1},
	} {
		t.Run(test.args, func(t *testing.T) {
			t.Parallel()
			stdout, stderr := executeIn(t, nil, test.code, strings.Fields(test.args)...)
			Equal(t, "stdout", stdout, "")
			Equal(t, "count of the message in "+stderr, strings.Count(stderr, test.message), 1)
		})
	}
}

func TestAUsageErrorBeforeTheJSONFlagIsADocument(t *testing.T) {
	t.Parallel()
	stdout, _ := executeIn(t, nil, 1, "version", "--bogus", "--json")
	Equal(t, "stdout", stdout,
		`{"success":false,"error":"unknown flag: --bogus","hint":"see `+"`parallel-cc version --help`"+`"}`+"\n")
}

func TestKillGoesOnAfterAnUnknownID(t *testing.T) {
	t.Parallel()
	_, stderr := executeIn(t, nil, 1, "sandbox", "kill", "first", "second")
	Contains(t, stderr, "first: ", "second: ")
}

func TestIDsMayFollowTwoDashes(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"sandbox kill %s first second", "sandbox discard %s first", "sandbox status %s first"} {
		_, want := executeIn(t, nil, 1, strings.Fields(fmt.Sprintf(line, ""))...)
		_, got := executeIn(t, nil, 1, strings.Fields(fmt.Sprintf(line, "--"))...)
		Equal(t, line, got, want)
	}
}

func TestKillRefusesSeveralIDsWithJSON(t *testing.T) {
	t.Parallel()
	stdout, _ := executeIn(t, nil, 1, "sandbox", "kill", "--json", "first", "second")
	Contains(t, stdout, "--json cannot be used with more than one ID")
}

func TestALinkNamedSandboxRunImpliesThatCommand(t *testing.T) {
	t.Parallel()
	equalWords(t, "through the link", commandArgs([]string{"/bin/sandbox-run", "make"}), "sandbox-run|make")
	equalWords(t, "on Windows", commandArgs([]string{"sandbox-run.exe"}), "sandbox-run")
	equalWords(t, "directly", commandArgs([]string{"/bin/parallel-cc", "doctor"}), "doctor")
}
