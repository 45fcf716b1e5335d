package providertest

import (
	"errors"
	"io"
	"net"
	"strconv"
	"strings"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// testConnections covers connections from the sandbox to a listener that the host serves,
// which is all that the egress proxy needs from a provider.
func testConnections(s suite) {
	box := s.createAndConnect()
	listener, err := box.Listen(s.ctx, tunnel.Socket{Network: "tcp", Address: "127.0.0.1:0"})
	testrig.Must(s, err)
	_, err = box.Listen(s.ctx, tunnel.Socket{Network: "tcp", Address: listener.Addr().String()})
	if err == nil || !strings.Contains(err.Error(), "in use") {
		s.Errorf("listening twice on one port: %v", err)
	}
	serveOne := func(handle func(net.Conn)) {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		handle(conn)
		_ = conn.Close()
	}
	connect := "nc " + strings.Replace(listener.Addr().String(), ":", " ", 1)

	// The server can still respond after the client has closed its side for writing.
	go serveOne(func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(all)
	})
	s.expectOutput(box, "seq 500000 | "+connect+" | tail -1", "500000\n")

	// When the client disconnects, the server's writes fail.
	ended := make(chan struct{})
	go serveOne(func(conn net.Conn) {
		defer close(ended)
		for {
			if _, err := io.WriteString(conn, strings.Repeat("more\n", 1000)); err != nil {
				return
			}
		}
	})
	s.expectOutput(box, connect+" | head -1", "more\n")
	select {
	case <-ended:
	case <-s.ctx.Done():
		s.Fatal("the answer goes on with nobody to read it")
	}

	// A closed connection no longer counts towards the limit on connections.
	const many = client.MaxConnections + 20
	go func() {
		for range many {
			serveOne(func(conn net.Conn) { _, _ = io.WriteString(conn, "hello\n") })
		}
	}()
	s.expectOutput(box, "for i in $(seq "+strconv.Itoa(many)+"); do "+connect+"; done | wc -l", strconv.Itoa(many)+"\n")

	testrig.Must(s, listener.Close())
	s.expectOutput(box, "while "+connect+" 2>/dev/null; do sleep 0.05; done; echo refused", "refused\n")
}

// testPorts covers connections from the host to a port in the sandbox.
func testPorts(s suite) {
	box := s.createAndConnect()
	_, err := box.Dial(7000)
	if !errors.As(err, new(*tunnel.Failure)) {
		s.Errorf("dialling a port where nothing listens: %v", err)
	}
	s.startUntilReady(s.ctx, box, shell("echo ready; /bin/busybox nc -ll -p 7000 -e wc -c"))
	var conn net.Conn
	testrig.Eventually(s, "the port to open", func() bool {
		conn, err = box.Dial(7000)
		return err == nil
	})
	defer conn.Close()
	_, err = conn.Write(make([]byte, 3<<20))
	testrig.Must(s, errors.Join(err, tunnel.CloseWrite(conn)))
	answer, err := io.ReadAll(conn)
	testrig.Must(s, err)
	testrig.Equal(s, "the answer after a half-close", string(answer), "3145728\n")
}

func testNoNetwork(s suite) {
	if !s.Provider.Capabilities().NetworkIsolation {
		s.Skip("the provider does not isolate the network")
	}
	box := s.createAndConnect()
	if s.Outside == "" {
		s.expectOutput(box, "ip -o address | grep -v ' lo ' | wc -l", "0\n")
	} else {
		_, exit := s.run(box, "nc -w 3 "+strings.Replace(s.Outside, ":", " ", 1))
		testrig.Equal(s, "it reaches "+s.Outside, exit.Code == 0, s.network() != provider.NetworkNone)
	}
	const useLoopback = "nc -l -p 8080 -e echo hello & until nc localhost 8080 2>/dev/null; do sleep 0.05; done"
	s.expectOutput(box, useLoopback, "hello\n")
}
