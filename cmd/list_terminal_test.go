package cmd

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parallel-cc/internal/forward"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
	. "parallel-cc/internal/test/testrig"
)

func TestTheListOnATerminalStartsWithWhatIsLiveOrPending(t *testing.T) {
	t.Parallel()
	record := func(name string, finished bool) session.Record {
		return session.Record{ID: testID, Name: name, CreatedAt: time.Now(), Finished: finished}
	}
	var sessions []sandbox.Status
	for i := range recentRuns + 2 {
		sessions = append(sessions, sandbox.Status{Record: record(fmt.Sprint("done", i), true)})
	}
	sessions = append(sessions,
		sandbox.Status{Record: record("review", true), Pending: true},
		sandbox.Status{Record: record("web", false), Kept: true, Ports: []forward.Port{{Port: 80, HostPort: 8080}}})
	list := func(showAll bool) (names, stdout, stderr string) {
		p := newTestProcess(t, "")
		Must(t, printListForTerminal(p.output(outputFlags{}), sessions, showAll))
		stdout, stderr = printed(t, p.streams)
		for line := range strings.Lines(stdout) {
			names += strings.Fields(line)[1] + " "
		}
		return names, stdout, stderr
	}
	names, stdout, stderr := list(false)
	Equal(t, "the order", names, "NAME web review done0 done1 done2 done3 done4 ")
	Contains(t, stdout, "PORTS", "8080:80")
	Contains(t, stderr, "2 older finished runs", "--all")
	names, _, _ = list(true)
	Contains(t, names, "done6")
}
