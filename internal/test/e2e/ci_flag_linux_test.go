package e2e

import (
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// ciFlagStep is a script that does what a step does, and prints what it can see.
const ciFlagStep = `echo "sha=$GITHUB_SHA" >>"$GITHUB_OUTPUT"; printf '# Done' >>"$GITHUB_STEP_SUMMARY"
	echo "$CI $(cat "$GITHUB_EVENT_PATH") $(stat -c %a "$GITHUB_EVENT_PATH")"
	env | grep -E 'dummy|GITHUB_(ENV|PATH|STATE)'; exit 3`

// ciFlagSetUp gives later commands the variables and the files of a step of GitHub Actions.
func (f *fixture) ciFlagSetUp() {
	f.sh(`mkdir "$1"; cd "$1"; touch output summary env; echo '{"action":"opened"}' >event`, f.root+"/runner")
	dir := f.root + "/runner/"
	f.setenv("CI=true", "GITHUB_SHA=abc", "GITHUB_TOKEN=dummy", "ACTIONS_RUNTIME_TOKEN=dummy", "CI_JOB_TOKEN=dummy",
		"GITHUB_OUTPUT="+dir+"output", "GITHUB_STEP_SUMMARY="+dir+"summary", "GITHUB_EVENT_PATH="+dir+"event",
		"GITHUB_ENV="+dir+"env", "GITHUB_PATH="+dir+"env", "GITHUB_STATE="+dir+"env")
}

// ciFlagCheckStep runs ciFlagStep with the given command of parallel-cc, and checks its results.
func (f *fixture) ciFlagCheckStep(command ...string) {
	f.Helper()
	f.sh(`echo earlier=1 >"$GITHUB_OUTPUT"; : >"$GITHUB_STEP_SUMMARY"`)
	words := append(append([]string{"parallel-cc"}, command...), "--ci", "-c", ciFlagStep)
	Equal(f, "what the step sees", f.start(f.command(words...)).exits(3).stdout.String(), "true {\"action\":\"opened\"} 400\n")
	Equal(f, "the outputs", Read(f, f.root+"/runner/output"), "earlier=1\nsha=abc\n")
	Equal(f, "the summary", Read(f, f.root+"/runner/summary"), "# Done\n")
}

func TestCIFlagOnEachProvider(t *testing.T) {
	onEachLocalProvider(t, func(f *fixture) {
		f.ciFlagSetUp()
		f.ciFlagCheckStep("sandbox-run")
	})
}

func TestCIFlagInAKeptSandbox(t *testing.T) {
	f := newCopyFixture(t)
	f.ciFlagSetUp()
	f.createKept("--ci")
	f.ciFlagCheckStep("sandbox", "exec", "box")
	Equal(t, "without --ci", f.exec("env | grep -e ^CI -e ^GITHUB || true"), "")

	j := f.startExec(`head -c 1048577 /dev/zero >"$GITHUB_OUTPUT"; rm "$GITHUB_STEP_SUMMARY"`, "--ci").exits(125)
	Contains(t, j.stderr.String(), "nothing was added to GITHUB_OUTPUT", "1 MiB")
	Equal(t, "the summary is mentioned", strings.Contains(j.stderr.String(), "SUMMARY"), false)
	Equal(t, "the outputs", Read(t, f.root+"/runner/output"), "earlier=1\nsha=abc\n")
}

func TestCIFlagInAnExistingContainer(t *testing.T) {
	f := newFixture(t)
	f.ciFlagSetUp()
	name := f.docker("run", "--detach", "--network", "none", Image, "sleep", "600")
	t.Cleanup(func() { f.docker("rm", "--force", name) })
	f.ciFlagCheckStep("sandbox-run", "--container", name)
	Eventually(t, "the files to go", func() bool { return f.docker("exec", name, "ls", "-A", "/tmp") == "" })
}

func TestCIFlagOnARemoteProvider(t *testing.T) {
	f, _ := newE2BFixture(t)
	f.ciFlagSetUp()
	f.ciFlagCheckStep("sandbox-run")
}
