package cmd

import (
	"context"
	"errors"
	"io"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestACancellableWriterGivesUpOnABlockedWrite(t *testing.T) {
	t.Parallel()
	reader, pipe := io.Pipe()
	defer reader.Close()
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("interrupted")
	// Reading only the first byte proves that the write has started, and leaves it blocked.
	go func() {
		_, _ = reader.Read(make([]byte, 1))
		cancel(cause)
	}()
	writer := newCancellableWriter(ctx, pipe)
	data := []byte("abc")
	_, err := writer.Write(data)
	Equal(t, "error of the blocked write", err, cause)
	_, err = writer.Write(data)
	Equal(t, "error of a later write", err, cause)

	clear(data)
	rest := make([]byte, 2)
	_, err = io.ReadFull(reader, rest)
	Must(t, err)
	Equal(t, "the rest of the abandoned write", string(rest), "bc")
}

func TestACancellableWriterPassesOnErrors(t *testing.T) {
	t.Parallel()
	reader, pipe := io.Pipe()
	Must(t, reader.Close())
	_, err := newCancellableWriter(t.Context(), pipe).Write([]byte("a"))
	Equal(t, "error", err, io.ErrClosedPipe)
}
