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

// readOnlyStream returns a stream that reads frames from wire, in short reads.
func readOnlyStream(wire io.Reader) *stream {
	return newStream(struct {
		io.Reader
		io.WriteCloser
	}{Reader: iotest.HalfReader(wire)})
}

func TestStreamDemultiplexesStdout(t *testing.T) {
	t.Parallel()
	roundTrips := func(chunks [][]byte) bool {
		var wire bytes.Buffer
		for _, chunk := range chunks {
			_, _ = stdcopy.NewStdWriter(&wire, stdcopy.Stdout).Write(chunk)
			_, _ = stdcopy.NewStdWriter(&wire, stdcopy.Stderr).Write([]byte(" "))
		}
		got, err := io.ReadAll(readOnlyStream(&wire))
		return err == nil && bytes.Equal(got, bytes.Join(chunks, nil))
	}
	testrig.Must(t, quick.Check(roundTrips, &quick.Config{Rand: rand.New(rand.NewSource(1))}))
}

func TestStreamExplainsItsEnd(t *testing.T) {
	t.Parallel()
	_, err := io.ReadAll(readOnlyStream(strings.NewReader("\x01\x00\x00\x00\x00\x00\x00\x09cut")))
	testrig.Equal(t, "a truncated frame is an error", errors.Is(err, io.ErrUnexpectedEOF), true)
	_, err = io.ReadAll(readOnlyStream(strings.NewReader("\x02\x00\x00\x00\x00\x00\x00\x04oops")))
	testrig.Contains(t, messageAndHint(err), "helper process in the container failed: oops")
}
