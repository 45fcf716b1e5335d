//go:build linux

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

const (
	engineRequestTimeout = 2 * time.Minute
	engineRestartTimeout = 3 * time.Minute
)

// engine controls the private Docker Engine that scripts/with-engine.sh has started.
type engine struct {
	socket string
	client *http.Client
	// restartMu is held during a restart. New commands wait for it, so that whole trials are not wasted on an engine
	// that is down.
	restartMu sync.Mutex
	restarts  atomic.Int64
}

func newEngine(socket string) *engine {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		var dialer net.Dialer
		return dialer.DialContext(ctx, "unix", socket)
	}
	return &engine{
		socket: socket,
		client: &http.Client{Transport: &http.Transport{DialContext: dial}, Timeout: engineRequestTimeout},
	}
}

// waitUntilUp waits for any restart in progress, and returns the number of restarts so far.
func (e *engine) waitUntilUp() int64 {
	e.restartMu.Lock()
	defer e.restartMu.Unlock()
	return e.restarts.Load()
}

// restartedSince reports whether a restart has begun since waitUntilUp returned count.
func (e *engine) restartedSince(count int64) bool {
	return e.restarts.Load() != count
}

// restart stops the engine cleanly, and waits until its replacement answers.
func (e *engine) restart(ctx context.Context) error {
	e.restartMu.Lock()
	defer e.restartMu.Unlock()
	e.restarts.Add(1)
	oldPID := e.readPID()
	// This FIFO is the stdin of scripts/engine.sh, which restarts the engine for each line that it reads.
	control := filepath.Join(filepath.Dir(e.socket), "..", "alive")
	if err := os.WriteFile(control, []byte("\n"), 0o600); err != nil {
		return err
	}
	replacementAnswers := func() bool {
		pid := e.readPID()
		if pid == "" || pid == oldPID {
			return false
		}
		status, _, _ := e.request(ctx, http.MethodGet, "/version")
		return status == http.StatusOK
	}
	if !eventually(ctx, engineRestartTimeout, replacementAnswers) {
		return errors.New("the engine did not come back from its restart")
	}
	return nil
}

// readPID returns the content of the engine's PID file. During a restart there is no such file, and it returns "".
func (e *engine) readPID() string {
	text, _ := os.ReadFile(filepath.Join(filepath.Dir(e.socket), "docker.pid"))
	return string(text)
}

// removeContainers removes each container that has the label, and reports whether it removed any. It sends the same
// request as `docker rm -f`. The docker CLI itself starts too slowly to hit a planned moment.
func (e *engine) removeContainers(ctx context.Context, label string) (bool, error) {
	filters := url.QueryEscape(fmt.Sprintf(`{"label":[%q]}`, label))
	_, body, err := e.request(ctx, http.MethodGet, "/containers/json?all=1&filters="+filters)
	if err != nil {
		return false, err
	}
	var containers []struct{ ID string }
	if err := json.Unmarshal(body, &containers); err != nil {
		return false, fmt.Errorf("list containers: %w: %s", err, body)
	}
	removed := false
	for _, container := range containers {
		status, _, err := e.request(ctx, http.MethodDelete, "/containers/"+container.ID+"?force=1")
		if err != nil {
			return removed, err
		}
		if status == http.StatusNoContent {
			removed = true
		}
	}
	return removed, nil
}

func (e *engine) request(ctx context.Context, method, path string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://engine"+path, nil)
	if err != nil {
		return 0, nil, err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}
