//go:build linux

package main

import (
	"errors"
	"fmt"

	"parallel-cc/internal/tunnel"
)

// maxFailureMessage keeps a failure within one frame. A message may quote an argument of any length.
const maxFailureMessage = 4096

// failuref returns an error that reaches the host with a reason.
func failuref(reason tunnel.Reason, format string, args ...any) error {
	return &tunnel.Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// asFailure converts err for the wire. If err wraps a Failure, the result is only that Failure.
func asFailure(err error) *tunnel.Failure {
	failure, ok := errors.AsType[*tunnel.Failure](err)
	if !ok {
		failure = &tunnel.Failure{Reason: tunnel.Other, Message: err.Error()}
	}
	failure.Message = failure.Message[:min(len(failure.Message), maxFailureMessage)]
	return failure
}

// sendFailure sends err as the last event of a call.
func sendFailure(call *tunnel.Call, err error) {
	_ = call.SendEvent(tunnel.Event{Failure: asFailure(err)}) // This fails only if the host is gone.
}
