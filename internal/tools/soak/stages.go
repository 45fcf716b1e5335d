//go:build linux

package main

import (
	"bytes"
	"sync/atomic"
)

// stageRecorder watches one connection to the engine. It records when a container, or an exec in a container, is
// created and started.
type stageRecorder struct {
	timeline *timeline
	// awaitingStart is true between a start request and the first chunk of its response.
	awaitingStart atomic.Bool
}

func (r *stageRecorder) observeRequest(chunk []byte) {
	target, isPost := bytes.CutPrefix(chunk, []byte("POST "))
	pathEnd := bytes.IndexAny(target, " ?")
	if !isPost || pathEnd < 0 {
		return
	}
	path := target[:pathEnd]
	switch {
	case bytes.HasSuffix(path, []byte("/containers/create")), bytes.HasSuffix(path, []byte("/exec")):
		r.timeline.record(eventCreateSent)
	case bytes.HasSuffix(path, []byte("/start")):
		r.timeline.record(eventStartSent)
		r.awaitingStart.Store(true)
	}
}

func (r *stageRecorder) observeResponse([]byte) {
	if r.awaitingStart.Swap(false) {
		r.timeline.record(eventStartAnswered)
	}
}
