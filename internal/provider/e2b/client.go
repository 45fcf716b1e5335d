package e2b

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/hint"
)

// These environment variables are the ones that E2B's own SDK reads.
const (
	keyVariable        = "E2B_API_KEY"
	apiVariable        = "E2B_API_URL"
	sandboxURLVariable = "E2B_SANDBOX_URL"
	domainVariable     = "E2B_DOMAIN"
)

// apiClient is a client of E2B's API.
type apiClient struct {
	http   *http.Client
	url    string
	key    string
	domain string
	// sandboxURL, unless it is empty, is the address of every sandbox's daemon.
	sandboxURL string
}

// newAPIClient configures a client from the environment. It opens no connection.
func newAPIClient(options Options) (*apiClient, error) {
	key := strings.TrimSpace(options.Getenv(keyVariable))
	domain := cmp.Or(strings.TrimSpace(options.Getenv(domainVariable)), "e2b.app")
	switch {
	case key == "":
		return nil, hint.New(keyVariable+" is not set", "set it to a key from your E2B dashboard")
	case !httpguts.ValidHeaderFieldValue(key):
		return nil, hint.New(keyVariable+" contains a line break or another control character", "copy the key again")
	case !isHostName(domain):
		return nil, hint.New(domainVariable+" is not a valid domain", "use a form such as e2b.app, without https://")
	}
	apiURL, err := endpointFromVariable(options, apiVariable)
	if err != nil {
		return nil, err
	}
	sandboxURL, err := endpointFromVariable(options, sandboxURLVariable)
	if err != nil {
		return nil, err
	}
	return &apiClient{
		http:       newHTTPClient(options.Silence),
		url:        cmp.Or(apiURL, "https://api."+domain),
		key:        key,
		domain:     domain,
		sandboxURL: sandboxURL,
	}, nil
}

// endpointFromVariable returns the URL in a variable, or "" if that is not set. It warns of an unencrypted URL.
func endpointFromVariable(options Options, variable string) (string, error) {
	value := strings.TrimSpace(options.Getenv(variable))
	if value == "" {
		return "", nil
	}
	address, err := outbound.ParseEndpoint(value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", variable, err)
	}
	if outbound.InClear(address) {
		options.Log.Warnf("the connection to E2B at %s is not encrypted", address.Host)
	}
	return address.String(), nil
}

// isHostName reports whether text has only the characters of a host name and port, and so is safe in a URL.
func isHostName(text string) bool {
	return text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789.-:") == ""
}

// newHTTPClient returns a client that drops a dead connection within silence.
func newHTTPClient(silence time.Duration) *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 64
	// Without pings, HTTP/2 would send the requests that recover a lost run's files down the same dead connection.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: silence / 3, PingTimeout: silence * 3 / 5}
	return &http.Client{
		Transport: transport,
		// Following a redirect would send the API key to another server.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
