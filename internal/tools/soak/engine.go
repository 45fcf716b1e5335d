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

// engine is the one that scripts/with-engine.sh has started.
type engine struct {
	socket string
	client *http.Client
	// down is held during a restart, or the other lanes would spend their runs on a closed socket.
	down     sync.Mutex
	restarts atomic.Int64
}

func newEngine(socket string) *engine {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", socket)
	}
	return &engine{socket: socket, client: &http.Client{Transport: &http.Transport{DialContext: dial}, Timeout: 2 * time.Minute}}
}

// await returns, once the engine is up, how often it has been restarted.
func (e *engine) await() int64 {
	e.down.Lock()
	defer e.down.Unlock()
	return e.restarts.Load()
}

func (e *engine) restart(ctx context.Context) error {
	e.down.Lock()
	defer e.down.Unlock()
	e.restarts.Add(1)
	dir := filepath.Dir(e.socket)
	pid := func() string {
		text, _ := os.ReadFile(filepath.Join(dir, "docker.pid")) // absent between the two engines
		return string(text)
	}
	old := pid()
	if err := os.WriteFile(filepath.Join(dir, "..", "alive"), []byte("\n"), 0o600); err != nil {
		return err
	}
	back := eventually(ctx, 3*time.Minute, func() bool {
		if now := pid(); now == "" || now == old {
			return false
		}
		status, _, _ := e.request(ctx, http.MethodGet, "/version")
		return status == http.StatusOK
	})
	if !back {
		return errors.New("the engine did not come back from its restart")
	}
	return nil
}

// forceRemove sends what `docker rm -f` does, for each container with the label.
// That program itself takes too long to start to meet a given moment.
func (e *engine) forceRemove(ctx context.Context, label string) (removed bool, err error) {
	filters := url.QueryEscape(fmt.Sprintf(`{"label":[%q]}`, label))
	_, body, err := e.request(ctx, http.MethodGet, "/containers/json?all=1&filters="+filters)
	if err != nil {
		return false, err
	}
	var containers []struct{ ID string }
	if err := json.Unmarshal(body, &containers); err != nil {
		return false, fmt.Errorf("list containers: %w: %s", err, body)
	}
	for _, container := range containers {
		status, _, err := e.request(ctx, http.MethodDelete, "/containers/"+container.ID+"?force=1")
		if err != nil {
			return removed, err
		}
		removed = removed || status == http.StatusNoContent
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

func eventually(ctx context.Context, limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) || ctx.Err() != nil {
			return false
		}
	}
	return true
}
