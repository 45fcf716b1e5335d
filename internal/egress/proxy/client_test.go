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

const (
	plainRequest   = "GET http://public.test/ HTTP/1.0\r\n\r\n"
	connectRequest = "CONNECT public.test:80 HTTP/1.1\r\nHost: x\r\n\r\n"
	socksRequest   = "\x05\x01\x00\x05\x01\x00\x03\x0bpublic.test\x00\x50"
	upgradeRequest = "GET http://public.test/ HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
)

// open sends a request on a new connection, and waits until its target is dialled.
func (w *world) open(request string) *net.TCPConn {
	conn, err := net.Dial("tcp", w.address)
	Must(w, err)
	w.Cleanup(func() { _ = conn.Close() })
	Must(w, conn.SetDeadline(time.Now().Add(Patience)))
	_, err = io.WriteString(conn, request)
	Must(w, err)
	w.steps.Await(w, "dial")
	return conn.(*net.TCPConn)
}

func (w *world) drain(limit time.Duration, mayLive bool) (said string) {
	ctx, cancel := context.WithTimeout(w.Context(), limit)
	defer cancel()
	w.Drain(ctx, mayLive, func() tunnel.Arrivals { return tunnel.Arrivals{Accepted: 1} })
	return w.said.String()
}

func (w *world) openConnections() int {
	w.roster.Lock()
	defer w.roster.Unlock()
	return len(w.roster.open)
}

// silentServer says its opening, and nothing more until the test ends.
func silentServer(t *testing.T, opening string) string {
	return ServeTCP(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, opening)
		<-t.Context().Done()
	})
}

func TestAHalfClosedClientGetsItsAnswer(t *testing.T) {
	w := newWorld(t, "public.test", StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(50 * time.Millisecond) // so that the half-close comes first
		Says("page")(w, r)
	}).Address())
	conn := w.open(plainRequest)
	Must(t, conn.CloseWrite())
	answer, err := io.ReadAll(conn)
	Must(t, err)
	Contains(t, string(answer), "200 OK", "page")
}

func TestASilentServerDoesNotKeepAClosedClient(t *testing.T) {
	for request, opening := range map[string]string{
		plainRequest: "", connectRequest: "", socksRequest: "",
		upgradeRequest: "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
	} {
		w := planWorld(t, "public.test", silentServer(t, opening))
		w.linger = 50 * time.Millisecond
		conn := w.start().open(request)
		time.Sleep(3 * w.linger)
		Equal(t, "connections before the close", w.openConnections(), 1)
		Must(t, conn.CloseWrite())
		Eventually(t, "the end of "+request, func() bool { return w.openConnections() == 0 })
	}
}

func TestASlowReaderIsNotTakenForSilence(t *testing.T) {
	ours, theirs := net.Pipe()
	life, c := New(nil, nil, &Buffer{}).admit(t.Context(), ours)
	defer c.Close()
	go func() { _, _ = io.WriteString(c, "ab") }()
	_, err := theirs.Read(make([]byte, 1))
	Must(t, err)
	c.giveUp()
	Must(t, life.Err())
}

func TestABrokenAnswerIsAReset(t *testing.T) {
	for _, request := range []string{plainRequest, connectRequest + plainRequest, socksRequest + plainRequest} {
		seen := make(chan struct{})
		conn := newWorld(t, "public.test", ServeTCP(t, func(conn net.Conn) {
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\npart$")
			<-seen
			tunnel.Reset(conn)
		})).open(request)
		answer := bufio.NewReader(conn)
		_, err := answer.ReadString('$')
		close(seen)
		Must(t, err)
		_, err = io.ReadAll(answer)
		Equal(t, "a clean end for "+request, err == nil, false)
	}
}

func TestDrainingWaitsOnlyForWhatWasSent(t *testing.T) {
	const post = "POST http://public.test/ HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\nnote"
	for _, request := range []string{plainRequest, post, connectRequest, socksRequest} {
		w := newWorld(t, "public.test", silentServer(t, ""))
		Must(t, w.open(request).CloseWrite())
		Equal(t, "with no answer to "+request, w.drain(Patience, false), "")
	}
	w := newWorld(t, "public.test", silentServer(t, ""))
	w.open(connectRequest)
	Equal(t, "with a client that lives on", w.drain(Patience, true), "")
}

func TestDrainingWarnsOfWhatItCuts(t *testing.T) {
	const post = "POST http://public.test/ HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\n"
	for _, request := range []string{post, connectRequest, socksRequest} {
		w := planWorld(t, "public.test", "")
		origin, server := net.Pipe() // which takes nothing until it is read
		w.network.Dial = func(context.Context, string, string) (net.Conn, error) {
			_, _ = io.WriteString(&w.steps, "dial")
			return origin, nil
		}
		Must(t, w.start().open(request+"note").CloseWrite())
		Contains(t, w.drain(2*moment, false), "connections cut short: 1")

		var got Buffer
		go func() { _, _ = io.Copy(&got, server) }()
		Equal(t, "warnings once the server reads", strings.Count(w.drain(Patience, false), "\n"), 1)
		got.Await(t, "note")
	}
}
