// Package outbound makes the host's own network connections. It honours the host's proxy
// settings, and trusts the CA certificates that were added to the host.
package outbound

import (
	"cmp"
	"context"
	"crypto/tls"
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

// ConnectTimeout limits the time to establish a connection. An established connection has no time limit.
const ConnectTimeout = 30 * time.Second

// Network is the host's access to the network.
type Network struct {
	// Resolve and Dial use the operating system. Tests replace them.
	Resolve func(ctx context.Context, name string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, network, address string) (net.Conn, error)
	// ExtraCAs holds, as PEM, the CA certificates that were added to the host.
	ExtraCAs []byte
	// Ignored holds an error for each environment variable that names an unusable file of CA certificates.
	Ignored []error

	selectProxy func(*url.URL) (*url.URL, error)
	// tlsConfig loads the system's CA certificates on first use, because loading them is slow.
	tlsConfig func() *tls.Config
}

// New reads the proxy settings and CA certificates that environment variables name.
// An unusable proxy setting is an error, because ignoring the setting would bypass the proxy.
func New(getenv func(string) string) (*Network, error) {
	httpsProxy, err := readProxyVariable(getenv, "HTTPS_PROXY")
	if err != nil {
		return nil, err
	}
	httpProxy, err := readProxyVariable(getenv, "HTTP_PROXY")
	if err != nil {
		return nil, err
	}
	proxies := httpproxy.Config{
		HTTPSProxy: httpsProxy,
		HTTPProxy:  httpProxy,
		NoProxy:    cmp.Or(getenv("NO_PROXY"), getenv("no_proxy")),
	}
	extraCAs, ignored := loadExtraCAs(getenv)
	dialer := &net.Dialer{Timeout: ConnectTimeout}
	return &Network{
		Resolve:     resolve,
		Dial:        dialer.DialContext,
		ExtraCAs:    extraCAs,
		Ignored:     ignored,
		selectProxy: proxies.ProxyFunc(),
		tlsConfig:   sync.OnceValue(func() *tls.Config { return newTLSConfig(extraCAs) }),
	}, nil
}

func resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
}

// readProxyVariable returns the proxy URL from the preferred variable, from its lower-case form, or from ALL_PROXY.
// It returns "" if no variable is set.
func readProxyVariable(getenv func(string) string, preferred string) (string, error) {
	for _, name := range []string{preferred, strings.ToLower(preferred), "ALL_PROXY", "all_proxy"} {
		value := strings.TrimSpace(getenv(name))
		if value == "" {
			continue
		}
		if !strings.Contains(value, "://") {
			value = "http://" + value
		}
		if !isProxyURL(value) {
			// The error does not quote the value, because the value may hold a password.
			return "", hint.New(name+" is not a valid proxy URL",
				"use the form http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT, "+
					"and percent-encode any password")
		}
		return value, nil
	}
	return "", nil
}

func isProxyURL(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" {
		return false
	}
	return slices.Contains([]string{"http", "https", "socks5", "socks5h"}, parsed.Scheme)
}

// Proxy returns the host's proxy for a scheme and a HOST:PORT, or nil if the connection should be direct.
func (n *Network) Proxy(scheme, address string) *url.URL {
	// The selection fails only in a CGI program.
	proxyURL, _ := n.selectProxy(&url.URL{Scheme: scheme, Host: address})
	return proxyURL
}

// Transport returns a new HTTP transport that neither decompresses bodies nor limits how long they take.
func (n *Network) Transport() *http.Transport {
	return &http.Transport{
		Proxy:               func(r *http.Request) (*url.URL, error) { return n.selectProxy(r.URL) },
		DialContext:         n.Dial,
		TLSClientConfig:     n.tlsConfig().Clone(),
		TLSHandshakeTimeout: ConnectTimeout,
		DisableCompression:  true,
		MaxIdleConns:        64,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     time.Minute,
	}
}
