package e2e

import (
	"encoding/json"
	"strings"

	"parallel-cc/internal/batch"
	. "parallel-cc/internal/test/testrig"
)

// startBatch starts a batch whose tasks are shell commands.
func (f *fixture) startBatch(args ...string) *job {
	f.Helper()
	return f.start(f.command(append([]string{"parallel-cc", "sandbox-run", "--multi", "--exec"}, args...)...))
}

// batchResult is the JSON that a batch prints with --json.
type batchResult struct {
	Success     bool
	Error, Hint string
	batch.Outcome
}

// batchResult decodes the stdout of a batch that has ended.
func (j *job) batchResult() (d batchResult) {
	j.t.Helper()
	if err := json.Unmarshal([]byte(j.stdout.String()), &d); err != nil {
		j.t.Fatalf("%v\nstdout: %s\nstderr: %s", err, &j.stdout, &j.stderr)
	}
	return d
}

// states returns the status of each task, separated by spaces.
func (d batchResult) states() string {
	var states []string
	for _, t := range d.Tasks {
		states = append(states, string(t.Status))
	}
	return strings.Join(states, " ")
}

// discardAll discards all pending changes, and checks that nothing remains.
func (f *fixture) discardAll() {
	f.Helper()
	if ids := strings.Fields(f.cli(0, "sandbox", "list", "--ids", "--status", "pending", "--quiet")); len(ids) > 0 {
		f.cli(0, append([]string{"sandbox", "discard"}, ids...)...)
	}
	Equal(f, "pins", f.sh("git for-each-ref refs/parallel-cc/pins"), "")
	f.assertNoLeftovers()
}

// checkAgentBatch runs a batch of three agents with the configured provider, and checks its cost, branches, patches and
// logs.
func (f *fixture) checkAgentBatch() {
	f.Helper()
	f.useMockModel(writeFileNamedInPrompt)
	d := f.start(f.command("parallel-cc", "sandbox-run", "--multi", "--json", "--model", MockModel, "--branch", "auto",
		"--task", "WRITE-x", "WRITE-y", "WRITE-z")).exits(0).batchResult()
	Equal(f, "the cost", dollars(d.Summary.Cost)+dollars(d.Tasks[1].Cost), dollars(6*ModelStepCost)+dollars(2*ModelStepCost))
	Equal(f, "the branch", f.sh(`git diff --name-only wt "$1"`, d.Tasks[1].Branch), "y.txt")
	Equal(f, "all patches", f.sh("git apply parallel-results/*/changes.patch; cat ?.txt | xargs"), "done done done")
	Contains(f, f.sh("cat parallel-results/task-3/execution.log"), "> Bash: echo done >z.txt", "finished")
	Equal(f, "the key in the results", f.sh(`grep -rl "$1" parallel-results || true`, dummyKey), "")
	f.discardAll()
}
