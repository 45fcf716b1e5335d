package session

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// A process that runs a command with an allowlist locks a file whose name has this prefix and suffix. It writes a
// hostReceipt to the same name without the suffix.
const (
	hostWatcherPrefix = "allowlist-"
	hostWatcherSuffix = ".lock"
)

// hostReceipt is a watcher's reply to one revision of the added hosts.
type hostReceipt struct {
	Revision int `json:"revision"`
	// Error and Hint say why the watcher could not apply the revision.
	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
}

// hostWatcher passes the added hosts to one running command.
type hostWatcher struct {
	dir         Dir
	receiptFile string
	apply       func(ctx context.Context, hosts []string) error
	// revision is the last one that was passed to apply.
	revision int
}

// WatchAddedHosts calls apply with all the added hosts, at once if there are any, and again whenever AddHosts changes
// them. AddHosts gets its error. No call is in progress once stop has returned. ctx limits only the first call.
func (d Dir) WatchAddedHosts(
	ctx context.Context, apply func(ctx context.Context, hosts []string) error,
) (stop func(), err error) {
	const interval = 100 * time.Millisecond
	w := &hostWatcher{dir: d, receiptFile: d.file(hostWatcherPrefix + rand.Text()), apply: apply}
	// The lock is taken before the first check, so that AddHosts either waits for this watcher or has already written.
	lock := flock.New(w.receiptFile + hostWatcherSuffix)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	w.check(ctx)

	watchCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for provider.Wait(watchCtx, interval) == nil {
			w.check(watchCtx)
		}
	}()
	return func() {
		cancel()
		<-done
		_ = lock.Close()
		_ = os.Remove(lock.Path()) // These files may have been deleted with the session.
		_ = os.Remove(w.receiptFile)
	}, nil
}

// check applies a new revision, if there is one.
func (w *hostWatcher) check(ctx context.Context) {
	added, err := w.dir.readAddedHosts()
	if err != nil || added.Revision == w.revision {
		return // AddHosts reports a file that cannot be read.
	}
	w.revision = added.Revision
	receipt := hostReceipt{Revision: added.Revision}
	if len(added.Hosts) > 0 {
		err = w.apply(ctx, added.Hosts)
	}
	if ctx.Err() != nil {
		return // The command is ending, and must not make the update fail for the others.
	}
	if err != nil {
		receipt.Error = err.Error()
		receipt.Hint = hint.Of(err)
	}
	content, _ := json.Marshal(receipt)
	_ = fsutil.WriteVolatile(w.receiptFile, content, 0o600) // Without a receipt, AddHosts reports a timeout.
}

// HasHostWatcher reports whether some running command would get the hosts that AddHosts adds.
func (d Dir) HasHostWatcher() bool { return len(d.hostReceiptFiles()) > 0 }

// hostReceiptFiles returns the receipt file of each watcher that is alive.
func (d Dir) hostReceiptFiles() []string {
	var files []string
	entries, _ := os.ReadDir(d.Path())
	for _, entry := range entries {
		name, isLock := strings.CutSuffix(entry.Name(), hostWatcherSuffix)
		if isLock && strings.HasPrefix(name, hostWatcherPrefix) && isLockedExclusively(d.file(entry.Name())) {
			files = append(files, d.file(name))
		}
	}
	return files
}

// awaitHostWatchers waits until every watcher has applied a revision or has ended, or until one refuses it.
func (d Dir) awaitHostWatchers(ctx context.Context, revision int) (refusal, err error) {
	const interval, timeout = 5 * time.Millisecond, 10 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w within %s", ErrHostsNotConfirmed, timeout))
	defer cancel()
	for _, file := range d.hostReceiptFiles() {
		receipt := readHostReceipt(file)
		for receipt.Revision < revision && isLockedExclusively(file+hostWatcherSuffix) {
			if provider.Wait(ctx, interval) != nil {
				return nil, context.Cause(ctx)
			}
			receipt = readHostReceipt(file)
		}
		if receipt.Revision == revision && receipt.Error != "" {
			return hint.New(receipt.Error, receipt.Hint), nil
		}
	}
	return nil, nil
}

// readHostReceipt returns the zero receipt if the watcher has written none.
func readHostReceipt(file string) hostReceipt {
	var receipt hostReceipt
	content, _ := os.ReadFile(file)
	_ = json.Unmarshal(content, &receipt)
	return receipt
}
