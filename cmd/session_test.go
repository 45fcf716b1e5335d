package cmd

import (
	"fmt"
	"strings"
	"testing"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/sandbox"
	. "parallel-cc/internal/test/testrig"
)

func TestExecTakesFlagsOnBothSidesOfTheID(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ line, given, args string }{
		{"dev", "", ""},
		{"-n dev -d make -j2", "detach|no-stdin", "make|-j2"},
		{"dev -- -d", "", "-d"},
		{"--session-id dev make -d", "session-id", "make|-d"},
	} {
		t.Run(test.line, func(t *testing.T) {
			t.Parallel()
			options, err := parse(newTestProcess(t, "", strings.Fields(test.line)...), newExecCommand)
			Must(t, err)
			Equal(t, "id", options.session.id, "dev")
			equalWords(t, "flags", options.given, test.given)
			equalWords(t, "arguments", options.args, test.args)
		})
	}
	_, err := parse(newTestProcess(t, "", "--", "make"), newExecCommand)
	failsWith(t, err, "no sandbox ID was given")
}

func TestCopyNeedsExactlyOneSideInASandbox(t *testing.T) {
	t.Parallel()
	var options copyOptions
	Must(t, options.parseArgs("dev:a:b", "./c:d"))
	Equal(t, "copy out", options, copyOptions{
		session:     sessionOptions{id: "dev"},
		toHost:      true,
		hostPath:    "./c:d",
		sandboxPath: "a:b",
	})
	Must(t, options.parseArgs("-", "web:"))
	Equal(t, "copy in", options, copyOptions{session: sessionOptions{id: "web"}, hostPath: "-"})

	for _, args := range [][2]string{{"a", "b"}, {"dev:a", "dev:b"}, {":a", "b"}, {"dev:a", ""}} {
		failsWith(t, options.parseArgs(args[0], args[1]), "exactly one of SRC and DST")
	}
}

func TestLastLines(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x\n", defaultLogLines+1)
	for _, test := range []struct{ content, lines, want string }{
		{"a\nb\nc\n", "2", "b\nc\n"},
		{"a\nb\nc", "1", "c"},
		{"a\n", "5", "a\n"},
		{"", "5", ""},
		{long, "ALL", long},
		{long, "many", long[2:]},
		{long, "0", long[2:]},
	} {
		Equal(t, "--lines "+test.lines, string(lastLines([]byte(test.content), test.lines)), test.want)
	}
}

func TestListFilter(t *testing.T) {
	t.Parallel()
	status := finishedStatus()
	for _, test := range []struct {
		filter listFilter
		want   bool
	}{
		{listFilter{}, true},
		{listFilter{repo: "/repo"}, true},
		{listFilter{repo: "/other"}, false},
		{listFilter{labels: []string{"team", "team=web"}}, true},
		{listFilter{labels: []string{"team", "team="}}, false},
		{listFilter{statuses: []string{"running", "Exited"}}, true},
		{listFilter{statuses: []string{"failed"}}, true},
		{listFilter{statuses: []string{"pending"}}, true},
		{listFilter{statuses: []string{"completed"}}, false},
	} {
		Equal(t, fmt.Sprintf("%+v", test.filter), test.filter.matches(status), test.want)
	}
	starting := sandbox.Status{State: sandbox.Unknown, Command: budget.Running}
	Equal(t, "a running command in a sandbox of unknown state", hasStatus(starting, "running"), false)
}
