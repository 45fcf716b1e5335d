package e2b

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

// The daemon's streams use the Connect protocol. Each frame has one byte of flags, a 32-bit length, and JSON.
const (
	frameHeaderSize = 5
	maxFrameSize    = 8 << 20
	// endOfStreamFlag marks the last frame of a stream, whether or not that frame reports an error.
	endOfStreamFlag = 2
)

var errStreamCut = errors.New("lost the connection to E2B")

// frame is one message in the stream of a process. The daemon omits every field that is zero, even an exit code.
type frame struct {
	Event struct {
		Start *struct{ Pid uint32 }
		Data  struct{ Stdout, Stderr []byte }
		End   *struct {
			ExitCode int
			Status   string
		}
	}
	Error *struct{ Code, Message string }
}

func encodeFrame(body []byte) []byte {
	const noFlags = 0
	return append(binary.BigEndian.AppendUint32([]byte{noFlags}, uint32(len(body))), body...)
}

// readFrame treats the end of the stream as a failure, because the event that ends the process comes before it.
func readFrame(r io.Reader) (frame, error) {
	var header [frameHeaderSize]byte
	if err := readFull(r, header[:]); err != nil {
		return frame{}, err
	}
	flags := header[0]
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxFrameSize || flags&^endOfStreamFlag != 0 {
		return frame{}, errMalformed
	}
	body := make([]byte, size)
	if err := readFull(r, body); err != nil {
		return frame{}, err
	}
	var f frame
	if json.Unmarshal(body, &f) != nil {
		return frame{}, errMalformed
	}
	if f.Error != nil {
		message := fmt.Sprintf("E2B returned an error: %.500s", cmp.Or(f.Error.Message, f.Error.Code))
		return frame{}, &apiError{status: http.StatusOK, message: message}
	}
	if flags == endOfStreamFlag {
		return frame{}, errors.New("E2B closed the connection before the command ended")
	}
	return f, nil
}

// readFull does not wrap the reader's error, because an io.EOF in the chain would pass for a process's success.
func readFull(r io.Reader, buffer []byte) error {
	if _, err := io.ReadFull(r, buffer); err != nil {
		return fmt.Errorf("%w: %s", errStreamCut, err.Error())
	}
	return nil
}
