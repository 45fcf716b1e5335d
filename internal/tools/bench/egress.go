//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"parallel-cc/internal/tunnel"
)

const (
	downloadSize = 256 << 20
	// crowd connections are open at once, and then each gets crowdSize bytes.
	crowd, crowdSize = 200, 1 << 20
)

// client runs this program in a sandbox, and returns the number that it prints.
func (r *rig) client(api string, flags []string, args ...string) (int64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	var output bytes.Buffer
	command := r.ours(slices.Concat(flags, []string{"--quiet", "--mount", self + ":/bench", "--", "/bench", clientRole}, args)...)
	command.Stdout, command.Env = &output, append(command.Env, "ANTHROPIC_BASE_URL="+api, "ANTHROPIC_API_KEY=dummy")
	if err := r.run(command); err != nil {
		return 0, err
	}
	return strconv.ParseInt(strings.TrimSpace(output.String()), 10, 64)
}

func brokerDelay(r *rig) (rows []row, err error) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range []string{`"message_start","message":{"model":"claude-opus-5","usage":{"input_tokens":1}}`, `"message_delta","usage":{"output_tokens":1}`} {
			fmt.Fprintf(w, "data: {\"type\":%s}\n\n", event)
			_ = http.NewResponseController(w).Flush()
		}
	}))
	defer api.Close()
	// Claude Code's first request, and one of about 150,000 tokens.
	for _, size := range []int{50 << 10, 500 << 10} {
		direct, err := firstByte(api.URL, "dummy", size)
		if err != nil {
			return nil, err
		}
		brokered, err := r.client(api.URL, []string{"--agent", "claude", "--budget", "10"}, "first-byte", strconv.Itoa(size))
		if err != nil {
			return nil, err
		}
		exact := func(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }
		rows = append(rows, row{
			name: fmt.Sprintf("the broker adds to the first byte, for a request of %d KiB", size>>10), ours: exact(time.Duration(brokered)), peer: exact(direct),
			figure: (time.Duration(brokered) - direct).Seconds() * 1000, unit: " ms", atMost: 5,
		})
	}
	return rows, nil
}

func proxyRate(r *rig) ([]row, error) {
	var arrived atomic.Int64
	all := make(chan struct{})
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		size := zeros(downloadSize)
		if request.URL.Path == "/crowd" {
			if size = crowdSize; arrived.Add(1) == crowd {
				close(all)
			}
			select {
			case <-all:
			case <-time.After(time.Minute):
				return
			}
		}
		_, _ = tunnel.Copy(w, &size)
	}))
	defer origin.Close()
	address := origin.Listener.Addr().String()
	allowed := []string{"--allow-host", address}

	var proxied, piped []time.Duration
	for range 5 {
		took, err := r.client("", allowed, "download", address)
		if err != nil {
			return nil, err
		}
		started, command := time.Now(), r.ours("--", "dd", "if=/dev/zero", "bs=1M", "count=1024", "status=none")
		if command.Stdout = new(counter); r.run(command) != nil {
			return nil, fmt.Errorf("%s failed", command)
		}
		proxied, piped = append(proxied, time.Duration(took)), append(piped, time.Since(started))
	}
	stdout := 1024 / median(piped).Seconds()
	r.peakMemory = 0
	served, err := r.client("", allowed, "crowd", address)
	return []row{
		{name: "256 MiB through the proxy", peer: fmt.Sprintf("stdout, %.0f MiB/s", stdout), figure: 256 / median(proxied).Seconds(), unit: " MiB/s", atLeast: min(100, stdout/2)},
		{name: "connections at once that succeed", figure: float64(served), atLeast: crowd},
		{name: "our memory meanwhile", figure: float64(r.peakMemory) / (1 << 20), unit: " MiB"},
	}, err
}
