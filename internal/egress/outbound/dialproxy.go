package outbound

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

// DialViaProxy connects to HOST:PORT through an HTTP, HTTPS or SOCKS5 proxy. The proxy resolves the name.
func (n *Network) DialViaProxy(ctx context.Context, proxyURL *url.URL, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, ConnectTimeout)
	defer cancel()
	proxyAddress := net.JoinHostPort(proxyURL.Hostname(), cmp.Or(proxyURL.Port(), defaultProxyPort(proxyURL.Scheme)))
	conn, err := n.Dial(ctx, "tcp", proxyAddress)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the host's proxy: %w", err)
	}
	// The handshakes take no context, so closing the connection is what interrupts them.
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()
	established, err := n.handshake(conn, proxyURL, address)
	if err != nil {
		_ = conn.Close()
		return nil, proxyError(proxyAddress, cmp.Or(ctx.Err(), err))
	}
	return established, nil
}

func defaultProxyPort(scheme string) string {
	switch scheme {
	case "http":
		return "80"
	case "https":
		return "443"
	}
	return "1080"
}

// handshake asks the proxy at the other end of conn to connect to address.
func (n *Network) handshake(conn net.Conn, proxyURL *url.URL, address string) (net.Conn, error) {
	switch proxyURL.Scheme {
	case "https":
		config := n.tlsConfig().Clone()
		config.ServerName = proxyURL.Hostname()
		return connectHTTP(tls.Client(conn, config), proxyURL.User, address)
	case "http":
		return connectHTTP(conn, proxyURL.User, address)
	}
	return connectSOCKS(conn, proxyURL, address)
}

func connectHTTP(conn net.Conn, credentials *url.Userinfo, address string) (net.Conn, error) {
	const maxHeaderSize = 64 << 10
	request := &http.Request{
		Method: http.MethodConnect,
		URL:    &url.URL{Opaque: address},
		Host:   address,
		Header: http.Header{},
	}
	if credentials != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+basicAuthToken(credentials))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	reader := bufio.NewReader(io.LimitReader(conn, maxHeaderSize))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // The body is the connection itself.
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 != 2 {
		return nil, statusError(response.StatusCode)
	}
	return PrependBuffered(conn, reader), nil
}

func connectSOCKS(conn net.Conn, proxyURL *url.URL, address string) (net.Conn, error) {
	dialer, err := proxy.FromURL(proxyURL, connDialer{conn})
	if err != nil {
		return nil, err
	}
	if _, err := dialer.Dial("tcp", address); err != nil {
		return nil, err
	}
	return conn, nil
}

// connDialer is a proxy.Dialer that returns a connection that is already open.
type connDialer struct{ conn net.Conn }

func (d connDialer) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }

func basicAuthToken(credentials *url.Userinfo) string {
	password, _ := credentials.Password()
	return base64.StdEncoding.EncodeToString([]byte(credentials.Username() + ":" + password))
}

func proxyError(proxyAddress string, err error) error {
	return fmt.Errorf("the host's proxy at %s: %w", proxyAddress, err)
}

func statusError(status int) error {
	return fmt.Errorf("HTTP %d %s", status, http.StatusText(status))
}
