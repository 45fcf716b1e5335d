package outbound

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"

	"parallel-cc/internal/tunnel"
)

// Through connects to HOST:PORT by way of a proxy, which resolves the name.
func (n *Network) Through(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, ConnectTimeout)
	defer cancel()
	at := net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), defaultPort(via.Scheme)))
	conn, err := n.Dial(ctx, "tcp", at)
	if err != nil {
		return nil, fmt.Errorf("this machine's proxy cannot be reached: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	ready := conn
	switch via.Scheme {
	case "https":
		config := n.tls().Clone()
		config.ServerName = via.Hostname()
		ready, err = connect(tls.Client(conn, config), via.User, address)
	case "http":
		ready, err = connect(conn, via.User, address)
	default:
		var socks proxy.Dialer
		if socks, err = proxy.FromURL(via, dialled{conn}); err == nil {
			_, err = socks.Dial("tcp", address)
		}
	}
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("this machine's proxy, %s: %w", at, cmp.Or(ctx.Err(), err))
	}
	return ready, nil
}

func defaultPort(scheme string) string {
	switch scheme {
	case "http":
		return "80"
	case "https":
		return "443"
	}
	return "1080"
}

type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func connect(conn net.Conn, user *url.Userinfo, address string) (net.Conn, error) {
	const maxHeader = 64 << 10
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+basicToken(user))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxHeader))
	answer, err := http.ReadResponse(reader, request) //nolint:bodyclose // what follows is the connection itself
	if err != nil {
		return nil, err
	}
	if answer.StatusCode/100 != 2 {
		return nil, refusedWith(answer.StatusCode)
	}
	return Unread(conn, reader), nil
}

// Unread returns conn with what reader has taken from it put back.
func Unread(conn net.Conn, reader *bufio.Reader) net.Conn {
	pending := make([]byte, reader.Buffered())
	_, _ = io.ReadFull(reader, pending) // from its buffer
	return &rewound{conn, pending}
}

type rewound struct {
	net.Conn
	pending []byte
}

func (c *rewound) Read(p []byte) (int, error) {
	if len(c.pending) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.pending)
	c.pending = c.pending[n:]
	return n, nil
}

func (c *rewound) CloseWrite() error { return tunnel.CloseWrite(c.Conn) }
func (c *rewound) Reset()            { tunnel.Reset(c.Conn) }
