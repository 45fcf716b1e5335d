package client

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// From the yamux specification. The host numbers its streams 1, 3, 5 and so on.
const (
	headerSize                = 12
	typeData, typeWindow      = 0, 1
	flagSYN, flagFIN, flagRST = 1, 4, 8
)

// cue is a header from the host. The zero cue is its greeting.
type cue struct {
	stream uint32
	flags  uint16
}

// speech is what a guest says once it has had its cue.
type speech struct {
	after cue
	bytes []byte
}

// recordedGuest says its speeches whatever the host asks, and then hangs up.
type recordedGuest struct {
	speeches []speech
	cues     map[cue]chan struct{}
	heard    sync.Map
	closed   chan struct{}
	closing  sync.Once
}

func newRecordedGuest(speeches ...speech) *recordedGuest {
	g := &recordedGuest{speeches: speeches, cues: map[cue]chan struct{}{}, closed: make(chan struct{})}
	for _, s := range speeches {
		g.cues[s.after] = make(chan struct{})
	}
	return g
}

func (g *recordedGuest) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) { return g, nil }

func (g *recordedGuest) Read(p []byte) (int, error) {
	if len(g.speeches) == 0 {
		return 0, io.EOF
	}
	s := &g.speeches[0]
	select {
	case <-g.cues[s.after]:
	case <-g.closed:
		return 0, io.ErrClosedPipe
	}
	n := copy(p, s.bytes)
	if s.bytes = s.bytes[n:]; len(s.bytes) == 0 {
		g.speeches = g.speeches[1:]
	}
	return n, nil
}

func (g *recordedGuest) Write(p []byte) (int, error) {
	var c cue
	if len(p) == headerSize && p[1] == typeWindow {
		c = cue{binary.BigEndian.Uint32(p[4:]), binary.BigEndian.Uint16(p[2:])}
	}
	if _, again := g.heard.LoadOrStore(c, true); !again && g.cues[c] != nil {
		close(g.cues[c])
	}
	return len(p), nil
}

func (g *recordedGuest) Close() error {
	g.closing.Do(func() { close(g.closed) })
	return nil
}

func greeting() []byte { return append([]byte("parallel-cc"), tunnel.Version) }

func frame(stream uint32, flags uint16, body string) []byte {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint16([]byte{0, typeData}, flags), stream)
	return append(binary.BigEndian.AppendUint32(header, uint32(len(body))), body...)
}

func events(stream uint32, messages ...string) []byte {
	var body []byte
	for _, message := range messages {
		body = append(binary.BigEndian.AppendUint32(body, uint32(len(message))), message...)
	}
	return frame(stream, 0, string(body))
}

// streamsOf is a second reading of the wire, to judge the host's by.
func streamsOf(wire []byte) map[uint32]string {
	streams := map[uint32]string{}
	for len(wire) >= headerSize {
		header := wire[:headerSize]
		if wire = wire[headerSize:]; header[1] == typeData {
			n := min(int64(binary.BigEndian.Uint32(header[8:])), int64(len(wire)))
			streams[binary.BigEndian.Uint32(header[4:])] += string(wire[:n])
			wire = wire[n:]
		}
	}
	return streams
}

func eventsOf(stream string) (all []tunnel.Event) {
	for r := strings.NewReader(stream); ; {
		event, err := tunnel.ReadFrame[tunnel.Event](r, tunnel.MaxFrame)
		if err != nil {
			return all
		}
		all = append(all, event)
	}
}

// against runs use on a tunnel to a guest, and fails if that outlasts the guest for long.
func against(t *testing.T, use func(context.Context, *Sandbox), speeches ...speech) {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	box, err := Connect(ctx, newRecordedGuest(append([]speech{{bytes: greeting()}}, speeches...)...), "")
	Must(t, err)
	defer box.Close()
	defer context.AfterFunc(ctx, func() { _ = box.Close() })()
	use(ctx, box)
	Must(t, ctx.Err())
}

func FuzzConnect(f *testing.F) {
	f.Add(greeting())
	f.Add(append(greeting(), frame(2, flagSYN, "unasked")...))
	f.Add([]byte("parallel-cc\x01"))
	f.Add([]byte("exec format error\x1b[2J"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		ctx, cancel := context.WithTimeout(t.Context(), Patience)
		defer cancel()
		box, err := Connect(ctx, newRecordedGuest(speech{bytes: wire}), "")
		if Equal(t, "connected", err == nil, bytes.HasPrefix(wire, greeting())); err != nil {
			return
		}
		defer box.Close()
		select {
		case <-box.Ended():
		case <-ctx.Done():
			t.Error("the tunnel outlived the guest")
		}
	})
}

func FuzzExecute(f *testing.F) {
	const exit, done = `{"exit":{"code":0}}`, `{"done":{"sent":[3,1]}}`
	output := slices.Concat(frame(3, flagFIN, "out"), frame(5, flagFIN, "e"))
	whole := slices.Concat(output, events(1, `{"started":true}`, exit, done))
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Add(events(1, exit, done))
	f.Add(slices.Concat(output, events(1, done)))
	f.Add(slices.Concat(output, events(1, `{"exit":{"code":256}}`, done)))
	f.Add(slices.Concat(output, events(1, `{"exit":{"code":0,"signal":9}}`, done)))
	f.Add(slices.Concat(frame(3, flagRST, ""), events(1, `{"failure":{"reason":"other"}}`)))
	f.Fuzz(func(t *testing.T, wire []byte) {
		against(t, func(ctx context.Context, box *Sandbox) {
			var stdout, stderr Buffer
			exit, err := box.Execute(ctx, Command{Stdout: &stdout, Stderr: &stderr})
			if err != nil && !bytes.Equal(wire, whole) {
				return
			}
			Must(t, err)
			streams := streamsOf(wire)
			said := eventsOf(streams[1])
			end := slices.IndexFunc(said, func(e tunnel.Event) bool { return e.Done != nil })
			if end < 0 || !slices.ContainsFunc(said[:end], func(e tunnel.Event) bool { return e.Exit != nil && *e.Exit == exit }) {
				t.Fatalf("%+v was never said", exit)
			}
			Equal(t, "an exit that a shell can report", exit.Code == exit.Code&0xff && (exit.Signal == 0 || exit.Code > 128), true)
			Equal(t, "the counts", [2]int64{int64(len(stdout.String())), int64(len(stderr.String()))}, said[end].Done.Sent)
			Equal(t, "the output was sent", strings.HasPrefix(streams[3], stdout.String()) && strings.HasPrefix(streams[5], stderr.String()), true)
		}, speech{cue{3, flagFIN}, wire}) // the end of stdin
	})
}

const listening = `{"listening":{"network":"tcp","address":"127.0.0.1:1"}}`

func FuzzListen(f *testing.F) {
	f.Add(events(1, listening))
	f.Add(events(1, listening, listening, listening, `{"arrivals":{"accepted":-1}}`))
	f.Add(events(1, `{"done":{}}`))
	f.Fuzz(func(t *testing.T, wire []byte) {
		against(t, func(ctx context.Context, box *Sandbox) {
			l, err := box.Listen(ctx, tunnel.Socket{})
			if err != nil {
				return
			}
			defer l.Close()
			Equal(t, "it was said", slices.ContainsFunc(eventsOf(streamsOf(wire)[1]), func(e tunnel.Event) bool { return e.Listening != nil }), true)
			for err == nil { // until it notices that the guest has gone
				_, err = l.Arrivals(ctx)
			}
		}, speech{cue{3, flagFIN}, wire})
	})
}

func FuzzAccept(f *testing.F) {
	const connected = `{"connected":true}`
	f.Add(slices.Concat(events(5, connected), frame(7, flagFIN, "hello"), frame(5, 0, "\x00\x00\x00\x00")))
	f.Add(slices.Concat(events(5, connected), events(9, connected), frame(9, 0, "\xff\xff\xff\xff"), frame(11, flagRST, "cut")))
	f.Add(events(13, `{"started":true}`))
	f.Fuzz(func(t *testing.T, wire []byte) {
		against(t, func(ctx context.Context, box *Sandbox) {
			l, err := box.Listen(ctx, tunnel.Socket{})
			Must(t, err)
			defer l.Close()
			var offered []string
			streams := streamsOf(wire)
			for id, stream := range streams {
				if said := eventsOf(stream); len(said) > 0 && said[0].Connected {
					offered = append(offered, streams[id+2])
				}
			}
			for accepted := 1; ; accepted++ {
				conn, err := l.Accept()
				if err != nil {
					return
				}
				got, _ := io.ReadAll(conn)
				_ = conn.Close()
				if accepted > len(offered) || !slices.ContainsFunc(offered, func(sent string) bool { return strings.HasPrefix(sent, string(got)) }) {
					t.Fatalf("connection %d, with %q, is not among %q", accepted, got, offered)
				}
			}
		}, speech{cue{3, flagFIN}, events(1, listening)}, speech{cue{3 + 4*acceptors, flagSYN}, wire})
	})
}
