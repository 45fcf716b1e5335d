package kube

import (
	"sync"

	"parallel-cc/internal/provider"
)

// stage says how far this process has got with creating a sandbox.
type stage int

const (
	// stageUnknown is the stage of a sandbox that this process is not creating, or has already removed.
	stageUnknown stage = iota
	// stageNoPod means that the cluster certainly has no pod for the sandbox, so Destroy has nothing to do.
	stageNoPod
	// stageRequested means that the pod has been requested, and may exist.
	stageRequested
	// stageStarted means that the pod has started, and so takes up room in the cluster.
	stageStarted
)

// progress holds the stage of each sandbox that this process has set out to create.
type progress struct {
	mu     sync.Mutex
	stages map[provider.ID]stage
}

func (p *progress) set(id provider.ID, s stage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stages[id] = s
}

// remove forgets a sandbox, and returns the stage that it had reached.
func (p *progress) remove(id provider.ID) stage {
	p.mu.Lock()
	defer p.mu.Unlock()
	reached, ok := p.stages[id]
	if !ok {
		return stageUnknown
	}
	delete(p.stages, id)
	return reached
}

// anyStarted reports whether this process has a pod whose end will make room for another.
func (p *progress) anyStarted() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.stages {
		if s == stageStarted {
			return true
		}
	}
	return false
}
