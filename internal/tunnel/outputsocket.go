package tunnel

import (
	"io"
	"net"
	"os"
	"sync"
)

// An output socket takes over from a busy pipe, because yamux copies every byte twice more than a socket does.
//
// The host creates a pair of sockets, writes the id of the pipe's stream into it, and passes one end to the guest
// along with its next frame. The guest closes the pipe, and sends the rest of the data to that socket. So the host
// reads the pipe to its end, and then the socket. An old guest or a relay reads the frame without the socket, which
// the kernel then closes. All the data stays on the pipe, and the socket is empty.

// busyOutputSize is how much data a pipe carries before the host offers an output socket.
const busyOutputSize = 1 << 20

// MessageWriter is implemented by a Unix socket. The host offers output sockets only if its connection is one.
type MessageWriter interface {
	WriteMsgUnix(b, oob []byte, addr *net.UnixAddr) (n, oobn int, err error)
}

// Splicer is a writer that can take data from a socket without copying it.
type Splicer interface {
	// Splice takes data for as long as it can, and returns how much. The caller copies whatever is left.
	Splice(socket *os.File) int64
}

// ReceiveOutput copies a pipe to w, and returns the number of bytes. It offers a socket for a command's busy output.
func (c *Call) ReceiveOutput(index int, w io.Writer) (int64, error) {
	pipe := c.streams[index]
	if c.Request.Exec == nil || c.tunnel.offers == nil {
		return Copy(w, pipe)
	}
	first, err := Copy(w, io.LimitReader(pipe, busyOutputSize))
	if err != nil || first < busyOutputSize {
		return first, err
	}
	rest, err := c.receiveBusyOutput(pipe, w)
	return first + rest, err
}

func (c *Call) receiveBusyOutput(pipe *stream, w io.Writer) (int64, error) {
	offer, ok := c.tunnel.offerSocket(pipe.StreamID())
	if !ok {
		return Copy(w, pipe)
	}
	defer offer.hostEnd.Close()
	defer c.interruptAtEnd(offer.hostEnd)()

	received, err := Copy(w, pipe)
	// If the guest's end has not been sent yet, the socket ends only once it is closed here.
	_ = offer.guestEnd.Close()
	if err != nil {
		return received, err
	}
	if splicer, ok := w.(Splicer); ok {
		received += splicer.Splice(offer.hostEnd)
	}
	rest, err := Copy(w, socketReader{offer.hostEnd})
	return received + rest, err
}

// interruptAtEnd ends a socket when the call is closed or the tunnel ends. The data that has arrived stays readable.
func (c *Call) interruptAtEnd(socket *os.File) (stop func()) {
	stopped := make(chan struct{})
	go func() {
		select {
		case <-c.closed:
		case <-c.tunnel.Ended():
		case <-stopped:
			return
		}
		shutDownSocket(socket)
	}()
	return func() { close(stopped) }
}

// socketReader treats every error as the end of the data. A socket that was closed before its id was read
// gives ECONNRESET, and the byte counts of the Done event show whether anything is missing.
type socketReader struct{ socket *os.File }

func (r socketReader) Read(p []byte) (int, error) {
	n, err := r.socket.Read(p)
	if err != nil {
		return n, io.EOF
	}
	return n, nil
}

// socketOffer holds both ends of an output socket.
type socketOffer struct{ hostEnd, guestEnd *os.File }

// Output returns the guest's writer for a pipe of an Exec call, which moves to an output socket if one arrives.
// It must not be used concurrently. Closing the call interrupts it, and ends the output.
func (c *Call) Output(index int) io.Writer {
	pipe := c.streams[index]
	c.tunnel.sockets.expect(pipe.StreamID())
	return outputWriter{pipe: pipe, sockets: c.tunnel.sockets}
}

type outputWriter struct {
	pipe    *stream
	sockets *socketTable
}

func (w outputWriter) Write(p []byte) (int, error) {
	socket := w.sockets.get(w.pipe.StreamID())
	if socket == nil {
		return w.pipe.Write(p)
	}
	_ = w.pipe.Close() // The host reads the socket once the pipe has ended. Only the first call has an effect.
	return socket.Write(p)
}

// socketTable holds the output sockets that the guest has received. It is safe for concurrent use.
type socketTable struct {
	mu sync.Mutex
	// byStreamID has an entry for each pipe that may get a socket, which is nil until then.
	byStreamID map[uint32]*os.File
}

func newSocketTable() *socketTable { return &socketTable{byStreamID: map[uint32]*os.File{}} }

// expect lets a pipe get a socket, until remove is called.
func (t *socketTable) expect(streamID uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.byStreamID[streamID] = nil
}

// add takes ownership of a socket. It closes one that no pipe expects.
func (t *socketTable) add(streamID uint32, socket *os.File) {
	t.mu.Lock()
	defer t.mu.Unlock()
	earlier, isExpected := t.byStreamID[streamID]
	if !isExpected || earlier != nil {
		_ = socket.Close()
		return
	}
	t.byStreamID[streamID] = socket
}

// get returns nil if the pipe has no socket.
func (t *socketTable) get(streamID uint32) *os.File {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byStreamID[streamID]
}

// remove closes the socket of a pipe, if it has one.
func (t *socketTable) remove(streamID uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if socket := t.byStreamID[streamID]; socket != nil {
		_ = socket.Close()
	}
	delete(t.byStreamID, streamID)
}
