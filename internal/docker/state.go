package docker

import (
	"net"
	"sync"
	"sync/atomic"

	"parallel-cc/internal/provider"
)

// sandboxState is what a process remembers about a sandbox for which it called Create.
type sandboxState struct {
	keep            bool
	workspaceVolume bool
	// mayOutliveRun means that nothing has to wait for the container's removal. It is set before Create returns.
	mayOutliveRun bool
	// existing is set if the sandbox is in a container of the user's, which is never removed.
	existing *existingContainer
	// listener is the host's end of the direct socket, if there is one. It is set before Create returns.
	listener net.Listener
	// socketDir is the directory that holds the direct socket.
	socketDir string
	// requested is set before the first request that could leave a container or a volume on the engine.
	requested atomic.Bool
	// dialed is set by the first Dial, which starts the container.
	dialed atomic.Bool
	// attachment is set once a sandbox that is not kept has started.
	attachment atomic.Pointer[attachment]
}

// mayHaveVolumes reports whether the engine may hold volumes that belong to the sandbox.
func (s *sandboxState) mayHaveVolumes() bool {
	return (s.workspaceVolume || s.keep) && s.requested.Load()
}

// mayOutliveRun is false if the container uses something that can be removed only after it: a volume, which may take
// long to delete, or a named network or a template's image, which the user's next command may remove.
func mayOutliveRun(spec provider.Spec, image imageInfo) bool {
	hasVolumes := spec.WorkspaceVolume || len(image.volumes) > 0
	return !hasVolumes && !isUsersNetwork(spec.Network) && !provider.IsTemplateImage(spec.Image)
}

// sandboxTable holds the state of the sandboxes that this process has created and not yet removed.
// Its zero value is ready to use, and it is safe for concurrent use.
type sandboxTable struct {
	mu     sync.Mutex
	states map[provider.ID]*sandboxState
}

func (t *sandboxTable) add(spec provider.Spec) *sandboxState {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.states == nil {
		t.states = map[provider.ID]*sandboxState{}
	}
	state := &sandboxState{keep: spec.Keep, workspaceVolume: spec.WorkspaceVolume}
	t.states[spec.ID] = state
	return state
}

// get returns nil for a sandbox that another process created.
func (t *sandboxTable) get(id provider.ID) *sandboxState {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.states[id]
}

func (t *sandboxTable) remove(id provider.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.states, id)
}
