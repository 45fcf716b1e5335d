package tunnel

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// These are the size limits of a frame. A request holds a command line and an environment,
// for which Linux allows 2 MiB by default. Every other message is small.
const (
	MaxRequestFrame = 16 << 20
	MaxFrame        = 64 << 10
)

// WriteFrame writes the length of message, and then message as JSON. It uses a
// single Write, so that concurrent frames do not interleave.
func WriteFrame[T any](w io.Writer, message T, limit int) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(body) > limit {
		return frameTooLarge(int64(len(body)), limit)
	}
	header := binary.BigEndian.AppendUint32(nil, uint32(len(body)))
	_, err = w.Write(append(header, body...))
	return err
}

// ReadFrame reads one message written by WriteFrame.
func ReadFrame[T any](r io.Reader, limit int) (T, error) {
	var message T
	var header [4]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return message, err
	}
	length := int64(binary.BigEndian.Uint32(header[:]))
	if length > int64(limit) {
		return message, frameTooLarge(length, limit)
	}
	body := make([]byte, length)
	if _, err := io.ReadFull(r, body); err != nil {
		return message, fmt.Errorf("truncated message: %w", err)
	}
	if err := json.Unmarshal(body, &message); err != nil {
		return message, fmt.Errorf("malformed message: %w", err)
	}
	return message, nil
}

func frameTooLarge(size int64, limit int) error {
	return fmt.Errorf("a message of %d bytes is larger than the limit of %d bytes", size, limit)
}
