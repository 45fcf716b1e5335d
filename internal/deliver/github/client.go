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
	// operationTimeout bounds one method of Client, with all the requests that it makes.
	operationTimeout = 30 * time.Second
	maxResponseSize  = 8 << 20
)

// Client calls the API of github.com or of one GitHub Enterprise server.
type Client struct {
	// API is the base URL of the API.
	API       *url.URL
	Token     string
	Transport http.RoundTripper
}

// statusError is a response whose status is not 2xx.
type statusError struct {
	status  int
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

// call sends one request, and decodes the JSON of a successful response as a T.
func call[T any](ctx context.Context, c Client, method, address string, body []byte) (T, error) {
	var result T
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + c.Token},
		"Accept":        {"application/vnd.github+json"},
		"Content-Type":  {"application/json"},
		"User-Agent":    {"parallel-cc"},
	}
	// A renamed repository redirects. http.Client follows the redirect, but does not send the token to another host.
	httpClient := http.Client{Transport: c.Transport}
	response, err := httpClient.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	content := io.LimitReader(response.Body, maxResponseSize)
	if response.StatusCode/100 != 2 {
		return result, c.readError(response.StatusCode, content)
	}
	err = json.NewDecoder(content).Decode(&result)
	return result, err
}

// readError converts the body of a failed response into an error, with the token masked.
func (c Client) readError(status int, body io.Reader) error {
	var failure struct {
		Message string                                  `json:"message"`
		Errors  []struct{ Message, Field, Code string } `json:"errors"`
	}
	_ = json.NewDecoder(body).Decode(&failure) // If the body is not JSON, the status is enough.
	message := cmp.Or(failure.Message, http.StatusText(status))
	for _, detail := range failure.Errors {
		message += "; " + cmp.Or(detail.Message, detail.Field+" is "+detail.Code)
	}
	return &statusError{status: status, message: strings.ReplaceAll(message, c.Token, "[withheld]")}
}

// notGitHubError is the error for a successful response that lacks a field which GitHub always sends.
func (c Client) notGitHubError() error {
	return fmt.Errorf("the response from %s does not look like GitHub's API", c.API.Host)
}
