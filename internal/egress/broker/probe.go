package broker

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"parallel-cc/internal/egress/budget"
)

// Probe tests a model broker against a mock of the API, for a caller that knows nothing of the API's protocol.
type Probe struct {
	// Key is a made-up credential, which the broker should add to the probe's request.
	Key string
}

// Options returns the options of a broker for a mock that serves plain HTTP at address, which is HOST:PORT.
func (p Probe) Options(address string, log budget.Log) *ModelOptions {
	return &ModelOptions{
		Upstream: &url.URL{Scheme: "http", Host: address},
		Credential: Credential{
			Variable: KeyVariable,
			Secret:   func(context.Context) (string, error) { return p.Key, nil },
		},
		// The account needs no ledger, because the probe's request costs nothing.
		Account: budget.NewAccount(budget.Ledger{}, budget.Limits{}, log),
	}
}

// Request returns a raw HTTP request, and the HOST:PORT to send it to. It takes both the address and the placeholder
// from env, the NAME=VALUE entries that the sandbox is given, as an agent would.
func (p Probe) Request(env []string) (address, request string) {
	address = strings.TrimPrefix(lookUp(env, BaseURLVariable), "http://")
	request = "POST " + countTokensRoute + " HTTP/1.0\r\n" +
		"X-Api-Key: " + lookUp(env, KeyVariable) + "\r\n" +
		"Content-Length: 2\r\n\r\n{}"
	return address, request
}

// HasKey reports whether the headers of a request that has reached the mock carry the probe's key.
func (p Probe) HasKey(header http.Header) bool { return header.Get("X-Api-Key") == p.Key }

func lookUp(env []string, name string) string {
	for _, entry := range env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}
