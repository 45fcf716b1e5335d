package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

const (
	// oldestAPI is that of Docker Engine 20.10 and Podman 4.
	oldestAPI = "1.41"
	attempts  = 3
	backoff   = 100 * time.Millisecond
	// pingTimeout is short, so that a hung engine is told from a busy one early.
	pingTimeout = 15 * time.Second
)

// errTimeout means that a request was sent, and may yet take effect.
var errTimeout = errors.New("no answer")

// engine is a connection to an engine that has answered.
type engine struct {
	*client.Client
	http     *http.Client
	endpoint endpoint
	machine  Machine
	log      provider.Log
	timeout  time.Duration
	podman   bool
	known    atomic.Pointer[traits]
	glimpsed atomic.Pointer[glimpsed]
}

// connect tries more than one engine only if none is configured.
func connect(ctx context.Context, options Options) (*engine, error) {
	endpoints, err := options.Machine.endpoints(options.Log)
	if err != nil {
		return nil, err
	}
	var first error
	for _, at := range endpoints {
		e, err := open(ctx, at, options)
		if err == nil {
			options.Log.Debugf("engine at %s, API %s", at, e.ClientVersion())
			return e, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

func open(ctx context.Context, at endpoint, options Options) (*engine, error) {
	dial, err := at.dialer()
	if err != nil {
		return nil, err
	}
	e := &engine{endpoint: at, machine: options.Machine, log: options.Log, timeout: options.RequestTimeout}
	e.http = &http.Client{CheckRedirect: client.CheckRedirect, Transport: &http.Transport{
		MaxIdleConnsPerHost: 4,
		DisableCompression:  true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := dial(ctx)
			if err != nil {
				return nil, dialError{err}
			}
			return conn, nil
		},
	}}
	e.Client, err = client.NewClientWithOpts(
		client.WithHost("tcp://"+client.DummyHost),
		client.WithHTTPClient(e.http),
		client.WithVersion(options.Machine.Getenv("DOCKER_API_VERSION")),
		client.WithAPIVersionNegotiation(),
	)
	if err == nil {
		err = e.negotiate(ctx)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// negotiate pings by hand, because the SDK drops the header that marks Podman.
func (e *engine) negotiate(ctx context.Context) error {
	var header http.Header
	err := e.callWithin(ctx, min(pingTimeout, e.timeout), func(ctx context.Context) (err error) {
		header, _, err = e.get(ctx, "/_ping")
		return err
	})
	if err != nil {
		return err
	}
	version := header.Get("Api-Version")
	pinned := strings.TrimPrefix(e.machine.Getenv("DOCKER_API_VERSION"), "v")
	e.podman = header.Get("Libpod-Api-Version") != ""
	switch {
	case version == "":
		return hint.New(fmt.Sprintf("what answers at %s is not a Docker engine", e.endpoint), e.endpoint.reconfigure())
	case versions.LessThan(version, oldestAPI):
		return hint.New(
			fmt.Sprintf("the engine's API is too old: it offers %s, and %s or later is needed", version, oldestAPI),
			"upgrade to Docker Engine 20.10 or Podman 4, or later: "+e.machine.installCommand())
	case pinned != "" && (versions.LessThan(pinned, oldestAPI) || versions.GreaterThan(pinned, version)):
		return hint.New(fmt.Sprintf("DOCKER_API_VERSION is %q, and only %s to %s would do", pinned, oldestAPI, version), "unset DOCKER_API_VERSION")
	case header.Get("Ostype") == "windows":
		return hint.New("the engine runs Windows containers", "switch it to Linux containers: docker desktop engine use linux")
	}
	e.NegotiateAPIVersionPing(types.Ping{APIVersion: version})
	return nil
}

// get is for the few routes that the SDK does not cover.
func (e *engine) get(ctx context.Context, path string) (http.Header, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+client.DummyHost+path, nil)
	if err != nil {
		return nil, nil, err
	}
	response, err := e.http.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err == nil && response.StatusCode != http.StatusOK {
		err = &statusError{response.Status, strings.TrimSpace(string(body[:min(len(body), 200)]))}
	}
	return response.Header, body, err
}

func getJSON[T any](ctx context.Context, e *engine, path string) (T, error) {
	return ask(ctx, e, func(ctx context.Context) (answer T, err error) {
		_, body, err := e.get(ctx, path)
		if err == nil {
			err = json.Unmarshal(body, &answer)
		}
		return answer, err
	})
}

type statusError struct{ status, body string }

func (e *statusError) Error() string { return e.status + ": " + e.body }

// call makes a request that is safe to repeat, and repeats it after a passing
// fault of the connection. An answer from the engine is always final.
func (e *engine) call(ctx context.Context, request func(context.Context) error) error {
	return e.callWithin(ctx, e.timeout, request)
}

// ask is call for a request with a result.
func ask[T any](ctx context.Context, e *engine, request func(context.Context) (T, error)) (result T, err error) {
	err = e.call(ctx, func(ctx context.Context) (err error) {
		result, err = request(ctx)
		return err
	})
	return result, err
}

func (e *engine) callWithin(ctx context.Context, limit time.Duration, request func(context.Context) error) error {
	return e.retry(ctx, func() error {
		bounded, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		err := request(bounded)
		if err != nil && bounded.Err() != nil {
			return fmt.Errorf("%w in %s", errTimeout, limit)
		}
		return err
	})
}

// retry is call with no time limit, for a request whose answer is a stream.
func (e *engine) retry(ctx context.Context, request func() error) error {
	for attempt, pause := 1, backoff; ; attempt, pause = attempt+1, pause*3 {
		err := request()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case attempt == attempts || !transient(err):
			return e.machine.diagnose(e.endpoint, err)
		}
		e.log.Debugf("retrying in %s after: %v", pause, rootCause(err))
		_ = provider.Wait(ctx, pause)
	}
}

func transient(err error) bool {
	for _, fault := range []error{errRefused, errReset, syscall.EPIPE, syscall.EAGAIN, io.EOF, io.ErrUnexpectedEOF} {
		// By its text too, which is all that the SDK keeps of some answers that broke off.
		if errors.Is(err, fault) || (!isAnswer(err) && strings.HasSuffix(err.Error(), ": "+fault.Error())) {
			return true
		}
	}
	// net/http does not export this one.
	return strings.HasSuffix(err.Error(), "http: server closed idle connection")
}

// isAnswer reports whether err is in the engine's own words.
func isAnswer(err error) bool {
	_, refused := errors.AsType[*statusError](err)
	return refused || strings.Contains(err.Error(), "Error response from daemon")
}
