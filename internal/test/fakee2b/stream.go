package fakee2b

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
)

const (
	streamContentType = "application/connect+json"
	// frameHeaderSize covers one byte of flags and a 32-bit length.
	frameHeaderSize = 5
	endOfStreamFlag = 2
)

// Frame encodes one message in the stream of a process. The flags are 0, or 2 for the last message.
func Frame(flags byte, body string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{flags}, uint32(len(body))), body...)
}

// eventStream writes frames to a response for as long as its request lasts, and discards the later ones.
type eventStream struct {
	mu sync.Mutex
	// w is nil once the request has ended.
	w http.ResponseWriter
}

// sendEvent sends an event, which is given as a format for its JSON.
func (s *eventStream) sendEvent(format string, args ...any) {
	s.write(Frame(0, `{"event":`+fmt.Sprintf(format, args...)+`}`))
}

// end sends the last frame, which holds the JSON trailer.
func (s *eventStream) end(trailer string) { s.write(Frame(endOfStreamFlag, trailer)) }

func (s *eventStream) write(frame []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w == nil {
		return
	}
	_, _ = s.w.Write(frame)
	_ = http.NewResponseController(s.w).Flush()
}

// detach must be called before the request's handler returns.
func (s *eventStream) detach() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
}

// sendOutput sends all of a process's "stdout" or "stderr" as data events.
func (s *eventStream) sendOutput(name string, output io.Reader) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := output.Read(buffer)
		if n > 0 {
			encoded, _ := json.Marshal(buffer[:n])
			s.sendEvent(`{"data":{%q:%s}}`, name, encoded)
		}
		if err != nil {
			return
		}
	}
}

// sendExit sends the event that ends a process. Like the real daemon, it leaves out the fields that are zero.
func (s *eventStream) sendExit(code int) {
	const killed = 137
	switch code {
	case 0:
		s.sendEvent(`{"end":{"exited":true,"status":"exit status 0"}}`)
	case killed:
		s.sendEvent(`{"end":{"exitCode":-1,"status":"signal: killed","error":"signal: killed"}}`)
	default:
		s.sendEvent(`{"end":{"exitCode":%d,"exited":true,"status":"exit status %[1]d","error":"exit status %[1]d"}}`,
			code)
	}
}
