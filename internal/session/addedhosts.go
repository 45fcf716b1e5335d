package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"parallel-cc/internal/fsutil"
)

const (
	addedHostsName     = "added-hosts.json"
	addedHostsLockName = "added-hosts.lock"
	// addedHostsVersion is the format of added-hosts.json.
	addedHostsVersion = 1
)

// ErrHostsNotConfirmed means that a running command's process has not yet taken over the added hosts.
var ErrHostsNotConfirmed = errors.New("a command's parallel-cc process has not confirmed the change")

// addedHosts holds the rules that `sandbox update` has added to a sandbox's allowlist. No sandbox can write to a
// session's directory, so only the host's user can add one.
type addedHosts struct {
	Version int `json:"version"`
	// Revision grows with each change.
	Revision int      `json:"revision"`
	Hosts    []string `json:"hosts"`
}

// AddedHosts returns the rules that AddHosts has added.
func (d Dir) AddedHosts() ([]string, error) {
	added, err := d.readAddedHosts()
	return added.Hosts, err
}

func (d Dir) readAddedHosts() (addedHosts, error) {
	var added addedHosts
	err := readVersioned(d.file(addedHostsName), &added, &added.Version, addedHostsVersion)
	if errors.Is(err, fs.ErrNotExist) {
		return addedHosts{}, nil
	}
	return added, err
}

func (d Dir) writeAddedHosts(revision int, hosts []string) error {
	content, err := json.Marshal(addedHosts{Version: addedHostsVersion, Revision: revision, Hosts: hosts})
	if err != nil {
		return err
	}
	return fsutil.WriteAtomic(d.file(addedHostsName), content, 0o600)
}

// AddHosts stores rules for the sandbox's later commands, and waits until each running command has them too. If one of
// those refuses the rules, they are not stored. After ErrHostsNotConfirmed they are stored.
func (d Dir) AddHosts(ctx context.Context, hosts []string) error {
	const lockInterval = 10 * time.Millisecond
	lock := flock.New(d.file(addedHostsLockName))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, lockInterval); err != nil {
		return fmt.Errorf("lock the sandbox's allowlist: %w", err)
	}
	before, err := d.readAddedHosts()
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(slices.Clone(before.Hosts), func(host string) bool {
		return slices.Contains(hosts, host)
	})
	revision := before.Revision + 1
	if err := d.writeAddedHosts(revision, append(others, hosts...)); err != nil {
		return err
	}
	refusal, err := d.awaitHostWatchers(ctx, revision)
	if refusal != nil {
		return errors.Join(refusal, d.writeAddedHosts(revision+1, before.Hosts))
	}
	return err
}
