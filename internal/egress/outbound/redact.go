package outbound

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// RedactingTransport is a transport for responses that are passed on to a sandbox. A plain HTTP request
// carries the credentials of the host's proxy, and this transport withholds error pages that may quote them.
type RedactingTransport struct{ *http.Transport }

// RedactingTransport returns a new RedactingTransport.
func (n *Network) RedactingTransport() RedactingTransport { return RedactingTransport{n.Transport()} }

// RoundTrip implements http.RoundTripper.
func (t RedactingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusBadRequest || request.URL.Scheme != "http" {
		return response, nil
	}
	// The same selection has just succeeded for the round trip.
	proxyURL, _ := t.Proxy(request)
	if proxyURL == nil || !strings.HasPrefix(proxyURL.Scheme, "http") {
		return response, nil
	}
	if response.StatusCode == http.StatusProxyAuthRequired {
		_ = response.Body.Close()
		return nil, proxyError(proxyURL.Host, statusError(response.StatusCode))
	}
	if proxyURL.User != nil {
		redactErrorPage(response, proxyURL.User)
	}
	return response, nil
}

// redactErrorPage keeps only the status of a response that quotes the proxy's credentials or that cannot be
// searched for them. It checks every error page, because a proxy's errors look the same as a server's errors.
func redactErrorPage(response *http.Response, credentials *url.Userinfo) {
	const maxPageSize = 1 << 20
	page, err := io.ReadAll(io.LimitReader(response.Body, maxPageSize))
	_ = response.Body.Close()
	isSearchable := err == nil && len(page) < maxPageSize && response.Header.Get("Content-Encoding") == ""
	text := fmt.Sprint(response.Header, response.Trailer) + string(page)
	if !isSearchable || quotesCredentials(text, credentials) {
		page = []byte("parallel-cc: this error page is hidden because it may contain the host's proxy credentials\n")
		response.Header = http.Header{"Content-Type": {"text/plain"}}
		response.Trailer = nil
		response.ContentLength = int64(len(page))
	}
	response.Body = io.NopCloser(bytes.NewReader(page))
}

// quotesCredentials looks for the password and the Basic token, both as plain text and as part of a link.
func quotesCredentials(text string, credentials *url.Userinfo) bool {
	password, _ := credentials.Password()
	token := strings.TrimRight(basicAuthToken(credentials), "=")
	encodings := []string{password, url.QueryEscape(password), token, url.QueryEscape(token), url.PathEscape(token)}
	return slices.ContainsFunc(encodings, func(secret string) bool {
		return secret != "" && strings.Contains(text, secret)
	})
}
