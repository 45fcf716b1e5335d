package e2b

import (
	"context"
	"sync"
	"time"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// sandbox is a sandbox that this process has created or connected to.
type sandbox struct {
	api    *apiClient
	daemon *daemonClient
	// handle is E2B's id for the sandbox.
	handle string
	// user is the name of the user who runs the guest.
	user  string
	lease remote.Lease
	keep  bool
}

// newSandbox takes the API's response to a create or a connect, and the metadata that the sandbox was created with.
func newSandbox(api *apiClient, access sandboxInfo, metadata map[string]string) *sandbox {
	return &sandbox{
		api:    api,
		daemon: api.daemonOf(access),
		handle: access.SandboxID,
		user:   metadata[userKey],
		lease:  leaseOf(metadata),
		keep:   metadata[keepKey] != "",
	}
}

func leaseOf(metadata map[string]string) remote.Lease {
	duration, _ := time.ParseDuration(metadata[leaseKey])
	return remote.Lease{Duration: max(duration, time.Second)}
}

// keepLeaseRenewed returns when ctx ends.
func (s *sandbox) keepLeaseRenewed(ctx context.Context, log provider.Log) {
	s.lease.KeepRenewed(ctx, log, func(ctx context.Context, timeout time.Duration) error {
		return s.api.setTimeout(ctx, s.handle, timeout)
	})
}

// knownSandboxes remembers what this process knows of sandboxes, which saves searching E2B's list for them.
type knownSandboxes struct {
	mu sync.Mutex
	// byID holds nil for a sandbox that this process set out to create, and that certainly does not exist.
	byID map[provider.ID]*sandbox
}

func (k *knownSandboxes) add(id provider.ID, box *sandbox) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.byID[id] = box
}

func (k *knownSandboxes) markNeverCreated(id provider.ID) { k.add(id, nil) }

// get returns nil unless this process has created the sandbox or connected to it.
func (k *knownSandboxes) get(id provider.ID) *sandbox {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.byID[id]
}

// remove forgets a sandbox, and returns what was known of it.
func (k *knownSandboxes) remove(id provider.ID) (box *sandbox, neverCreated bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	box, known := k.byID[id]
	delete(k.byID, id)
	return box, known && box == nil
}
