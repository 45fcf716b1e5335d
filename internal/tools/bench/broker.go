//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"
)

// dummyAPIKey is only ever sent to the mock API.
const dummyAPIKey = "dummy"

// measureBroker finds the latency that the credential broker adds to a request. It compares a client in a sandbox,
// which goes through the broker, with the same client on the host.
func measureBroker(r *rig) ([]row, error) {
	api := httptest.NewServer(http.HandlerFunc(serveMockAPI))
	defer api.Close()
	client := sandboxClient{rig: r, flags: []string{"--agent", "claude", "--budget", "10"}, apiURL: api.URL}

	var rows []row
	// The sizes are those of Claude Code's first request, and of a request with about 150,000 tokens.
	for _, size := range []int{50 * kibibyte, 500 * kibibyte} {
		direct, err := medianTimeToFirstByte(api.URL, dummyAPIKey, size)
		if err != nil {
			return nil, err
		}
		nanoseconds, err := client.run(firstByteMode, strconv.Itoa(size))
		if err != nil {
			return nil, err
		}
		brokered := time.Duration(nanoseconds)
		rows = append(rows, row{
			name:   fmt.Sprintf("the broker adds to the first byte, for a request of %d KiB", size/kibibyte),
			ours:   fmt.Sprintf("%.2f ms", fractionalMilliseconds(brokered)),
			peer:   fmt.Sprintf("%.2f ms", fractionalMilliseconds(direct)),
			figure: fractionalMilliseconds(brokered - direct),
			unit:   " ms",
			atMost: 5,
		})
	}
	return rows, nil
}

// serveMockAPI answers every request with the two events from which the broker reads the token usage.
func serveMockAPI(w http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []string{
		`{"type":"message_start","message":{"model":"claude-opus-5","usage":{"input_tokens":1}}}`,
		`{"type":"message_delta","usage":{"output_tokens":1}}`,
	} {
		fmt.Fprintf(w, "data: %s\n\n", event)
		_ = http.NewResponseController(w).Flush()
	}
}

// medianTimeToFirstByte sends 301 requests of about size bytes to the Messages API, and returns their median latency.
func medianTimeToFirstByte(baseURL, key string, size int) (time.Duration, error) {
	body := conversation(size)
	var latencies []time.Duration
	for range 301 {
		latency, err := timeToFirstByte(baseURL+"/v1/messages", key, body)
		if err != nil {
			return 0, err
		}
		latencies = append(latencies, latency)
	}
	return median(latencies), nil
}

// conversation returns a request body of about size bytes that consists of tool results.
func conversation(size int) []byte {
	content := strings.Repeat(`a line of \"code\"\n`, 100)
	turn := `{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"` + content + `"}]}`
	turns := strings.Repeat(turn+",", size/len(turn)) + turn
	return []byte(`{"model":"claude-opus-5","stream":true,"messages":[` + turns + `]}`)
}

// timeToFirstByte posts one request, and returns the time until the first byte of the response body arrived.
func timeToFirstByte(url, key string, body []byte) (time.Duration, error) {
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body)) //nolint:gosec // It is our own mock.
	if err != nil {
		return 0, err
	}
	request.Header.Set("X-Api-Key", key)
	started := time.Now()
	response, err := http.DefaultClient.Do(request) //nolint:gosec // It goes to our own mock.
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return 0, errors.New(response.Status)
	}
	if _, err := response.Body.Read(make([]byte, 1)); err != nil {
		return 0, err
	}
	latency := time.Since(started)
	// Reading to the end lets the next request reuse the connection.
	_, _ = io.Copy(io.Discard, response.Body)
	return latency, nil
}
