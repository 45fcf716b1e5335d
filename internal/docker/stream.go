package docker

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

// maxComplaint bounds how much of the guest's stderr is kept to explain its end.
const maxComplaint = 2048

// stream is a container's stdin and stdout. The SDK's stdcopy would cost a
// goroutine and a copy, and takes a truncated frame for a clean end.
type stream struct {
	conn      io.ReadWriteCloser
	frames    *bufio.Reader
	left      int64 // of the current stdout frame
	ended     error
	complaint strings.Builder
	closing   sync.Once
}

func newStream(conn io.ReadWriteCloser) *stream {
	return &stream{conn: conn, frames: bufio.NewReaderSize(conn, 128<<10)}
}

func (s *stream) Write(p []byte) (int, error) { return s.conn.Write(p) }

func (s *stream) Close() (err error) {
	s.closing.Do(func() { err = s.conn.Close() })
	return err
}

// awaitOutput returns once there is stdout to read.
func (s *stream) awaitOutput() error {
	for s.left == 0 && s.ended == nil {
		s.ended = s.nextFrame()
	}
	return s.ended
}

func (s *stream) Read(p []byte) (int, error) {
	if err := s.awaitOutput(); err != nil {
		return 0, s.explain(err)
	}
	n, err := s.frames.Read(p[:min(int64(len(p)), s.left)])
	s.left -= int64(n)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// nextFrame reads a header: the stream's number, three zeros, and the length.
func (s *stream) nextFrame() error {
	const stdout = 1
	var header [8]byte
	if _, err := io.ReadFull(s.frames, header[:]); err != nil {
		return err
	}
	length := int64(binary.BigEndian.Uint32(header[4:]))
	if header[0] == stdout {
		s.left = length
		return nil
	}
	kept := min(length, int64(maxComplaint-s.complaint.Len()))
	if _, err := io.CopyN(&s.complaint, s.frames, kept); err != nil {
		return err
	}
	_, err := io.CopyN(io.Discard, s.frames, length-kept)
	return err
}

func (s *stream) explain(err error) error {
	if complaint := strings.TrimSpace(s.complaint.String()); complaint != "" {
		return fmt.Errorf("the guest said: %s", complaint)
	}
	return err
}

// leasedStream is the stream over a network to a sandbox that is not kept.
type leasedStream struct{ *stream }

// Silence implements provider.Leased.
func (leasedStream) Silence() time.Duration { return silenceLimit }
