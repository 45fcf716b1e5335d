package batch

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fatih/color"

	"parallel-cc/internal/egress/budget"
	"parallel-cc/internal/supervise"
	"parallel-cc/internal/terminal"
)

// view shows a batch as it goes: on a terminal as a table, and otherwise as
// each task's lines, with its name before them.
type view struct {
	batch   *batch
	printer *terminal.Printer
	live    bool
	// stdout and stderr are the same if they lead to one place, and nil for a table.
	stdout, stderr *stream
	done           chan struct{}
	drawing        sync.WaitGroup
}

func newView(b *batch, printer *terminal.Printer) *view {
	v := &view{batch: b, printer: printer, done: make(chan struct{})}
	out, errs := b.runner.Streams.Out, b.runner.Streams.Err
	if b.Run.JSON {
		out = errs
	}
	switch {
	case b.group.Log() != nil:
		v.stdout = &stream{out: b.group.Log()}
		v.stderr = v.stdout
	case printer.Animates() && terminal.IsTerminal(out):
		v.live = true
	default:
		v.stdout = newStream(out, b.hangUps)
		if v.stderr = v.stdout; !terminal.SameFile(out, errs) {
			v.stderr = newStream(errs, nil)
		}
	}
	return v
}

func (v *view) start() {
	if !v.live {
		return
	}
	v.drawing.Go(func() {
		for {
			rows, cols := terminal.Size(v.batch.runner.Streams.Err)
			v.printer.Board(board(v.batch.snapshot(), v.batch.pool.Spent(), rows-1, cols-1, terminal.PaletteFor(v.batch.runner.Streams.Err)))
			select {
			case <-v.done:
				v.printer.Board(nil)
				return
			case <-time.After(150 * time.Millisecond):
			}
		}
	})
}

func (v *view) close() {
	close(v.done)
	v.drawing.Wait()
}

func (v *view) began(t *task, name string) {
	if !v.live {
		v.printer.Infof("[%s] started, as %s", taskID(t.number), name)
	}
}

func (v *view) ended(r Result) {
	switch {
	case v.live:
	case r.Status == Completed:
		v.printer.Infof("[%s] completed in %s; files changed: %d", r.TaskID, Span(r.Duration), r.Files)
	default:
		v.printer.Infof("[%s] failed after %s: %s", r.TaskID, Span(r.Duration), r.Error)
	}
}

// board fits the table to a screen. What is under way has the first claim to a row.
func board(tasks []Result, spent float64, height, width int, palette terminal.Palette) []string {
	s := summarize(tasks)
	footer := fmt.Sprintf("%d of %d completed, %d failed, %s", s.Succeeded, len(tasks), s.Failed, budget.Dollars(spent))
	order := make([]int, len(tasks))
	for i := range order {
		order[i] = i
	}
	claims := []Status{Running, Starting, Failed, Waiting, Completed, Cancelled}
	slices.SortStableFunc(order, func(a, b int) int {
		return slices.Index(claims, tasks[a].Status) - slices.Index(claims, tasks[b].Status)
	})
	if room := max(height-2, 0); len(order) > room {
		order, footer = order[:room], fmt.Sprintf("%s; %d not shown", footer, len(order)-room)
	}
	slices.Sort(order)

	format := fmt.Sprintf("%%-%ds  %%-9s  %%7s  %%8s  %%s", len(taskID(len(tasks))))
	colours := map[Status]color.Attribute{Completed: color.FgGreen, Failed: color.FgRed, Waiting: color.Faint, Cancelled: color.Faint}
	lines := []string{palette.Paint(fmt.Sprintf("%.*s", width, fmt.Sprintf(format, "TASK", "STATE", "TIME", "COST", "LATEST")), color.Bold)}
	for _, i := range order {
		t, took, cost := tasks[i], "-", "-"
		if t.Duration > 0 {
			took, cost = Span(t.Duration), budget.Dollars(t.Cost)
		}
		line := fmt.Sprintf(format, t.TaskID, t.Status, took, cost, terminal.Fit(terminal.WithoutColour(cmp.Or(t.Error, t.latest, t.Description)), width))
		lines = append(lines, palette.Paint(fmt.Sprintf("%.*s", width, line), colours[t.Status]))
	}
	return append(lines, terminal.Fit(footer, width))
}

// stream is one of ours, which all tasks write to.
type stream struct {
	out io.Writer
	// escape is for a terminal, where one task must not garble the lines of another.
	escape bool
	mu     sync.Mutex
}

// newStream tells lost, unless that is nil, when the reader has gone.
func newStream(file *os.File, lost chan<- os.Signal) *stream {
	return &stream{escape: terminal.IsTerminal(file), out: supervise.NewOutput(file, func(err error) {
		if supervise.IsClosedPipe(err) && lost != nil {
			lost <- syscall.SIGPIPE
		}
	})}
}

func (s *stream) write(number int, text []byte) {
	if s == nil {
		return
	}
	var prefixed []byte
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSuffix(line, []byte("\n")); s.escape {
			line = []byte(terminal.Escape(terminal.WithoutColour(string(bytes.TrimSuffix(line, []byte("\r"))))))
		}
		prefixed = fmt.Appendf(prefixed, "[task-%d] %s\n", number, line)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, _ = s.out.Write(prefixed) // the task's log has it anyway
}
