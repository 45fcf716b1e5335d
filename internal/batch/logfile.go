package batch

import (
	"os"
	"sync"
)

const (
	maxLogSize     = 100 << 20
	logLimitNotice = "\nparallel-cc: this log has reached its limit of 100 MiB; " +
		"to see the latest output, run `parallel-cc sandbox logs` with this task's name\n"
)

// logFile is a task's execution.log. It drops what is written while it is not open, and masks nothing. It is safe for
// concurrent use.
type logFile struct {
	mu   sync.Mutex
	file *os.File
	size int64
}

func (f *logFile) open(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.file = file
	return nil
}

// Write never fails. A full disk is reported when the task's results are written.
func (f *logFile) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil || f.size > maxLogSize {
		return len(p), nil
	}
	f.size += int64(len(p))
	if f.size > maxLogSize {
		_, _ = f.file.WriteString(logLimitNotice)
	} else {
		_, _ = f.file.Write(p)
	}
	return len(p), nil
}

func (f *logFile) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		_ = f.file.Close()
		f.file = nil
	}
}
