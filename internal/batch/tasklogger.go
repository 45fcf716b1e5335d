package batch

import (
	"fmt"
	"io"
	"sync"

	"parallel-cc/internal/run"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/terminal"
)

// taskLogger is the run.Log of one task. It sends the task's output, and parallel-cc's messages about the task, both to
// the task's log file and to the view. It is safe for concurrent use.
type taskLogger struct {
	task     *task
	view     *view
	batchLog run.Log
	masker   *secret.Masker
	file     *logFile
	// stdout and stderr are the same writer if the view shows both in one place.
	stdout, stderr *outputWriter
	// warnings holds the messages that Warnf has printed.
	warnings sync.Map

	// mu guards sessionLog, which is nil until Tee is called.
	mu         sync.Mutex
	sessionLog io.Writer
}

func newTaskLogger(t *task, v *view, batchLog run.Log, masker *secret.Masker) *taskLogger {
	l := &taskLogger{task: t, view: v, batchLog: batchLog, masker: masker, file: &logFile{}}
	l.stdout = newOutputWriter(t, masker, l.file, v.stdout)
	l.stderr = l.stdout
	if v.stderr != v.stdout {
		l.stderr = newOutputWriter(t, masker, l.file, v.stderr)
	}
	return l
}

// openFile starts the task's log file. Whatever was written before is not in it.
func (l *taskLogger) openFile(path string) error { return l.file.open(path) }

// flush passes on the last line of output, if that has no newline.
func (l *taskLogger) flush() {
	l.stdout.flush()
	l.stderr.flush()
}

func (l *taskLogger) close() { l.file.close() }

// record adds a message to the task's log file and to its session's log, without showing it.
func (l *taskLogger) record(label, message string) {
	line := "parallel-cc: " + label + terminal.Escape(l.masker.Mask(message)) + "\n"
	_, _ = io.WriteString(l.file, line) // A logFile never fails a write.
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sessionLog != nil {
		_, _ = io.WriteString(l.sessionLog, line)
	}
}

// Debugf implements run.Log.
func (l *taskLogger) Debugf(format string, args ...any) {
	l.batchLog.Debugf("[%s] %s", l.task.id(), fmt.Sprintf(format, args...))
}

// Infof implements run.Log. In a table, the message appears only in the task's row.
func (l *taskLogger) Infof(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	l.record("", message)
	if !l.view.isTable() {
		l.batchLog.Infof("[%s] %s", l.task.id(), message)
	}
	l.Status(message)
}

// Tipf implements run.Log.
func (l *taskLogger) Tipf(format string, args ...any) {
	l.batchLog.Tipf("[%s] %s", l.task.id(), fmt.Sprintf(format, args...))
}

// Warnf implements run.Log. It drops a repeated warning.
func (l *taskLogger) Warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := l.warnings.LoadOrStore(message, true); repeated {
		return
	}
	l.record("warning: ", message)
	l.batchLog.Warnf("[%s] %s", l.task.id(), message)
}

// Alertf implements run.Log.
func (l *taskLogger) Alertf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	l.record("warning: ", message)
	l.batchLog.Alertf("[%s] %s", l.task.id(), message)
}

// Status implements run.Log. The text appears in the task's row of the table, and stays until other text replaces it.
func (l *taskLogger) Status(text string) {
	if text != "" {
		l.task.setLatestLine(text)
	}
}

// Tee implements run.Log.
func (l *taskLogger) Tee(log io.Writer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sessionLog = log
}
