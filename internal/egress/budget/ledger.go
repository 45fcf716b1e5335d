package budget

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
)

// ledgerVersion is the format version of a line in the ledger.
const ledgerVersion = 1

// lockTimeout limits the wait for the ledger's lock, because a run can be suspended while it holds the lock.
const lockTimeout = 2 * time.Second

// Status is the state of a session. The values are the ones that the TypeScript parallel-cc uses.
type Status string

// The statuses that the ledger records.
const (
	Running   Status = "RUNNING"
	Completed Status = "COMPLETED"
	Failed    Status = "FAILED"
	TimedOut  Status = "TIMEOUT"
)

// entry is one line of the ledger: the start of a session, the end of a session, or a charge.
type entry struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Session string    `json:"session"`
	Sandbox string    `json:"sandbox,omitempty"`
	Status  Status    `json:"status,omitempty"`
	Limit   float64   `json:"limit,omitempty"`
	Model   string    `json:"model,omitempty"`
	// USD is negative when the entry corrects an earlier charge downwards.
	USD    float64 `json:"usd,omitempty"`
	Tokens Tokens  `json:"tokens,omitzero"`
}

// Ledger is a directory with one file for each month in UTC. Lines are only ever
// appended, so concurrent runs can share the files, and a crash damages at most one line.
type Ledger struct{ Dir string }

// file returns the path of the file for the month that contains a time.
func (l Ledger) file(at time.Time) string {
	return filepath.Join(l.Dir, at.UTC().Format("2006-01")+".jsonl")
}

func (l Ledger) append(e entry) error {
	e.Version = ledgerVersion
	e.At = e.At.UTC()
	e.USD = roundUSD(e.USD)
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	// An append is atomic on a local disk. The lock only helps on other file systems,
	// so the entry is written even if the lock cannot be taken.
	ctx, cancel := context.WithTimeout(context.Background(), lockTimeout)
	defer cancel()
	if unlock, err := fsutil.Lock(ctx, filepath.Join(l.Dir, "lock")); err == nil {
		defer unlock()
	}
	if err := appendLine(l.file(e.At), line); err != nil {
		return ledgerError("write", err)
	}
	return nil
}

func appendLine(path string, line []byte) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	// A partial line from a crash must not run into the new line.
	if endsInPartialLine(file) {
		line = append([]byte{'\n'}, line...)
	}
	_, writeErr := file.Write(append(line, '\n'))
	return errors.Join(writeErr, file.Close())
}

func endsInPartialLine(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	last := make([]byte, 1)
	n, _ := file.ReadAt(last, info.Size()-1)
	return n == 1 && last[0] != '\n'
}

func ledgerError(operation string, err error) error {
	return hint.With(fmt.Errorf("cannot %s the record of spending: %w", operation, err),
		"check the permissions of the state directory, and that its disk has free space")
}

// ledgerReader reads one month's file incrementally.
type ledgerReader struct {
	path string
	// offset is the end of the last complete line that has been read.
	offset       int64
	damagedLines int
}

// readNew calls handle for each entry that has been appended since the previous call. A missing file has no entries.
func (r *ledgerReader) readNew(handle func(entry)) error {
	file, err := os.Open(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return ledgerError("read", err)
	}
	defer file.Close()
	const toEndOfFile = 1 << 62
	lines := bufio.NewReader(io.NewSectionReader(file, r.offset, toEndOfFile))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			// A line without a newline is still being written, and is left for the next call.
			return nil
		}
		if err != nil {
			return ledgerError("read", err)
		}
		if err := r.parseLine(line, handle); err != nil {
			return err
		}
		r.offset += int64(len(line))
	}
}

func (r *ledgerReader) parseLine(line []byte, handle func(entry)) error {
	var e entry
	err := json.Unmarshal(line, &e)
	isBlank := len(line) <= len("\r\n")
	switch {
	// The version comes before the error, because a newer format may not decode cleanly.
	case e.Version > ledgerVersion:
		return hint.New(r.path+" was written by a newer version of parallel-cc", "upgrade parallel-cc")
	case err == nil && e.Version == ledgerVersion:
		handle(e)
	case !isBlank:
		r.damagedLines++
	}
	return nil
}
