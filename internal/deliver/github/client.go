// Package github is a small client for GitHub's REST API. It looks up repositories and opens pull requests.
package github

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// The environment variables that configure the client. GitHub's own tools use the same names.
const (
	TokenVariable = "GITHUB_TOKEN" //nolint:gosec // This is the variable's name, not its value.
	APIVariable   = "GITHUB_API_URL"
)

// PublicAPI is the base URL of the API of github.com.
const PublicAPI = "https://api.github.com"

const (
	requestTimeout  = 30 * time.Second
	maxResponseSize = 8 << 20
)

// Log is told when a request has to wait for a rate limit.
type Log interface {
	Warnf(format string, args ...any)
}

// Client calls the API of github.com or of one GitHub Enterprise server. It waits for rate limits. The copies of a
// Client share those waits, and should make their requests one at a time.
type Client struct {
	// api is the base URL of the API.
	api       *url.URL
	token     string
	transport http.RoundTripper
	throttle  *throttle
	log       Log
}

// NewClient returns a client for the API at a base URL. Call WithLog before making requests.
func NewClient(api *url.URL, token string, transport http.RoundTripper) Client {
	return Client{api: api, token: token, transport: transport, throttle: &throttle{}}
}

// WithLog returns a copy of the client that reports its waits to log.
func (c Client) WithLog(log Log) Client {
	c.log = log
	return c
}

// statusError is a response whose status is not 2xx.
type statusError struct {
	status  int
	header  http.Header
	message string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("GitHub responded with status %d: %.500s", e.status, e.message)
}

// statusOf returns the HTTP status that caused err, or 0 if err has another cause.
func statusOf(err error) int {
	if failure, ok := errors.AsType[*statusError](err); ok {
		return failure.status
	}
	return 0
}

// call is like send, but sends the request again after a rate limit has ended.
func call[T any](ctx context.Context, c Client, method, address string, body []byte) (T, error) {
	var none T
	for retries := 0; ; retries++ {
		if err := c.throttle.wait(ctx, c.log); err != nil {
			return none, err
		}
		result, err := send[T](ctx, c, method, address, body)
		if method != http.MethodGet {
			c.throttle.pause(writeInterval)
		}
		failure, isFailure := errors.AsType[*statusError](err)
		if !isFailure {
			return result, err
		}
		wait, isRateLimit := failure.rateLimitWait(retries)
		if !isRateLimit {
			return none, err
		}
		c.throttle.pause(max(wait, time.Second))
		if retries == maxRetries {
			return none, &rateLimitError{remaining: c.throttle.remaining()}
		}
	}
}

// send sends one request, and decodes the JSON of a successful response as a T.
func send[T any](ctx context.Context, c Client, method, address string, body []byte) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var result T
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + c.token},
		"Accept":        {"application/vnd.github+json"},
		"Content-Type":  {"application/json"},
		"User-Agent":    {"parallel-cc"},
	}
	// A renamed repository redirects. http.Client follows the redirect, but does not send the token to another host.
	httpClient := http.Client{Transport: c.transport}
	response, err := httpClient.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	content := io.LimitReader(response.Body, maxResponseSize)
	if response.StatusCode/100 != 2 {
		return result, c.readError(response, content)
	}
	err = json.NewDecoder(content).Decode(&result)
	return result, err
}

// readError converts the body of a failed response into an error, with the token masked.
func (c Client) readError(response *http.Response, body io.Reader) error {
	var failure struct {
		Message string                                  `json:"message"`
		Errors  []struct{ Message, Field, Code string } `json:"errors"`
	}
	_ = json.NewDecoder(body).Decode(&failure) // If the body is not JSON, the status is enough.
	message := cmp.Or(failure.Message, http.StatusText(response.StatusCode))
	for _, detail := range failure.Errors {
		message += "; " + cmp.Or(detail.Message, detail.Field+" is "+detail.Code)
	}
	message = strings.ReplaceAll(message, c.token, "[withheld]")
	return &statusError{status: response.StatusCode, header: response.Header, message: message}
}

// notGitHubError is the error for a successful response that lacks a field which GitHub always sends.
func (c Client) notGitHubError() error {
	return fmt.Errorf("the response from %s does not look like GitHub's API", c.api.Host)
}
