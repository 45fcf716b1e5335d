package client

import (
	"context"
	"encoding/binary"
	"io"
	"strings"
	"sync"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// These come from the yamux specification. The host numbers its streams 1, 3, 5 and so on.
const (
	headerSize = 12

	typeData   = 0
	typeWindow = 1

	flagSYN = 1
	flagFIN = 4
	flagRST = 8
)

// trigger identifies a header with which the host opens or closes a stream.
// The zero trigger stands for any other write, of which the greeting is the first.
type trigger struct {
	stream uint32
	flags  uint16
}

// reply is the bytes that a replayGuest sends once the host has written a trigger.
type reply struct {
	after trigger
	wire  []byte
}

// replayGuest is a stream that sends its replies in order, whatever the host asks, and then ends.
type replayGuest struct {
	replies []reply
	// triggered has a channel for each reply's trigger, which is closed when the host writes that trigger.
	triggered map[trigger]chan struct{}
	seen      sync.Map
	closed    chan struct{}
	closeOnce sync.Once
}

func newReplayGuest(replies ...reply) *replayGuest {
	g := &replayGuest{replies: replies, triggered: map[trigger]chan struct{}{}, closed: make(chan struct{})}
	for _, r := range replies {
		g.triggered[r.after] = make(chan struct{})
	}
	return g
}

func (g *replayGuest) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) { return g, nil }

func (g *replayGuest) Read(p []byte) (int, error) {
	if len(g.replies) == 0 {
		return 0, io.EOF
	}
	next := &g.replies[0]
	select {
	case <-g.triggered[next.after]:
	case <-g.closed:
		return 0, io.ErrClosedPipe
	}
	n := copy(p, next.wire)
	next.wire = next.wire[n:]
	if len(next.wire) == 0 {
		g.replies = g.replies[1:]
	}
	return n, nil
}

func (g *replayGuest) Write(p []byte) (int, error) {
	var written trigger
	if len(p) == headerSize && p[1] == typeWindow {
		written = trigger{stream: binary.BigEndian.Uint32(p[4:]), flags: binary.BigEndian.Uint16(p[2:])}
	}
	_, seenBefore := g.seen.LoadOrStore(written, true)
	if !seenBefore && g.triggered[written] != nil {
		close(g.triggered[written])
	}
	return len(p), nil
}

func (g *replayGuest) Close() error {
	g.closeOnce.Do(func() { close(g.closed) })
	return nil
}

// withReplayGuest calls use with a client whose guest sends a greeting and then
// replies. The test fails if use hangs after the guest has ended the stream.
func withReplayGuest(t *testing.T, replies []reply, use func(context.Context, *Client)) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), WaitTimeout)
	defer cancel()
	guest := newReplayGuest(append([]reply{{wire: greeting()}}, replies...)...)
	c, err := Connect(ctx, guest, "")
	Must(t, err)
	defer c.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = c.Close() })
	defer stopWatching()
	use(ctx, c)
	Must(t, ctx.Err())
}

func greeting() []byte { return append([]byte("parallel-cc"), tunnel.Version) }

// dataFrame encodes a yamux data frame.
func dataFrame(stream uint32, flags uint16, body string) []byte {
	frame := []byte{0, typeData}
	frame = binary.BigEndian.AppendUint16(frame, flags)
	frame = binary.BigEndian.AppendUint32(frame, stream)
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(body)))
	return append(frame, body...)
}

// eventFrame encodes a yamux data frame that holds JSON messages.
func eventFrame(stream uint32, messages ...string) []byte {
	var body []byte
	for _, message := range messages {
		body = binary.BigEndian.AppendUint32(body, uint32(len(message)))
		body = append(body, message...)
	}
	return dataFrame(stream, 0, string(body))
}

// decodeStreams returns the data of each stream. It does not use yamux, so it can check what the client read.
func decodeStreams(wire []byte) map[uint32]string {
	streams := map[uint32]string{}
	for len(wire) >= headerSize {
		header := wire[:headerSize]
		wire = wire[headerSize:]
		if header[1] != typeData {
			continue
		}
		size := min(int64(binary.BigEndian.Uint32(header[8:])), int64(len(wire)))
		streams[binary.BigEndian.Uint32(header[4:])] += string(wire[:size])
		wire = wire[size:]
	}
	return streams
}

// decodeEvents returns the events of a control stream, up to the first invalid one.
func decodeEvents(stream string) []tunnel.Event {
	var events []tunnel.Event
	r := strings.NewReader(stream)
	for {
		event, err := tunnel.ReadFrame[tunnel.Event](r, tunnel.MaxFrame)
		if err != nil {
			return events
		}
		events = append(events, event)
	}
}
