package e2e

import (
	"strings"
	"syscall"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// These secrets both contain "s3cret", so that one search finds either.
const firstToken, laterToken = "first-s3cret-value", "later-s3cret-value"

// printInPieces is a script that prints $API_TOKEN in two writes, with a write to stderr between them.
const printInPieces = `printf "is ${API_TOKEN%-value}"; sleep 0.2; echo noise >&2; sleep 0.2; printf -- '-value; f'`

// awaitLogOf waits until the log of the session id contains text, and returns the log.
func (f *fixture) awaitLogOf(id, text string) (log string) {
	f.Helper()
	Eventually(f, "the log to hold "+text, func() bool {
		log = f.cli(0, "sandbox", "logs", id)
		return strings.Contains(log, text)
	})
	return log
}

func TestALogMasksSecretsWhicheverCallPassedThem(t *testing.T) {
	f := newFixture(t)
	f.cli(0, "sandbox-run", "--keep", "--detach", "--name", "k", "-e", "API_TOKEN="+firstToken, "--",
		"sh", "-c", `until test -s /tmp/saved; do sleep 0.1; done; echo "the first saw $(cat /tmp/saved)."`)
	f.cli(0, "sandbox", "exec", "k", "-e", "DB_PASSWORD="+laterToken, "--", "sh", "-c", `echo $DB_PASSWORD >/tmp/saved`)
	f.awaitLogOf("k", "the first saw")
	f.cli(0, "sandbox", "exec", "k", "--detach", "--", "sh", "-c", `echo "a later one saw $API_TOKEN $(cat /tmp/saved)."`)
	Contains(t, f.awaitLogOf("k", "a later one saw"), "the first saw ********.", "a later one saw ******** ********.")

	Equal(t, "files of the host with a secret", f.sh(`grep -rl s3cret ~/.parallel-cc || true`), "")
	Equal(t, "where a later command finds the exec's secret",
		f.sh(`parallel-cc sandbox exec k -- sh -c 'grep -rl later-s3cret ~; env | grep later; true'`), "")
	f.cli(0, "sandbox", "kill", "k")
}

func TestALogMasksASecretSplitAcrossWrites(t *testing.T) {
	f := newFixture(t)
	j := f.start(f.sandboxCommand(printInPieces, "--keep", "--name", "k", "-e", "API_TOKEN="+firstToken)).exits(0)
	Equal(t, "the command's own output", j.stdout.String(), "is "+firstToken+"; f")
	Contains(t, f.cli(0, "sandbox", "logs", "k"), "********; f")
	Equal(t, "files with a piece of the secret", f.sh(`grep -rl s3cret ~/.parallel-cc || true`), "")
	f.cli(0, "sandbox", "kill", "k")
}

func TestBatchLogsContainNoSecret(t *testing.T) {
	f := newFixture(t)
	f.setenv("API_TOKEN="+firstToken, "SSH_KEY=s3cret one\ns3cret 2")
	f.cli(0, "sandbox-run", "--multi", "--exec", "--output-dir", "../results", "-e", "API_TOKEN", "-e", "SSH_KEY", "--task",
		`echo "$SSH_KEY" | head -n 1; sleep 0.2; echo "$SSH_KEY" | tail -n 1; head -c 70000 /dev/zero | tr '\0' x; `+printInPieces)
	Contains(t, f.sh("tail -c 100 ../results/task-1/execution.log"), "********; f")
	Equal(t, "logs with a piece of a secret", f.sh(`grep -rl s3cret ../results/task-1/execution.log ~/.parallel-cc/logs || true`), "")
}

func TestTheMetadataOfARunningTaskContainsNoSecret(t *testing.T) {
	f := newFixture(t)
	f.useMockModel(RespondWith(""))
	f.setenv("API_TOKEN=" + firstToken)
	j := f.startBatch("--agent", "claude", "--output-dir", "../results", "-e", "API_TOKEN",
		"--task", ": "+firstToken+"; echo ready; sleep 600")
	j.stdout.WaitFor(t, "[task-1] ready")
	Contains(t, f.sh("cat ../results/task-1/metadata.json"), `": ********; echo ready`, `"running"`)
	j.signal(syscall.SIGTERM)
	j.exits(143)
}
