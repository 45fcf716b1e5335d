package proxy

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	. "parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// postHeader announces a body of four bytes.
const postHeader = "POST http://public.test/ HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\n"

// open sends a request on a new connection, and waits until the proxy dials the target.
func (f *fixture) open(request string) *net.TCPConn {
	conn := f.connect(request)
	f.calls.WaitFor(f.t, "dial")
	return conn
}

// drain drains the proxy's only connection, and returns all warnings so far.
func (f *fixture) drain(timeout time.Duration, state ClientState) string {
	ctx, cancel := context.WithTimeout(f.t.Context(), timeout)
	defer cancel()
	f.proxy.Drain(ctx, state, func() tunnel.AcceptStats { return tunnel.AcceptStats{Accepted: 1} })
	return f.log.String()
}

func (f *fixture) openConnections() int {
	clients := f.proxy.clients
	clients.mu.Lock()
	defer clients.mu.Unlock()
	return len(clients.open)
}

// sawHalfClose reports whether the proxy has read the end of some open connection's stream.
func (f *fixture) sawHalfClose() bool {
	clients := f.proxy.clients
	clients.mu.Lock()
	defer clients.mu.Unlock()
	for client := range clients.open {
		client.mu.Lock()
		isHalfClosed := client.halfCloseTimer != nil
		client.mu.Unlock()
		if isHalfClosed {
			return true
		}
	}
	return false
}

// startSilentServer starts a server that reads a request, writes a greeting, and is then silent until the test ends.
func startSilentServer(t *testing.T, greeting string) string {
	return ServeTCP(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, greeting)
		<-t.Context().Done()
	})
}

func TestHalfClosedClientGetsItsResponse(t *testing.T) {
	t.Parallel()
	halfClosed := make(chan struct{})
	origin := StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-halfClosed:
			RespondWith("page")(w, r)
		case <-t.Context().Done():
		}
	})
	f := startFixture(t, "public.test", origin.Address())
	conn := f.open(plainRequest)
	Must(t, conn.CloseWrite())
	Eventually(t, "the half-close to arrive", f.sawHalfClose)
	close(halfClosed)
	response, err := io.ReadAll(conn)
	Must(t, err)
	Contains(t, string(response), "200 OK", "page")
}

func TestSilentServerTimesOutOnlyAfterAHalfClose(t *testing.T) {
	t.Parallel()
	const timeout = 50 * time.Millisecond
	for request, greeting := range map[string]string{
		plainRequest:   "",
		connectRequest: "",
		socksRequest:   "",
		upgradeRequest: upgradeResponse,
	} {
		f := newFixture(t, "public.test", startSilentServer(t, greeting))
		f.proxy.clients.halfCloseTimeout = timeout
		conn := f.start().open(request)
		time.Sleep(3 * timeout) // The connection must survive a silence that is longer than the timeout.
		Equal(t, "connections before the half-close", f.openConnections(), 1)
		Must(t, conn.CloseWrite())
		Eventually(t, "the end of "+request, func() bool { return f.openConnections() == 0 })
	}
}

func TestSlowReaderDoesNotTimeOut(t *testing.T) {
	t.Parallel()
	proxyEnd, sandboxEnd := net.Pipe()
	ctx, client := New(Options{}, &Buffer{}).clients.add(t.Context(), proxyEnd)
	defer client.Close()
	go func() { _, _ = io.WriteString(client, "ab") }()
	_, err := sandboxEnd.Read(make([]byte, 1))
	Must(t, err)
	client.cancelUnlessWriting()
	Must(t, ctx.Err())
}

func TestBrokenResponseResetsTheClient(t *testing.T) {
	t.Parallel()
	for _, request := range []string{plainRequest, connectRequest + plainRequest, socksRequest + plainRequest} {
		received := make(chan struct{})
		origin := ServeTCP(t, func(conn net.Conn) {
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\npart$")
			<-received
			tunnel.Reset(conn)
		})
		response := bufio.NewReader(startFixture(t, "public.test", origin).open(request))
		_, err := response.ReadString('$')
		close(received)
		Must(t, err)
		_, err = io.ReadAll(response)
		Equal(t, "a clean end for "+request, err == nil, false)
	}
}

func TestDrainDoesNotWaitForResponses(t *testing.T) {
	t.Parallel()
	for _, request := range []string{plainRequest, postHeader + "note", connectRequest, socksRequest} {
		f := startFixture(t, "public.test", startSilentServer(t, ""))
		Must(t, f.open(request).CloseWrite())
		Equal(t, "warnings with no response to "+request, f.drain(WaitTimeout, ClientsExited), "")
	}
	f := startFixture(t, "public.test", startSilentServer(t, ""))
	f.open(connectRequest)
	Equal(t, "warnings with a client that is still running", f.drain(WaitTimeout, ClientsMayBeRunning), "")
}

func TestDrainWarnsAboutUndeliveredData(t *testing.T) {
	t.Parallel()
	for _, request := range []string{postHeader, connectRequest, socksRequest} {
		f := newFixture(t, "public.test", "")
		// A pipe has no buffer, so nothing is delivered until the server's end is read.
		proxyEnd, serverEnd := net.Pipe()
		f.network.Dial = func(context.Context, string, string) (net.Conn, error) {
			_, _ = io.WriteString(&f.calls, "dial")
			return proxyEnd, nil
		}
		Must(t, f.start().open(request+"note").CloseWrite())
		Contains(t, f.drain(2*flushDelay, ClientsExited), "connections closed early: 1")

		var delivered Buffer
		go func() { _, _ = io.Copy(&delivered, serverEnd) }()
		Equal(t, "warnings once the server reads", strings.Count(f.drain(WaitTimeout, ClientsExited), "\n"), 1)
		delivered.WaitFor(t, "note")
	}
}
