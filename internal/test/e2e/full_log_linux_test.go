package e2e

import (
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestADetachedRunWhoseLogCannotBeWrittenFails(t *testing.T) {
	f := newFixture(t)
	id := f.runDetached("until test -e go; do sleep 0.1; done; echo the report; touch finished").SessionID
	f.sh("ln -sf /dev/full ~/.parallel-cc/logs/$1.log; touch go", id)
	f.awaitState("exited")
	f.sh("rm ~/.parallel-cc/logs/$1.log; test -e finished", id)
	status := f.status()
	Equal(t, "the status", status.Status, "FAILED")
	Equal(t, "the exit code", status.ExitCode, 125)
}
