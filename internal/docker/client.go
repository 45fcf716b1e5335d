package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	// oldestAPI is the API version of Docker Engine 20.10 and Podman 4.
	oldestAPI = "1.41"
	// pingTimeout is shorter than the timeout of other requests, so that a hung engine is reported early.
	pingTimeout = 15 * time.Second
	// maxResponse bounds the body that get reads.
	maxResponse = 1 << 20
	// maxErrorBody bounds the part of a body that a statusError quotes.
	maxErrorBody = 200
)

// apiClient makes requests to one engine. The functions in request.go add timeouts and retries to those of sdk.
type apiClient struct {
	sdk      *client.Client
	http     *http.Client
	endpoint endpoint
	machine  Machine
	log      provider.Log
	// timeout bounds each attempt of an ordinary request.
	timeout time.Duration
	podman  bool
	// volumeWaiters counts the requests that are known to be waiting for the engine to delete a volume.
	volumeWaiters atomic.Int32
}

// openClient returns a client for the engine at an endpoint, once that engine has answered a ping.
func openClient(ctx context.Context, at endpoint, options Options) (*apiClient, error) {
	transport, err := newTransport(at)
	if err != nil {
		return nil, err
	}
	httpClient := &http.Client{CheckRedirect: client.CheckRedirect, Transport: transport}
	sdk, err := client.NewClientWithOpts(
		// The transport ignores the host, and always dials the endpoint.
		client.WithHost("tcp://"+client.DummyHost),
		client.WithHTTPClient(httpClient),
		client.WithVersion(options.Machine.Getenv("DOCKER_API_VERSION")),
		client.WithAPIVersionNegotiation(),
	)
	if err != nil {
		return nil, err
	}
	c := &apiClient{
		sdk:      sdk,
		http:     httpClient,
		endpoint: at,
		machine:  options.Machine,
		log:      options.Log,
		timeout:  options.RequestTimeout,
	}
	if err := c.negotiate(ctx); err != nil {
		_ = sdk.Close()
		return nil, err
	}
	return c, nil
}

// negotiate pings the engine and chooses the API version. It does not use the SDK's ping,
// which drops the header that identifies Podman.
func (c *apiClient) negotiate(ctx context.Context) error {
	var header http.Header
	err := c.callWithin(ctx, min(pingTimeout, c.timeout), func(ctx context.Context) (err error) {
		header, _, err = c.get(ctx, "/_ping")
		return err
	})
	if err != nil {
		return err
	}
	version := header.Get("Api-Version")
	if err := c.checkVersion(version); err != nil {
		return err
	}
	if header.Get("Ostype") == "windows" {
		return hint.New("the container engine is set to run Windows containers",
			"switch it to Linux containers with `docker desktop engine use linux`")
	}
	c.podman = header.Get("Libpod-Api-Version") != ""
	c.sdk.NegotiateAPIVersionPing(types.Ping{APIVersion: version})
	return nil
}

// checkVersion returns an error if an engine whose newest API version is offered cannot be used.
func (c *apiClient) checkVersion(offered string) error {
	pinned := strings.TrimPrefix(c.machine.Getenv("DOCKER_API_VERSION"), "v")
	switch {
	case offered == "":
		return hint.New(fmt.Sprintf("the server at %s is not a Docker engine", c.endpoint),
			c.endpoint.reconfigureHint())
	case versions.LessThan(offered, oldestAPI):
		message := fmt.Sprintf("the container engine's API is too old: it has version %s, and %s or later is needed",
			offered, oldestAPI)
		return hint.New(message, "upgrade to Docker Engine 20.10 or later, or to Podman 4 or later")
	case pinned != "" && (versions.LessThan(pinned, oldestAPI) || versions.GreaterThan(pinned, offered)):
		return hint.New(
			fmt.Sprintf("DOCKER_API_VERSION is %q, but must be between %s and %s", pinned, oldestAPI, offered),
			"unset DOCKER_API_VERSION")
	}
	return nil
}

// explainVersionError replaces err with a clearer error if it means that the engine refused the client's API version.
func (c *apiClient) explainVersionError(ctx context.Context, err error) error {
	if !strings.Contains(err.Error(), "client version") {
		return err
	}
	offered, versionErr := getJSON[struct{ APIVersion, MinAPIVersion string }](ctx, c, "/version")
	if versionErr != nil {
		return err
	}
	remedy := "upgrade parallel-cc, or set DOCKER_API_VERSION=" + offered.MinAPIVersion
	if c.machine.Getenv("DOCKER_API_VERSION") != "" {
		remedy = "unset DOCKER_API_VERSION"
	}
	message := fmt.Sprintf("the container engine supports API versions %s to %s, but parallel-cc requested %s",
		offered.MinAPIVersion, offered.APIVersion, c.sdk.ClientVersion())
	return hint.New(message, remedy)
}

// get makes a single GET request. It is for the few routes that the SDK does not cover.
func (c *apiClient) get(ctx context.Context, path string) (http.Header, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+client.DummyHost+path, nil)
	if err != nil {
		return nil, nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponse))
	if err != nil {
		return nil, nil, err
	}
	if response.StatusCode != http.StatusOK {
		excerpt := string(body[:min(len(body), maxErrorBody)])
		return nil, nil, &statusError{status: response.Status, body: strings.TrimSpace(excerpt)}
	}
	return response.Header, body, nil
}

// getJSON is get with a timeout and retries, for a route that returns JSON.
func getJSON[T any](ctx context.Context, c *apiClient, path string) (T, error) {
	return callForResult(ctx, c, func(ctx context.Context) (T, error) {
		var result T
		_, body, err := c.get(ctx, path)
		if err != nil {
			return result, err
		}
		err = json.Unmarshal(body, &result)
		return result, err
	})
}

// statusError is the error of get for a response whose status is not 200.
type statusError struct{ status, body string }

func (e *statusError) Error() string { return e.status + ": " + e.body }
