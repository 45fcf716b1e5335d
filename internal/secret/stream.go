package secret

import (
	"io"
	"sync"
)

// Stream is a writer that masks secrets, even if a secret is split across writes. It is safe for concurrent use.
type Stream struct {
	masker *Masker
	out    io.Writer

	mu       sync.Mutex
	buffered unscanned
}

// Stream returns a masking writer that writes to out. The caller must call Flush after the last write.
func (m *Masker) Stream(out io.Writer) *Stream {
	return &Stream{masker: m, out: out}
}

// Write masks and writes p at once, except for an ending that may be the start of a secret, which it buffers.
func (s *Stream) Write(p []byte) (int, error) {
	return len(p), s.write(string(p), moreMayFollow)
}

// Flush masks and writes whatever is buffered.
func (s *Stream) Flush() error {
	return s.write("", endOfInput)
}

func (s *Stream) write(text string, mode scanMode) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.buffered.text += text
	masked, rest := s.masker.scan(s.buffered, mode)
	s.buffered = rest
	if masked == "" {
		return nil
	}
	_, err := io.WriteString(s.out, masked)
	return err
}
