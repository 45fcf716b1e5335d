package providertest

import (
	"errors"
	"io"
	"net"
	"strconv"
	"strings"

	"parallel-cc/internal/guest/client"
	"parallel-cc/internal/test/testrig"
	"parallel-cc/internal/tunnel"
)

// testConnections covers all that egress needs of a back end.
func testConnections(s suite) {
	box := s.start()
	listener, err := box.Listen(s.ctx, tunnel.Socket{Network: "tcp", Address: "127.0.0.1:0"})
	testrig.Must(s, err)
	_, err = box.Listen(s.ctx, tunnel.Socket{Network: "tcp", Address: listener.Addr().String()})
	if err == nil || !strings.Contains(err.Error(), "in use") {
		s.Errorf("listening twice on one port: %v", err)
	}
	serve := func(handle func(net.Conn)) {
		conn, err := listener.Accept()
		if err == nil {
			handle(conn)
			_ = conn.Close()
		}
	}
	connect := "nc " + strings.Replace(listener.Addr().String(), ":", " ", 1)

	// The answer comes after the client's half-close.
	go serve(func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		_, _ = conn.Write(all)
	})
	s.expect(box, "seq 500000 | "+connect+" | tail -1", "500000\n")

	// A client that leaves ends an endless answer.
	ended := make(chan struct{})
	go serve(func(conn net.Conn) {
		defer close(ended)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(conn, strings.Repeat("more\n", 1000))
		}
	})
	s.expect(box, connect+" | head -1", "more\n")
	select {
	case <-ended:
	case <-s.ctx.Done():
		s.Fatal("the answer goes on with nobody to read it")
	}

	// A closed connection makes room for another.
	const many = client.MaxConnections + 20
	go func() {
		for range many {
			serve(func(conn net.Conn) { _, _ = io.WriteString(conn, "hello\n") })
		}
	}()
	s.expect(box, "for i in $(seq "+strconv.Itoa(many)+"); do "+connect+"; done | wc -l", strconv.Itoa(many)+"\n")

	testrig.Must(s, listener.Close())
	s.expect(box, "while "+connect+" 2>/dev/null; do sleep 0.05; done; echo refused", "refused\n")
}

func testPorts(s suite) {
	box := s.start()
	_, err := box.Dial(7000)
	if !errors.As(err, new(*tunnel.Failure)) {
		s.Errorf("dialling a port where nothing listens: %v", err)
	}
	s.begin(s.ctx, box, shell("echo ready; /bin/busybox nc -ll -p 7000 -e wc -c"))
	var conn net.Conn
	testrig.Eventually(s, "the port to open", func() bool { conn, err = box.Dial(7000); return err == nil })
	defer conn.Close()
	_, err = conn.Write(make([]byte, 3<<20))
	testrig.Must(s, errors.Join(err, tunnel.CloseWrite(conn)))
	answer, err := io.ReadAll(conn)
	testrig.Must(s, err)
	testrig.Equal(s, "the answer after a half-close", string(answer), "3145728\n")
}
