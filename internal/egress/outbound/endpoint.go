package outbound

import (
	"net/netip"
	"net/url"
	"strings"

	"parallel-cc/internal/hint"
)

// ParseEndpoint parses the base URL of a service, and removes trailing slashes.
// The error does not quote the text, because the text may hold a password.
func ParseEndpoint(text string) (*url.URL, error) {
	endpoint, err := url.Parse(strings.TrimSpace(text))
	if err != nil || !isBaseURL(endpoint) {
		return nil, hint.New("invalid base URL",
			"use the form https://HOST[:PORT][/PATH], without a user name, password, query or fragment")
	}
	endpoint.Path = strings.TrimRight(endpoint.Path, "/")
	endpoint.RawPath = strings.TrimRight(endpoint.RawPath, "/")
	return endpoint, nil
}

func isBaseURL(u *url.URL) bool {
	isHTTP := u.Scheme == "http" || u.Scheme == "https"
	return isHTTP && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

// InClear reports whether requests to an endpoint cross a network unencrypted.
func InClear(endpoint *url.URL) bool {
	// A name parses as the zero address, which is not a loopback address.
	addr, _ := netip.ParseAddr(endpoint.Hostname())
	return endpoint.Scheme == "http" && endpoint.Hostname() != "localhost" && !addr.IsLoopback()
}
