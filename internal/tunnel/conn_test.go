package tunnel

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

func TestOnlyACleanEndReadsAsEOF(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name string
		end  func(host *Tunnel, conn *Conn)
		want error
	}{
		{"a half-close", func(_ *Tunnel, conn *Conn) { _ = conn.CloseWrite() }, nil},
		{"a close", func(_ *Tunnel, conn *Conn) { _ = conn.Close() }, nil},
		{"a reset", func(_ *Tunnel, conn *Conn) { conn.Reset() }, errReset},
		{"a lost tunnel", func(host *Tunnel, _ *Conn) { _ = host.Close() }, errReset},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			pair := newTunnelPair(t)
			writer, reader := pair.connect(t)
			_, err := io.WriteString(writer, "last words")
			must(t, err)
			_, err = reader.Read(make([]byte, len("last ")))
			must(t, err)

			test.end(pair.host, writer)
			got, err := io.ReadAll(reader)
			if string(got) != "words" || !errors.Is(err, test.want) {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestManyConnectionsShareOneWindow(t *testing.T) {
	t.Parallel()
	pair := newTunnelPair(t)
	for range sharedWindow / minWindow {
		pair.connect(t)
	}
	sent := bytes.Repeat([]byte("0123456789"), streamWindow/10)

	blocked, silent := pair.connect(t)
	go func() {
		// Reading the underlying pipe acknowledges nothing.
		_, _ = io.CopyN(io.Discard, silent.Conn, minWindow)
		_ = silent.Close()
	}()
	if n, err := blocked.Write(sent); n != minWindow || err == nil {
		t.Errorf("with no reader, wrote %d bytes: %v", n, err)
	}

	writer, reader := pair.connect(t)
	go func() {
		_, _ = writer.Write(sent)
		_ = writer.Close()
	}()
	if got, err := io.ReadAll(reader); !bytes.Equal(got, sent) || err != nil {
		t.Errorf("with a reader, %d of %d bytes arrived: %v", len(got), len(sent), err)
	}
}
