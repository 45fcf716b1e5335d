package testrig

import (
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// ServeDockerSocket calls serve for each connection to a new Unix socket, and returns the socket as a DOCKER_HOST.
func ServeDockerSocket(t testing.TB, serve func(net.Conn)) string {
	t.Helper()
	socket := filepath.Join(TempDir(t), "docker.sock")
	listener, err := net.Listen("unix", socket)
	Must(t, err)
	serveAll(t, listener, serve)
	return "unix://" + socket
}

// Fault is what a FaultyProxy does to a request.
type Fault int

// The faults that a FaultyProxy can inject.
const (
	// FaultNone forwards the request and its response unchanged.
	FaultNone Fault = iota
	// FaultReset closes the connection before the engine gets the request.
	FaultReset
	// FaultDropResponse closes the connection after the engine has handled the request.
	FaultDropResponse
	// FaultStall lets the engine handle the request, and never delivers the response.
	FaultStall
)

// FaultyProxy starts a proxy for the engine at host, and returns the proxy's DOCKER_HOST. The function decide
// gets the method and path of each request, and chooses the fault.
func FaultyProxy(t testing.TB, host string, decide func(requestLine string) Fault) string {
	t.Helper()
	return ServeDockerSocket(t, func(client net.Conn) {
		engine, err := net.Dial("unix", strings.TrimPrefix(host, "unix://"))
		if err != nil {
			return
		}
		defer engine.Close()
		responses := &faultyWriter{client: client}
		// This goroutine ends when either connection is closed.
		go func() {
			_, _ = io.Copy(responses, engine)
			_ = client.Close()
		}()
		chunk := make([]byte, 64<<10)
		for {
			n, err := client.Read(chunk)
			if line, _, ok := strings.Cut(string(chunk[:n]), " HTTP/1.1\r\n"); ok {
				fault := decide(line)
				responses.set(fault)
				if fault == FaultReset {
					return
				}
			}
			// A read can return data together with an error, so the data is forwarded first.
			_, _ = engine.Write(chunk[:n])
			if err != nil {
				return
			}
		}
	})
}

// faultyWriter passes the engine's responses to the client, subject to the fault of the latest request.
type faultyWriter struct {
	client net.Conn
	mu     sync.Mutex
	fault  Fault
}

func (w *faultyWriter) set(fault Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = fault
}

func (w *faultyWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	fault := w.fault
	w.mu.Unlock()
	switch fault {
	case FaultDropResponse:
		return 0, io.ErrClosedPipe
	case FaultStall:
		return len(p), nil
	default:
		return w.client.Write(p)
	}
}
