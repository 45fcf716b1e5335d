// Package outbound makes this machine's own connections to the network, through
// its proxy and with its certificate authorities.
package outbound

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"parallel-cc/internal/hint"
)

// ConnectTimeout bounds the making of a connection. Nothing bounds its life.
const ConnectTimeout = 30 * time.Second

// Network is the way out.
type Network struct {
	// Resolve and Dial are the system's, unless a test replaces them.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	// Authorities holds, as PEM, the certificate authorities that were added to this machine.
	Authorities []byte
	// Ignored says why each variable that should name more of them does not.
	Ignored []error

	proxyFor func(*url.URL) (*url.URL, error)
	tls      func() *tls.Config
}

// New reads the settings from variables. A proxy that cannot be used is an error,
// since going without it would be going direct.
func New(getenv func(string) string) (*Network, error) {
	dialer := &net.Dialer{Timeout: ConnectTimeout}
	n := &Network{
		Dial: dialer.DialContext,
		Resolve: func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		},
	}
	secure, secureErr := proxyVariable(getenv, "HTTPS_PROXY")
	plain, plainErr := proxyVariable(getenv, "HTTP_PROXY")
	if err := cmp.Or(secureErr, plainErr); err != nil {
		return nil, err
	}
	n.proxyFor = (&httpproxy.Config{HTTPSProxy: secure, HTTPProxy: plain, NoProxy: cmp.Or(getenv("NO_PROXY"), getenv("no_proxy"))}).ProxyFunc()
	n.Authorities, n.Ignored = addedAuthorities(getenv)
	n.tls = sync.OnceValue(func() *tls.Config { return trusting(n.Authorities) })
	return n, nil
}

func proxyVariable(getenv func(string) string, name string) (string, error) {
	for _, name := range []string{name, strings.ToLower(name), "ALL_PROXY", "all_proxy"} {
		value := strings.TrimSpace(getenv(name))
		if value == "" {
			continue
		}
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		// The value is not quoted, since it may hold a password.
		if u, err := url.Parse(value); err != nil || u.Hostname() == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, u.Scheme) {
			return "", hint.New(name+" is not the address of a proxy that can be used", "write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT, with any password percent-encoded")
		}
		return value, nil
	}
	return "", nil
}

// Proxy returns this machine's proxy for a scheme and HOST:PORT, or nil to go direct.
func (n *Network) Proxy(scheme, address string) *url.URL {
	proxy, _ := n.proxyFor(&url.URL{Scheme: scheme, Host: address}) // it fails only under CGI
	return proxy
}

// Transport returns one that passes bodies on as they are, for as long as they last.
func (n *Network) Transport() *http.Transport {
	return &http.Transport{
		Proxy:       func(r *http.Request) (*url.URL, error) { return n.proxyFor(r.URL) },
		DialContext: n.Dial, TLSClientConfig: n.tls().Clone(), TLSHandshakeTimeout: ConnectTimeout,
		DisableCompression: true, MaxIdleConns: 64, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute,
	}
}

// ParseEndpoint reads the base URL of a service. Its error does not quote it,
// since it may hold a password.
func ParseEndpoint(text string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, hint.With(errors.New("it is not a plain http or https URL"), "write it as https://HOST[:PORT][/PATH], with no user, password or query")
	}
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/"), strings.TrimRight(u.RawPath, "/")
	return u, nil
}

// InClear reports whether what is sent to an endpoint crosses a network unencrypted.
func InClear(endpoint *url.URL) bool {
	addr, _ := netip.ParseAddr(endpoint.Hostname())
	return endpoint.Scheme == "http" && endpoint.Hostname() != "localhost" && !addr.IsLoopback()
}
