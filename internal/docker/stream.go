package docker

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
)

const (
	// maxStderr bounds how much of the guest's stderr is kept to explain why it ended.
	maxStderr      = 2048
	readBufferSize = 128 << 10
	// stdoutFrame is the first byte of the header of a frame that carries stdout.
	stdoutFrame = 1
)

// stream writes a container's stdin, and reads its stdout from the engine's multiplexed frames. It does not use the
// SDK's stdcopy, which would cost a goroutine and a copy, and which treats a truncated frame as a clean end.
type stream struct {
	conn   io.ReadWriteCloser
	frames *bufio.Reader
	// remaining counts the unread bytes of the current stdout frame.
	remaining int64
	// readErr is the error that ended the search for the next stdout frame.
	readErr   error
	stderr    strings.Builder
	closeOnce sync.Once
}

func newStream(conn io.ReadWriteCloser) *stream {
	return &stream{conn: conn, frames: bufio.NewReaderSize(conn, readBufferSize)}
}

func (s *stream) Write(p []byte) (int, error) { return s.conn.Write(p) }

// Close may be called more than once, and while a Read is in progress.
func (s *stream) Close() error {
	var err error
	s.closeOnce.Do(func() { err = s.conn.Close() })
	return err
}

func (s *stream) Read(p []byte) (int, error) {
	if err := s.awaitOutput(); err != nil {
		return 0, s.explain(err)
	}
	n, err := s.frames.Read(p[:min(int64(len(p)), s.remaining)])
	s.remaining -= int64(n)
	if errors.Is(err, io.EOF) {
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

// awaitOutput blocks until there is stdout to read, or the stream has ended.
func (s *stream) awaitOutput() error {
	for s.remaining == 0 && s.readErr == nil {
		s.readErr = s.nextFrame()
	}
	return s.readErr
}

// nextFrame reads a frame's header, which holds the stream's number, three zero bytes and the length.
// It leaves the content of a stdout frame for Read, and consumes that of any other frame as stderr.
func (s *stream) nextFrame() error {
	var header [8]byte
	if _, err := io.ReadFull(s.frames, header[:]); err != nil {
		return err
	}
	length := int64(binary.BigEndian.Uint32(header[4:]))
	if header[0] == stdoutFrame {
		s.remaining = length
		return nil
	}
	kept := min(length, int64(maxStderr-s.stderr.Len()))
	if _, err := io.CopyN(&s.stderr, s.frames, kept); err != nil {
		return err
	}
	_, err := io.CopyN(io.Discard, s.frames, length-kept)
	return err
}

// explain returns the guest's stderr as an error, or err if the guest wrote nothing there.
func (s *stream) explain(err error) error {
	if stderr := strings.TrimSpace(s.stderr.String()); stderr != "" {
		return fmt.Errorf("parallel-cc's helper process in the container failed: %s", stderr)
	}
	return err
}
