package tunnel

import (
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

// When yamux shuts down, each blocked reader of a stream spins until yamux has closed that stream. A few hundred
// readers keep it from doing so for minutes. So they are called out of yamux first, and wait for the shutdown here.

// stream is a yamux stream whose reader does not spin.
type stream struct {
	*yamux.Stream
	tunnel *Tunnel
}

// streamSource opens or accepts the next stream of a tunnel.
type streamSource func() (*yamux.Stream, error)

// nextStream returns the next stream from source.
func (t *Tunnel) nextStream(source streamSource) (*stream, error) {
	next, err := source()
	if err != nil {
		return nil, err
	}
	return &stream{Stream: next, tunnel: t}, nil
}

func (s *stream) Read(p []byte) (int, error) {
	readers := &s.tunnel.readers
	if readers.add(s.Stream) {
		n, err := s.Stream.Read(p)
		wasInterrupted := readers.remove(s.Stream)
		if !wasInterrupted || !errors.Is(err, yamux.ErrTimeout) {
			return n, err
		}
	}
	<-s.tunnel.Ended()
	_ = s.tunnel.mux.Close() // It returns once every stream is closed, and a closed stream's Read never waits.
	return s.Stream.Read(p)
}

// readerSet holds the streams that are being read. Its zero value is ready to use, and it is safe for concurrent use.
type readerSet struct {
	mu          sync.Mutex
	streams     map[*yamux.Stream]bool
	interrupted bool
}

// add returns false, and does nothing, after interrupt.
func (r *readerSet) add(s *yamux.Stream) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.interrupted {
		return false
	}
	if r.streams == nil {
		r.streams = map[*yamux.Stream]bool{}
	}
	r.streams[s] = true
	return true
}

// remove reports whether interrupt has been called.
func (r *readerSet) remove(s *yamux.Stream) (interrupted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.streams, s)
	return r.interrupted
}

// interrupt makes every read that is waiting for data time out.
func (r *readerSet) interrupt() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.interrupted = true
	for s := range r.streams {
		_ = s.SetReadDeadline(time.Now())
	}
}
