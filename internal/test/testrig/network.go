package testrig

import (
	"io"
	"net"
	"net/http"
	"testing"

	"parallel-cc/internal/tunnel"
)

// ConnectProxy returns the handler of a mock corporate proxy. It connects every CONNECT request to the address
// to, whatever host the request names.
func ConnectProxy(to string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			http.Error(w, "only CONNECT", http.StatusMethodNotAllowed)
			return
		}
		origin, err := net.Dial("tcp", to)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer origin.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		tunnel.Join(client, origin)
	}
}

// ServeTCP calls serve for each connection to a new port on loopback, and returns the address of the port.
func ServeTCP(t testing.TB, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	serveAll(t, listener, serve)
	return listener.Addr().String()
}

// serveAll calls serve in a new goroutine for each connection, and then closes the connection. It stops
// accepting when the test ends.
func serveAll(t testing.TB, listener net.Listener, serve func(net.Conn)) {
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
}

// Echo writes back everything that it reads from conn.
func Echo(conn net.Conn) { _, _ = io.Copy(conn, conn) }
