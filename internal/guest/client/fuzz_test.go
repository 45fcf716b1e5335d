package client

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

const listeningEvent = `{"listening":{"network":"tcp","address":"127.0.0.1:1"}}`

// inputClosed is the trigger with which the host ends the input of its first call.
func inputClosed() trigger { return trigger{stream: 3, flags: flagFIN} }

func FuzzConnect(f *testing.F) {
	f.Add(greeting())
	f.Add(append(greeting(), dataFrame(2, flagSYN, "unasked")...))
	f.Add([]byte("parallel-cc\x01"))
	f.Add([]byte("exec format error\x1b[2J"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		ctx, cancel := context.WithTimeout(t.Context(), WaitTimeout)
		defer cancel()
		c, err := Connect(ctx, newReplayGuest(reply{wire: wire}), "")
		Equal(t, "connected", err == nil, bytes.HasPrefix(wire, greeting()))
		if err != nil {
			return
		}
		defer c.Close()
		select {
		case <-c.Ended():
		case <-ctx.Done():
			t.Error("the tunnel outlived the guest")
		}
	})
}

func FuzzExecute(f *testing.F) {
	const (
		exit = `{"exit":{"code":0}}`
		done = `{"done":{"sent":[3,1]}}`
	)
	// FIN has its own frame, as from a real guest. yamux applies a frame's flags
	// before it buffers the data, so a reader could otherwise see the end first.
	output := slices.Concat(
		dataFrame(3, 0, "out"),
		dataFrame(3, flagFIN, ""),
		dataFrame(5, 0, "e"),
		dataFrame(5, flagFIN, ""),
	)
	valid := slices.Concat(output, eventFrame(1, `{"started":true}`, exit, done))
	f.Add(valid)
	f.Add(valid[:len(valid)-1])
	f.Add(eventFrame(1, exit, done))
	f.Add(slices.Concat(output, eventFrame(1, done)))
	f.Add(slices.Concat(output, eventFrame(1, `{"exit":{"code":256}}`, done)))
	f.Add(slices.Concat(output, eventFrame(1, `{"exit":{"code":0,"signal":9}}`, done)))
	f.Add(slices.Concat(dataFrame(3, flagRST, ""), eventFrame(1, `{"failure":{"reason":"other"}}`)))
	f.Fuzz(func(t *testing.T, wire []byte) {
		withReplayGuest(t, []reply{{inputClosed(), wire}}, func(ctx context.Context, c *Client) {
			var stdout, stderr Buffer
			exit, err := c.Execute(ctx, Command{Stdout: &stdout, Stderr: &stderr})
			if err != nil && !bytes.Equal(wire, valid) {
				return
			}
			Must(t, err)
			assertResultWasSent(t, wire, exit, stdout.String(), stderr.String())
		})
	})
}

// assertResultWasSent checks that the result of a command is possible, and is what the guest sent.
func assertResultWasSent(t *testing.T, wire []byte, exit tunnel.Exit, stdout, stderr string) {
	t.Helper()
	streams := decodeStreams(wire)
	events := decodeEvents(streams[1])
	end := slices.IndexFunc(events, func(e tunnel.Event) bool { return e.Done != nil })
	isExit := func(e tunnel.Event) bool { return e.Exit != nil && *e.Exit == exit }
	if end < 0 || !slices.ContainsFunc(events[:end], isExit) {
		t.Fatalf("%+v was never sent", exit)
	}
	isReportable := exit.Code == exit.Code&0xff && (exit.Signal == 0 || exit.Code > 128)
	Equal(t, "an exit that a shell can report", isReportable, true)
	Equal(t, "the counts", [2]int64{int64(len(stdout)), int64(len(stderr))}, events[end].Done.Sent)
	Equal(t, "stdout was sent", strings.HasPrefix(streams[3], stdout), true)
	Equal(t, "stderr was sent", strings.HasPrefix(streams[5], stderr), true)
}

func FuzzListen(f *testing.F) {
	f.Add(eventFrame(1, listeningEvent))
	f.Add(eventFrame(1, listeningEvent, listeningEvent, listeningEvent, `{"arrivals":{"accepted":-1}}`))
	f.Add(eventFrame(1, `{"done":{}}`))
	f.Fuzz(func(t *testing.T, wire []byte) {
		withReplayGuest(t, []reply{{inputClosed(), wire}}, func(ctx context.Context, c *Client) {
			listener, err := c.Listen(ctx, tunnel.Socket{})
			if err != nil {
				return
			}
			defer listener.Close()
			events := decodeEvents(decodeStreams(wire)[1])
			isListening := func(e tunnel.Event) bool { return e.Listening != nil }
			Equal(t, "the event was sent", slices.ContainsFunc(events, isListening), true)
			// The listener must notice that the guest has gone.
			for {
				if _, err := listener.AcceptStats(ctx); err != nil {
					return
				}
			}
		})
	})
}

func FuzzAccept(f *testing.F) {
	const connected = `{"connected":true}`
	f.Add(slices.Concat(eventFrame(5, connected), dataFrame(7, flagFIN, "hello"), dataFrame(5, 0, "\x00\x00\x00\x00")))
	f.Add(slices.Concat(
		eventFrame(5, connected),
		eventFrame(9, connected),
		dataFrame(9, 0, "\xff\xff\xff\xff"),
		dataFrame(11, flagRST, "cut"),
	))
	f.Add(eventFrame(13, `{"started":true}`))
	lastAcceptOpened := trigger{stream: 3 + 4*pendingAccepts, flags: flagSYN}
	f.Fuzz(func(t *testing.T, wire []byte) {
		replies := []reply{{inputClosed(), eventFrame(1, listeningEvent)}, {lastAcceptOpened, wire}}
		withReplayGuest(t, replies, func(ctx context.Context, c *Client) {
			listener, err := c.Listen(ctx, tunnel.Socket{})
			Must(t, err)
			defer listener.Close()
			offered := offeredConnections(wire)
			for count := 1; ; count++ {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				got, _ := io.ReadAll(conn)
				_ = conn.Close()
				matches := func(sent string) bool { return strings.HasPrefix(sent, string(got)) }
				if count > len(offered) || !slices.ContainsFunc(offered, matches) {
					t.Fatalf("connection %d, with %q, is not among %q", count, got, offered)
				}
			}
		})
	})
}

// offeredConnections returns the data of each call whose first event is Connected.
func offeredConnections(wire []byte) []string {
	var offered []string
	streams := decodeStreams(wire)
	for id, stream := range streams {
		events := decodeEvents(stream)
		if len(events) > 0 && events[0].Connected {
			offered = append(offered, streams[id+2])
		}
	}
	return offered
}
