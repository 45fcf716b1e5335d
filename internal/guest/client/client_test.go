package client

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"testing/iotest"

	"go.uber.org/goleak"

	"parallel-cc/internal/provider"
	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fakeGuest answers one call in any way that a test likes, and then ends the
// tunnel. The real guest cannot be made to send invalid answers.
type fakeGuest func(*tunnel.Call)

func (answer fakeGuest) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) {
	hostEnd, guestEnd := net.Pipe()
	go func() {
		t, err := tunnel.Guest(guestEnd)
		if err != nil {
			return
		}
		defer t.Close()
		if call, err := t.Accept(); err == nil {
			answer(call)
		}
	}()
	return hostEnd, nil
}

func connect(t *testing.T, guest fakeGuest) *Client {
	t.Helper()
	c, err := Connect(t.Context(), guest, "")
	Must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestABrokenAnswerIsNeverSuccess(t *testing.T) {
	t.Parallel()
	exit := tunnel.Event{Exit: &tunnel.Exit{}}
	done := tunnel.Event{Done: &tunnel.Done{Sent: [2]int64{5}}}
	for name, test := range map[string]struct {
		events  []tunnel.Event
		wantErr string
	}{
		"a whole answer":  {[]tunnel.Event{exit, done}, ""},
		"no exit":         {[]tunnel.Event{done}, "did not report the command's exit status"},
		"no end":          {[]tunnel.Event{exit}, "lost contact"},
		"missing output":  {[]tunnel.Event{exit, {Done: &tunnel.Done{Sent: [2]int64{9}}}}, "lost contact"},
		"impossible exit": {[]tunnel.Event{{Exit: &tunnel.Exit{Code: 256}}, done}, "invalid event"},
		"two exits":       {[]tunnel.Event{{Exit: &tunnel.Exit{Code: 1}}, exit, done}, "invalid event"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := connect(t, func(call *tunnel.Call) {
				_, _ = io.WriteString(call.Pipes[0], "hello")
				for _, event := range test.events {
					_ = call.SendEvent(event)
				}
			})
			_, err := c.Execute(t.Context(), Command{})
			Equal(t, "failed", err != nil, test.wantErr != "")
			if err != nil {
				Contains(t, err.Error(), test.wantErr)
			}
		})
	}
}

func TestAFailedInputIsNotItsEnd(t *testing.T) {
	t.Parallel()
	broken := errors.New("broken disk")
	c := connect(t, func(call *tunnel.Call) {
		_, _ = io.Copy(io.Discard, call.Pipes[0])
		_ = call.SendEvent(tunnel.Event{Done: &tunnel.Done{}})
	})
	if err := c.Upload(t.Context(), "/", iotest.ErrReader(broken)); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestAnEndlessExaminationIsCutOff(t *testing.T) {
	t.Parallel()
	c := connect(t, func(call *tunnel.Call) {
		for {
			if _, err := call.Pipes[0].Write(make([]byte, 1<<16)); err != nil {
				return
			}
		}
	})
	if _, err := c.Examine(t.Context(), tunnel.Examine{}); !errors.Is(err, ErrLimitExceeded) {
		t.Errorf("got %v", err)
	}
}
