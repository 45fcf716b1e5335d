//go:build linux

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"parallel-cc/internal/tunnel"
)

// clientRole makes this program the client in a sandbox. It prints one number.
const clientRole = "-client"

func runClient(args []string) (err error) {
	var figure int64
	switch size, _ := strconv.Atoi(args[1]); args[0] {
	case "first-byte":
		var took time.Duration
		took, err = firstByte(os.Getenv("ANTHROPIC_BASE_URL"), os.Getenv("ANTHROPIC_API_KEY"), size)
		figure = int64(took)
	case "download":
		started := time.Now()
		err = fetch(args[1], "/large", downloadSize)
		figure = int64(time.Since(started))
	default:
		errs := make([]error, crowd)
		var clients sync.WaitGroup
		for i := range errs {
			clients.Go(func() { errs[i] = fetch(args[1], "/crowd", crowdSize) })
		}
		clients.Wait()
		for _, err := range errs {
			if err == nil {
				figure++
			}
		}
	}
	fmt.Println(figure)
	return err
}

// firstByte returns the median wait for the first byte of a reply's body, for a
// conversation of about size bytes.
func firstByte(base, key string, size int) (time.Duration, error) {
	turn := `{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"` + strings.Repeat(`a line of \"code\"\n`, 100) + `"}]}`
	body := []byte(`{"model":"claude-opus-5","stream":true,"messages":[` + strings.Repeat(turn+",", size/len(turn)) + turn + `]}`)
	var waits []time.Duration
	for range 301 {
		request, err := http.NewRequest(http.MethodPost, base+"/v1/messages", bytes.NewReader(body)) //nolint:gosec // it is our own mock
		if err != nil {
			return 0, err
		}
		request.Header.Set("X-Api-Key", key)
		started := time.Now()
		reply, err := http.DefaultClient.Do(request) //nolint:gosec // likewise
		if err != nil {
			return 0, err
		}
		_, err = reply.Body.Read(make([]byte, 1))
		waits = append(waits, time.Since(started))
		_, _ = io.Copy(io.Discard, reply.Body)
		if err = errors.Join(err, reply.Body.Close()); err != nil || reply.StatusCode != http.StatusOK {
			return 0, errors.Join(err, errors.New(reply.Status))
		}
	}
	return median(waits), nil
}

// fetch reads a page through CONNECT, as any HTTPS download does.
func fetch(origin, page string, size int64) error {
	conn, err := net.Dial("tcp", os.Getenv(tunnel.ProxyVariable)) //nolint:gosec // it is the proxy under test
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\nGET %s HTTP/1.0\r\n\r\n", origin, page)
	received, err := tunnel.Copy(io.Discard, bufio.NewReader(conn))
	if err == nil && received < size {
		err = fmt.Errorf("%d of %d bytes arrived", received, size)
	}
	return err
}
