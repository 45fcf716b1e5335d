package client

import (
	"context"
	"errors"
	"io"
	"net"
	"testing"
	"testing/iotest"

	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// hostileGuest answers one call as it likes. The real guest cannot be made to.
type hostileGuest func(*tunnel.Call)

func (answer hostileGuest) Dial(context.Context, provider.ID) (io.ReadWriteCloser, error) {
	ours, theirs := net.Pipe()
	go func() {
		t, err := tunnel.Guest(theirs)
		if err != nil {
			return
		}
		defer t.Close()
		if call, err := t.Accept(); err == nil {
			answer(call)
		}
	}()
	return ours, nil
}

func connect(t *testing.T, guest hostileGuest) *Sandbox {
	box, err := Connect(t.Context(), guest, "")
	testrig.Must(t, err)
	t.Cleanup(func() { _ = box.Close() })
	return box
}

func TestABrokenAnswerIsNeverSuccess(t *testing.T) {
	exit, done := tunnel.Event{Exit: &tunnel.Exit{}}, tunnel.Event{Done: &tunnel.Done{Sent: [2]int64{5}}}
	for name, c := range map[string]struct {
		events []tunnel.Event
		want   string
	}{
		"a whole answer":  {[]tunnel.Event{exit, done}, ""},
		"no exit":         {[]tunnel.Event{done}, "did not say how"},
		"no end":          {[]tunnel.Event{exit}, "lost contact"},
		"missing output":  {[]tunnel.Event{exit, {Done: &tunnel.Done{Sent: [2]int64{9}}}}, "lost contact"},
		"impossible exit": {[]tunnel.Event{{Exit: &tunnel.Exit{Code: 256}}, done}, "invalid event"},
		"two exits":       {[]tunnel.Event{{Exit: &tunnel.Exit{Code: 1}}, exit, done}, "invalid event"},
	} {
		t.Run(name, func(t *testing.T) {
			box := connect(t, func(call *tunnel.Call) {
				_, _ = io.WriteString(call.Pipes[0], "hello")
				for _, event := range c.events {
					_ = call.SendEvent(event)
				}
			})
			_, err := box.Execute(t.Context(), Command{})
			if testrig.Equal(t, "failed", err != nil, c.want != ""); err != nil {
				testrig.Contains(t, err.Error(), c.want)
			}
		})
	}
}

func TestAFailedInputIsNotItsEnd(t *testing.T) {
	broken := errors.New("broken disk")
	box := connect(t, func(call *tunnel.Call) {
		_, _ = io.Copy(io.Discard, call.Pipes[0])
		_ = call.SendEvent(tunnel.Event{Done: &tunnel.Done{}})
	})
	if err := box.Upload(t.Context(), "/", iotest.ErrReader(broken)); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestAnEndlessExaminationIsCutOff(t *testing.T) {
	box := connect(t, func(call *tunnel.Call) {
		for err := error(nil); err == nil; {
			_, err = call.Pipes[0].Write(make([]byte, 1<<16))
		}
	})
	if _, err := box.Examine(t.Context(), tunnel.Examine{}); !errors.Is(err, ErrTooMuch) {
		t.Errorf("got %v", err)
	}
}
