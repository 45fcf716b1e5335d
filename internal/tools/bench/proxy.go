//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"parallel-cc/internal/tunnel"
)

const (
	largePath = "/large"
	largeSize = 256 * mebibyte

	// The server holds each request for concurrentPath until concurrentDownloads of them are open. Then it sends
	// concurrentSize bytes to each.
	concurrentPath      = "/concurrent"
	concurrentDownloads = 200
	concurrentSize      = mebibyte
)

// measureProxy finds the throughput of the egress proxy, and whether it can hold many connections at once.
func measureProxy(r *rig) ([]row, error) {
	server := httptest.NewServer(&downloadServer{allOpen: make(chan struct{})})
	defer server.Close()
	address := server.Listener.Addr().String()
	client := sandboxClient{rig: r, flags: []string{"--allow-host", address}}

	throughput, err := measureProxyThroughput(client, address)
	if err != nil {
		return nil, err
	}
	r.peakMemory = 0
	succeeded, err := client.run(concurrentMode, address)
	if err != nil {
		return nil, err
	}
	return []row{
		throughput,
		{name: "connections at once that succeed", figure: float64(succeeded), atLeast: concurrentDownloads},
		memoryRow(r.peakMemory, noTarget),
	}, nil
}

// measureProxyThroughput also measures the rate of stdout, which uses the same tunnel. That lowers the target on a
// machine where the tunnel itself is slow.
func measureProxyThroughput(client sandboxClient, address string) (row, error) {
	r := client.rig
	sampleStdout := timed(func() error {
		command := r.sandboxRun(append([]string{"--"}, printGibibyte()...)...)
		command.Stdout = &countingWriter{}
		return r.run(command)
	})
	var proxyTimes, stdoutTimes []time.Duration
	for range 5 {
		nanoseconds, err := client.run(downloadMode, address)
		if err != nil {
			return row{}, err
		}
		proxyTimes = append(proxyTimes, time.Duration(nanoseconds))
		elapsed, err := sampleStdout()
		if err != nil {
			return row{}, err
		}
		stdoutTimes = append(stdoutTimes, elapsed)
	}
	stdoutRate := mebibytesPerSecond(gibibyte, median(stdoutTimes))
	return row{
		name:    "256 MiB through the proxy",
		peer:    fmt.Sprintf("stdout, %.0f MiB/s", stdoutRate),
		figure:  mebibytesPerSecond(largeSize, median(proxyTimes)),
		unit:    " MiB/s",
		atLeast: min(100, stdoutRate/2),
	}, nil
}

// downloadServer runs on the host, and serves largePath and concurrentPath.
type downloadServer struct {
	// requests counts the requests for concurrentPath, and allOpen is closed when the last of them arrives.
	requests atomic.Int64
	allOpen  chan struct{}
}

func (s *downloadServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path != concurrentPath {
		_, _ = tunnel.Copy(w, &zeroReader{remaining: largeSize})
		return
	}
	if s.requests.Add(1) == concurrentDownloads {
		close(s.allOpen)
	}
	select {
	case <-s.allOpen:
		_, _ = tunnel.Copy(w, &zeroReader{remaining: concurrentSize})
	case <-time.After(time.Minute):
		// Some requests never arrived. The empty response counts as a failed download.
	}
}

// timeLargeDownload runs in the sandbox, and downloads largePath once.
func timeLargeDownload(address string) (time.Duration, error) {
	started := time.Now()
	err := downloadThroughProxy(address, largePath, largeSize)
	return time.Since(started), err
}

// countConcurrentDownloads runs in the sandbox. It starts all the downloads of concurrentPath at once, and returns how
// many succeeded.
func countConcurrentDownloads(address string) int64 {
	var succeeded atomic.Int64
	var group sync.WaitGroup
	for range concurrentDownloads {
		group.Go(func() {
			if downloadThroughProxy(address, concurrentPath, concurrentSize) == nil {
				succeeded.Add(1)
			}
		})
	}
	group.Wait()
	return succeeded.Load()
}

// downloadThroughProxy requests a path through a CONNECT tunnel, as an HTTPS client would. It fails if fewer than size
// bytes arrive.
func downloadThroughProxy(address, path string, size int64) error {
	conn, err := net.Dial("tcp", os.Getenv(tunnel.ProxyVariable)) //nolint:gosec // It is the proxy under test.
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\nGET %s HTTP/1.0\r\n\r\n", address, path)
	received, err := tunnel.Copy(io.Discard, bufio.NewReader(conn))
	if err != nil {
		return err
	}
	if received < size {
		return fmt.Errorf("%d of %d bytes arrived", received, size)
	}
	return nil
}
