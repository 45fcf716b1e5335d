package docker

import (
	"bytes"
	"errors"
	"io"
	"math/rand"
	"strings"
	"testing"
	"testing/iotest"
	"testing/quick"

	"github.com/docker/docker/pkg/stdcopy"

	"parallel-cc/internal/test/testrig"
)

func streamOf(wire io.Reader) *stream {
	return newStream(struct {
		io.Reader
		io.WriteCloser
	}{Reader: iotest.HalfReader(wire)})
}

func TestStreamUndoesTheEnginesFraming(t *testing.T) {
	testrig.Must(t, quick.Check(func(chunks [][]byte) bool {
		var wire bytes.Buffer
		for _, chunk := range chunks {
			_, _ = stdcopy.NewStdWriter(&wire, stdcopy.Stdout).Write(chunk)
			_, _ = stdcopy.NewStdWriter(&wire, stdcopy.Stderr).Write([]byte(" "))
		}
		got, err := io.ReadAll(streamOf(&wire))
		return err == nil && bytes.Equal(got, bytes.Join(chunks, nil))
	}, &quick.Config{Rand: rand.New(rand.NewSource(1))}))
}

func TestStreamExplainsItsEnd(t *testing.T) {
	_, err := io.ReadAll(streamOf(strings.NewReader("\x01\x00\x00\x00\x00\x00\x00\x09cut")))
	testrig.Equal(t, "a truncated frame is an error", errors.Is(err, io.ErrUnexpectedEOF), true)
	_, err = io.ReadAll(streamOf(strings.NewReader("\x02\x00\x00\x00\x00\x00\x00\x04oops")))
	testrig.Contains(t, told(err), "the guest said: oops")
}

func TestFailureBehindStatus200(t *testing.T) {
	var log testrig.Buffer
	const answer = `{"status":"Downloading","id":"a","progressDetail":{"current":1000,"total":4000}}{"errorDetail":{"message":"disk full"}}`
	testrig.Contains(t, told(followProgress(t.Context(), strings.NewReader(answer), &log, nil)), "disk full")
	testrig.Contains(t, log.String(), "1kB of 4kB")
	testrig.Contains(t, told(followProgress(t.Context(), strings.NewReader(answer[:20]), &log, nil)), "broke off")
}
