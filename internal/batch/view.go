package batch

import (
	"io"
	"os"
	"sync"
	"time"

	"parallel-cc/internal/terminal"
)

const redrawInterval = 150 * time.Millisecond

type viewOptions struct {
	printer *terminal.Printer
	// stdout and stderr are where the tasks' output belongs.
	stdout, stderr *os.File
	// sessionLog is nil unless the batch is detached. It then takes all of the tasks' output.
	sessionLog io.Writer
	// progress returns the state of each task, and what the batch has spent.
	progress func() (tasks []Result, spent float64)
	// onStdoutClosed is called when the reader of stdout has gone.
	onStdoutClosed func()
}

// view shows the progress of a batch. On a terminal it draws a table. Elsewhere it prints each line of output behind
// the id of its task.
type view struct {
	options viewOptions
	// stdout and stderr are nil for a table. They are the same stream if they lead to one place.
	stdout, stderr *sharedStream
	closed         chan struct{}
	drawing        sync.WaitGroup
}

func newView(options viewOptions) *view {
	v := &view{options: options, closed: make(chan struct{})}
	switch {
	case options.sessionLog != nil:
		v.stdout = &sharedStream{out: options.sessionLog}
		v.stderr = v.stdout
	case options.printer.Animates() && terminal.IsTerminal(options.stdout):
		// A table needs no streams.
	case terminal.SameFile(options.stdout, options.stderr):
		v.stdout = newSharedStream(options.stdout, options.onStdoutClosed)
		v.stderr = v.stdout
	default:
		v.stdout = newSharedStream(options.stdout, options.onStdoutClosed)
		v.stderr = newSharedStream(options.stderr, func() {})
	}
	return v
}

func (v *view) isTable() bool { return v.stdout == nil }

// start shows the table, if the view is one, until close is called.
func (v *view) start() {
	if v.isTable() {
		v.drawing.Go(v.drawUntilClosed)
	}
}

func (v *view) drawUntilClosed() {
	screen := v.options.stderr
	for {
		tasks, spent := v.options.progress()
		rows, columns := terminal.Size(screen)
		// The last row and column stay free, so that the terminal neither scrolls nor wraps.
		v.options.printer.Board(renderTable(tasks, spent, rows-1, columns-1, terminal.PaletteFor(screen)))
		select {
		case <-v.closed:
			v.options.printer.Board(nil)
			return
		case <-time.After(redrawInterval):
		}
	}
}

// close removes the table. It may be called without start.
func (v *view) close() {
	close(v.closed)
	v.drawing.Wait()
}

func (v *view) taskStarted(id, sandbox string) {
	if !v.isTable() {
		v.options.printer.Infof("[%s] started in sandbox %s", id, sandbox)
	}
}

func (v *view) taskEnded(r Result) {
	if v.isTable() {
		return
	}
	if r.Status == Completed {
		v.options.printer.Infof("[%s] completed in %s; files changed: %d",
			r.TaskID, FormatDuration(r.Duration), r.Files)
		return
	}
	v.options.printer.Infof("[%s] failed after %s: %s", r.TaskID, FormatDuration(r.Duration), r.Error)
}
