package tunnel

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

// Size limits of a frame. A request holds the command line and environment,
// for which Linux allows 2 MiB by default; everything else is small.
const (
	MaxRequestFrame = 16 << 20
	MaxFrame        = 64 << 10
)

// WriteFrame writes message as JSON behind its length, in a single Write.
func WriteFrame[T any](w io.Writer, message T, limit int) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if len(body) > limit {
		return tooLarge(int64(len(body)), limit)
	}
	_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...))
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
		return message, tooLarge(length, limit)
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

func tooLarge(size int64, limit int) error {
	return fmt.Errorf("a message of %d bytes is over the limit of %d", size, limit)
}
