package cmd

import (
	"bytes"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox"
)

const defaultLines = 100

type logsDocument struct {
	sessionHead
	Status    budget.Status  `json:"status"`
	Output    string         `json:"output"`
	LineCount int            `json:"lineCount"`
	State     sandbox.State  `json:"state"`
	Execs     []execDocument `json:"execs,omitempty"`
}

func newLogs(a *app) *cobra.Command {
	var follow bool
	var lines string
	command := &cobra.Command{
		Use:     "logs ID",
		Short:   "Show the output of an agent, or of a kept or detached run",
		Example: "  parallel-cc sandbox logs dev\n  parallel-cc sandbox logs --follow --lines 10 dev",
	}
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run ends")
	command.Flags().StringVarP(&lines, "lines", "n", strconv.Itoa(defaultLines), "`number` of lines from the end, or all; --json has all")
	return a.sessionCommand(command, func(ctx context.Context, t target) error { return a.logs(ctx, t, lines, follow) })
}

func (a *app) logs(ctx context.Context, t target, lines string, follow bool) error {
	reader := t.Dir().Log().NewReader()
	defer reader.Close()
	content, err := reader.ReadAll()
	if err != nil {
		return err
	}
	if !t.Logged && t.LoadErr == nil {
		return hint.New("the run "+t.ID.Short()+" has no log: its output goes to whoever started it", "an agent has one, and so has a run with --keep or --detach")
	}
	if !a.json {
		if _, err := a.streams.Out.Write(lastLines(content, lines)); err != nil || !follow {
			return unlessClosedPipe(err)
		}
		return unlessClosedPipe(reader.Follow(ctx, a.streams.Out))
	}
	output := bytes.NewBuffer(content)
	if follow {
		if err := reader.Follow(ctx, output); err != nil {
			return err
		}
		if record, err := t.place.store.Sessions().Find(string(t.ID)); err == nil {
			t.Handle = t.Manager().Open(ctx, record)
		}
	}
	status, err := t.Status(ctx)
	if err != nil {
		status.State = sandbox.Unknown
	}
	return printJSON(a.streams.Out, logsDocument{
		sessionHead: t.head(), Status: status.Command, State: status.State, Execs: execDocuments(status.Execs),
		Output: output.String(), LineCount: bytes.Count(output.Bytes(), []byte("\n")) + 1,
	}, true)
}

// lastLines takes what is no count for the default, as the TypeScript parallel-cc does.
func lastLines(content []byte, lines string) []byte {
	count, _ := strconv.Atoi(lines)
	if strings.EqualFold(lines, "all") {
		return content
	}
	if count <= 0 {
		count = defaultLines
	}
	start := len(bytes.TrimSuffix(content, []byte("\n")))
	for ; count > 0 && start >= 0; count-- {
		start = bytes.LastIndexByte(content[:start], '\n')
	}
	return content[start+1:]
}
