package client

import (
	"bytes"
	"context"
	"io"
	"time"

	"parallel-cc/internal/tunnel"
)

// Examine asks the guest what it observes inside the sandbox. The reply is
// reliable only until the first command has run, which could tamper with it.
func (c *Client) Examine(ctx context.Context, request tunnel.Examine) (tunnel.Examination, error) {
	var frame bytes.Buffer
	err := c.do(ctx, callSpec{
		request: tunnel.Request{Examine: &request},
		outputs: []io.Writer{LimitWriter(&frame, 2*tunnel.MaxFrame)},
	})
	if err != nil {
		return tunnel.Examination{}, err
	}
	reply, err := tunnel.ReadFrame[tunnel.Examination](&frame, tunnel.MaxFrame)
	if err != nil {
		return tunnel.Examination{}, err
	}
	if len(reply.Files) != len(request.Paths) {
		return tunnel.Examination{}, errInvalidReply
	}
	return reply, nil
}

// IdleSince returns a time since which no process of the workload has run. It reports false
// if one is running, if another tunnel is about to start one, or if the guest cannot say.
func (c *Client) IdleSince(ctx context.Context) (since time.Time, idle bool) {
	reply, err := c.Examine(ctx, tunnel.Examine{Idle: true})
	return time.Now().Add(-reply.Idle), err == nil && reply.Idle > 0
}
