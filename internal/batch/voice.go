package batch

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"parallel-cc/internal/secret"
	"parallel-cc/internal/terminal"
)

const (
	// maxLog bounds a task's execution.log, and maxLine what is held back for want of a newline.
	maxLog  = 100 << 20
	maxLine = 64 << 10
)

// voice takes a task's output, and our words about it, to its log and to the
// view. It is the task's run.Log.
type voice struct {
	batch          *batch
	task           *task
	mask           *secret.Masker
	stdout, stderr *lines
	warned         sync.Map
	// dir is set, by the task's own goroutine, once it has one.
	dir string

	mu   sync.Mutex
	file *os.File
	size int64
	tee  io.Writer
}

func newVoice(b *batch, t *task) *voice {
	v := &voice{batch: b, task: t, mask: b.group.Masker()}
	v.stdout = v.newLines(b.view.stdout)
	if v.stderr = v.stdout; b.view.stderr != b.view.stdout {
		v.stderr = v.newLines(b.view.stderr)
	}
	return v
}

func (v *voice) streams() (stdout, stderr io.Writer) { return v.stdout, v.stderr }

func (v *voice) open(dir string) (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.dir = dir
	v.file, err = os.OpenFile(filepath.Join(dir, logName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return err
}

func (v *voice) flush() {
	v.stdout.flush()
	v.stderr.flush()
}

func (v *voice) close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	_, v.file = v.file.Close(), nil
}

func (v *voice) newLines(to *stream) *lines {
	show := func(text []byte) { to.write(v.task.number, text) }
	return &lines{mask: v.mask, log: v.mask.Stream(logFile{v}), take: show, peek: v.show}
}

// logFile is the task's execution.log, for text that is masked already.
type logFile struct{ voice *voice }

func (f logFile) Write(p []byte) (int, error) {
	f.voice.store(string(p))
	return len(p), nil
}

func (v *voice) show(text []byte) { v.Status(lastLine(text)) }

// lastLine is what a terminal would show last, of a progress bar too.
func lastLine(text []byte) string {
	const most = 1000
	text = bytes.TrimSpace(text)
	text = text[bytes.LastIndexAny(text, "\r\n")+1:]
	return string(text[:min(len(text), most)])
}

// store never fails: a full disk shows when the task's results are written.
func (v *voice) store(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.file == nil || v.size > maxLog {
		return
	}
	if v.size += int64(len(text)); v.size > maxLog {
		text = "\nparallel-cc: this log has reached its limit of 100 MiB; `parallel-cc sandbox logs` has the end\n"
	}
	_, _ = v.file.WriteString(text)
}

// note adds words of ours to the task's logs.
func (v *voice) note(label, message string) {
	line := "parallel-cc: " + label + terminal.Escape(v.mask.Mask(message)) + "\n"
	v.store(line)
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.tee != nil {
		_, _ = io.WriteString(v.tee, line)
	}
}

func (v *voice) say(say func(string, ...any), message string) {
	say("[%s] %s", taskID(v.task.number), message)
}

func (v *voice) Debugf(format string, args ...any) {
	v.say(v.batch.runner.Log.Debugf, fmt.Sprintf(format, args...))
}

func (v *voice) Infof(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if v.note("", message); !v.batch.view.live {
		v.say(v.batch.runner.Log.Infof, message)
	}
	v.Status(message)
}

func (v *voice) Tipf(format string, args ...any) {
	v.say(v.batch.runner.Log.Tipf, fmt.Sprintf(format, args...))
}

func (v *voice) Warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := v.warned.LoadOrStore(message, true); !repeated {
		v.note("warning: ", message)
		v.say(v.batch.runner.Log.Warnf, message)
	}
}

func (v *voice) Alertf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	v.note("warning: ", message)
	v.say(v.batch.runner.Log.Alertf, message)
}

func (v *voice) Status(text string) {
	if text != "" {
		v.batch.edit(func() { v.task.latest = text })
	}
}

func (v *voice) Tee(log io.Writer) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.tee = log
}

// lines passes on whole lines, so that those of two tasks never mix.
type lines struct {
	mask *secret.Masker
	log  *secret.Stream
	// peek also sees a line that has no end yet.
	take, peek func(text []byte)
	mu         sync.Mutex
	partial    []byte
}

func (l *lines) Write(p []byte) (int, error) {
	l.mu.Lock()
	text := append(l.partial, p...) //nolint:gocritic // partial is set below
	whole := bytes.LastIndexByte(text, '\n') + 1
	if len(text)-whole > maxLine {
		whole = l.mask.Boundary(string(text)) // the view ends the line there, which must not split a secret
	}
	l.partial = bytes.Clone(text[whole:])
	l.mu.Unlock()
	if l.peek(text); whole > 0 {
		l.pass(text[:whole])
	}
	return len(p), nil
}

// flush may come while a command that was abandoned is still writing.
func (l *lines) flush() {
	l.mu.Lock()
	text := l.partial
	l.partial = nil
	l.mu.Unlock()
	if len(text) > 0 {
		l.pass(text)
	}
	_ = l.log.Flush() // the log never fails a write
}

func (l *lines) pass(text []byte) {
	_, _ = l.log.Write(text) // the log never fails a write
	l.take(text)
}
