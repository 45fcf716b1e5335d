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

// ledgerVersion is the format of a line.
const ledgerVersion = 1

// lockPatience is for a run that was stopped while it held the ledger's lock.
const lockPatience = 2 * time.Second

// Status is how a session stands, in the words of the TypeScript parallel-cc.
type Status string

// The statuses.
const (
	Running   Status = "RUNNING"
	Completed Status = "COMPLETED"
	Failed    Status = "FAILED"
	TimedOut  Status = "TIMEOUT"
)

// entry is one line of the ledger: a session's start or end, or a charge.
type entry struct {
	Version int       `json:"version"`
	At      time.Time `json:"at"`
	Session string    `json:"session"`
	Sandbox string    `json:"sandbox,omitempty"`
	Status  Status    `json:"status,omitempty"`
	Limit   float64   `json:"limit,omitempty"`
	Model   string    `json:"model,omitempty"`
	// USD may be negative, where a reply's last figures correct its first.
	USD    float64 `json:"usd,omitempty"`
	Tokens Tokens  `json:"tokens,omitzero"`
}

// Ledger is a directory with one file for each month in UTC. Lines are only
// ever appended, so runs can share it, and a crash spoils one line at most.
type Ledger struct{ Dir string }

func (l Ledger) file(month time.Time) string {
	return filepath.Join(l.Dir, month.UTC().Format("2006-01")+".jsonl")
}

func (l Ledger) append(e entry) error {
	e.Version, e.At, e.USD = ledgerVersion, e.At.UTC(), rounded(e.USD)
	line, err := json.Marshal(e)
	if err != nil {
		return err
	}
	// An append is whole by itself on a local disk; the lock is for those that are not.
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if unlock, err := fsutil.Lock(ctx, filepath.Join(l.Dir, "lock")); err == nil {
		defer unlock()
	}
	file, err := os.OpenFile(l.file(e.At), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return ledgerError("write", err)
	}
	last := []byte{'\n'}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		_, _ = file.ReadAt(last, info.Size()-1)
	}
	if last[0] != '\n' { // a torn line must not spoil this one
		line = append([]byte{'\n'}, line...)
	}
	_, err = file.Write(append(line, '\n'))
	return ledgerError("write", errors.Join(err, file.Close()))
}

func ledgerError(verb string, err error) error {
	if err == nil {
		return nil
	}
	return hint.With(fmt.Errorf("%s the spend ledger: %w", verb, err), "make the state directory writable, and room on its disk")
}

// cursor reads one month's file, each time from where it left off.
type cursor struct {
	path    string
	offset  int64
	damaged int
}

func (c *cursor) read(visit func(entry)) error {
	file, err := os.Open(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return ledgerError("read", err)
	}
	defer file.Close()
	lines := bufio.NewReader(io.NewSectionReader(file, c.offset, 1<<62))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) { // any rest is still being written
			return nil
		}
		if err != nil {
			return ledgerError("read", err)
		}
		var e entry
		switch err := json.Unmarshal(line, &e); {
		case e.Version > ledgerVersion:
			return hint.New(c.path+" was written by a newer parallel-cc", "upgrade parallel-cc")
		case err == nil && e.Version == ledgerVersion:
			visit(e)
		case len(line) > len("\r\n"):
			c.damaged++
		}
		c.offset += int64(len(line))
	}
}
