package docker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"

	"parallel-cc/internal/test/testrig"
)

const stillDeleting = "the container engine is still deleting a large volume"

// deletingEngine is a mock of an engine that is deleting a volume. Like Docker, it answers pings meanwhile,
// and blocks every request that involves a volume. Its tests run in synctest bubbles, so their waits take no time.
type deletingEngine struct {
	// finished is the time at which the deletion ends.
	finished time.Time
	// hung makes the engine block pings too.
	hung     bool
	requests atomic.Int32
}

// RoundTrip implements http.RoundTripper.
func (d *deletingEngine) RoundTrip(r *http.Request) (*http.Response, error) {
	d.requests.Add(1)
	if d.hung || r.URL.Path != "/_ping" {
		select {
		case <-time.After(time.Until(d.finished)):
		case <-r.Context().Done():
			return nil, r.Context().Err()
		}
	}
	response := httptest.NewRecorder()
	fmt.Fprint(response, "{}")
	return response.Result(), nil
}

// connect returns a connection to the mock that has the default timeout, and its log.
func (d *deletingEngine) connect(t *testing.T) (*engine, *testrig.Buffer) {
	httpClient := &http.Client{Transport: d}
	sdk, err := client.NewClientWithOpts(client.WithHost("tcp://"+client.DummyHost), client.WithHTTPClient(httpClient))
	testrig.Must(t, err)
	log := &testrig.Buffer{}
	at := endpoint{scheme: "tcp", address: "engine.test:2375"}
	api := &apiClient{sdk: sdk, http: httpClient, endpoint: at, log: log, timeout: time.Minute}
	return newEngine(api, Options{LabelPrefix: "parallel-cc"}), log
}

func deletingFor(duration time.Duration) *deletingEngine {
	return &deletingEngine{finished: time.Now().Add(duration)}
}

func createVolume(ctx context.Context, e *engine) error {
	_, err := e.volumes.ensure(ctx, "new", nil)
	return err
}

func TestRequestsWaitForAVolumeDeletion(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]func(context.Context, *engine) error{
		"create a volume": createVolume,
		"remove a volume": func(ctx context.Context, e *engine) error { return e.volumes.remove(ctx, "old") },
		"inspect a volume": func(ctx context.Context, e *engine) error {
			_, err := e.volumes.exists(ctx, "old")
			return err
		},
		"list volumes": func(ctx context.Context, e *engine) error {
			_, err := e.volumes.list(ctx, "owner")
			return err
		},
		"create a container": func(ctx context.Context, e *engine) error {
			creator := containerCreator{engine: e, spec: plainSpec(t), state: &sandboxState{}, imageID: testrig.Image}
			_, err := creator.create(ctx, &container.Config{}, &container.HostConfig{})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				mock := deletingFor(5 * time.Minute)
				e, log := mock.connect(t)
				testrig.Must(t, request(t.Context(), e))
				testrig.Equal(t, "the delay after the deletion", time.Since(mock.finished), 0)
				testrig.Equal(t, "notices", strings.Count(log.String(), stillDeleting), 1)
			})
		})
	}
}

func TestRequestsThatWaitTogetherGiveOneEarlyNotice(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		e, log := deletingFor(5 * time.Minute).connect(t)
		var requests sync.WaitGroup
		for range 3 {
			requests.Go(func() { _ = createVolume(t.Context(), e) })
		}
		time.Sleep(6 * time.Second)
		testrig.Contains(t, log.String(), stillDeleting)
		requests.Wait()
		testrig.Equal(t, "notices", strings.Count(log.String(), stillDeleting), 1)
	})
}

func TestPromptAnswerCostsNoFurtherRequest(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		mock := deletingFor(time.Second)
		e, log := mock.connect(t)
		testrig.Must(t, createVolume(t.Context(), e))
		testrig.Equal(t, "requests", mock.requests.Load(), 1)
		testrig.Equal(t, "the log", log.String(), "")
	})
}

func TestHungEngineIsNotMistakenForADeletion(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		mock := deletingFor(time.Hour)
		mock.hung = true
		e, log := mock.connect(t)
		started := time.Now()
		testrig.Contains(t, messageAndHint(createVolume(t.Context(), e)), "did not respond within 1m0s", "restart it")
		testrig.Equal(t, "the wait", time.Since(started).Truncate(10*time.Second), time.Minute)
		testrig.Equal(t, "the log", log.String(), "")
	})
}

func TestWaitForADeletionIsBounded(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		e, _ := deletingFor(time.Hour).connect(t)
		testrig.Contains(t, messageAndHint(createVolume(t.Context(), e)), "still deleting a volume after 30m0s")
	})
}

func TestWaitForADeletionCanBeInterrupted(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		e, _ := deletingFor(time.Hour).connect(t)
		ctx, cancel := context.WithCancel(t.Context())
		started := time.Now()
		time.AfterFunc(2*time.Minute, cancel)
		testrig.Equal(t, "canceled", errors.Is(createVolume(ctx, e), context.Canceled), true)
		testrig.Equal(t, "the wait", time.Since(started), 2*time.Minute)
	})
}

func TestCallerWithAnEarlyDeadlineGetsNoNotice(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		e, log := deletingFor(time.Hour).connect(t)
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		_, err := e.volumes.list(ctx, "owner")
		testrig.Equal(t, "timed out", errors.Is(err, context.DeadlineExceeded), true)
		testrig.Equal(t, "the log", log.String(), "")
	})
}
