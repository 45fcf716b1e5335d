//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// engine is the one that scripts/with-engine.sh has started.
type engine struct {
	socket string
	// down is held during a restart, or the other lanes would spend their runs on a closed socket.
	down     sync.Mutex
	restarts atomic.Int64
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
		now := pid()
		return now != "" && now != old && exec.CommandContext(ctx, "docker", "--host", "unix://"+e.socket, "version").Run() == nil
	})
	if !back {
		return errors.New("the engine did not come back from its restart")
	}
	return nil
}

func eventually(ctx context.Context, limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) || ctx.Err() != nil {
			return false
		}
	}
	return true
}
