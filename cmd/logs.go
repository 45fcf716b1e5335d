package cmd

import (
	"bytes"
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/sandbox"
	"parallel-cc/internal/session"
)

const defaultLogLines = 100

type logsOptions struct {
	session sessionOptions
	follow  bool
	// lines is a number or "all".
	lines string
	// tail is the value of Docker's --tail, which differs from lines in that 0 means none.
	tail string
}

type logsDocument struct {
	sessionHeader
	Status    budget.Status  `json:"status"`
	Output    string         `json:"output"`
	LineCount int            `json:"lineCount"`
	State     sandbox.State  `json:"state"`
	Execs     []execDocument `json:"execs,omitempty"`
}

func newLogsCommand(p process) *cobra.Command {
	var options logsOptions
	command := &cobra.Command{
		Use:   "logs ID",
		Short: "Show a run's output",
		Long: `Show the output of an agent, a task of a batch, a kept sandbox or a detached
run. Other runs have no log.

The last 5 to 10 MiB of output are kept. The values of environment variables
that look like secrets are masked.`,
		Example: "  parallel-cc sandbox logs dev\n  parallel-cc sandbox logs --follow --lines 10 dev",
		RunE:    options.session.runWithID(func(ctx context.Context) error { return runLogs(ctx, p, options) }),
	}
	options.session.addFlags(p, command)
	flags := command.Flags()
	flags.BoolVarP(&options.follow, "follow", "f", false, "keep printing new output until the run ends")
	flags.StringVarP(&options.lines, "lines", "n", strconv.Itoa(defaultLogLines),
		"`number` of lines to show from the end, or all; --json always includes all")
	flags.StringVar(&options.tail, "tail", "", "same as --lines `NUMBER`, except that 0 shows only new output")
	return command
}

func runLogs(ctx context.Context, p process, o logsOptions) error {
	return o.session.openInterruptible(ctx, p, session.Reading, func(ctx context.Context, t target) error {
		reader := t.Dir().Log().NewReader()
		defer reader.Close()
		content, err := reader.ReadAll()
		if err != nil {
			return err
		}
		if err := t.CheckHasLog(); err != nil {
			return err
		}
		out := p.output(o.session.output).cancellable(ctx)
		if !out.json {
			_, err := out.stdout.Write(o.selectLines(content))
			if err != nil || !o.follow {
				return exitOnClosedPipe(err)
			}
			return exitOnClosedPipe(reader.Follow(ctx, out.stdout))
		}
		text := bytes.NewBuffer(content)
		if o.follow {
			if err := reader.Follow(ctx, text); err != nil {
				return err
			}
			t = reopen(ctx, t) // The run has ended meanwhile, which changes its record.
		}
		return printJSON(out.stdout, newLogsDocument(ctx, t, text.String()))
	})
}

// reopen returns t with its current record, or t unchanged if the record is gone.
func reopen(ctx context.Context, t target) target {
	manager := t.Manager()
	record, err := manager.State.Sessions().Find(string(t.ID))
	if err != nil {
		return t
	}
	t.Handle = manager.Open(ctx, record)
	return t
}

func newLogsDocument(ctx context.Context, t target, text string) logsDocument {
	status, err := t.Status(ctx)
	if err != nil {
		status.State = sandbox.Unknown
	}
	return logsDocument{
		sessionHeader: t.header(),
		Status:        status.Command,
		Output:        text,
		LineCount:     strings.Count(text, "\n") + 1,
		State:         status.State,
		Execs:         newExecDocuments(status.Execs),
	}
}

func (o logsOptions) selectLines(content []byte) []byte {
	if o.tail == "0" {
		return nil
	}
	return lastLines(content, cmp.Or(o.tail, o.lines))
}

// lastLines returns the end of content that --lines selects. A value that is neither "all" nor a positive number means
// the default, as in the TypeScript parallel-cc.
func lastLines(content []byte, lines string) []byte {
	if strings.EqualFold(lines, "all") {
		return content
	}
	count, _ := strconv.Atoi(lines)
	if count <= 0 {
		count = defaultLogLines
	}
	newline := len(bytes.TrimSuffix(content, []byte("\n")))
	for ; count > 0 && newline >= 0; count-- {
		newline = bytes.LastIndexByte(content[:newline], '\n')
	}
	return content[newline+1:]
}
