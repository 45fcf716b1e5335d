//go:build linux && (amd64 || arm64)

package rootfs

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

var errPlainHTTP = errors.New("plain HTTP is allowed only for a registry on loopback")

// guardedTransport is below every request of a pull, including those for tokens and those that follow a redirect.
type guardedTransport struct {
	inner http.RoundTripper
	// plainHTTP allows HTTP without TLS, to loopback only. The library alone would fall back to it, login included,
	// for any private address and for any name that ends in .localhost.
	plainHTTP bool
	stall     time.Duration
}

func (g guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && (!g.plainHTTP || !isLoopback(request.URL.Host)) {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, errPlainHTTP
	}
	var response *http.Response
	body, err := openWatched(request.Context(), g.stall, func(ctx context.Context) (io.ReadCloser, error) {
		var err error
		response, err = g.inner.RoundTrip(request.WithContext(ctx)) //nolint:bodyclose // The caller closes it.
		if err != nil {
			return nil, err
		}
		return response.Body, nil
	})
	if err != nil {
		return nil, err
	}
	response.Body = body
	return response, nil
}

// isLoopback reports whether HOST or HOST:PORT is this machine, whatever a name server says.
func isLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return strings.EqualFold(host, "localhost")
	}
	return ip.IsLoopback()
}
