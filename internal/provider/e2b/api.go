package e2b

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/provider/remote"
)

// sandboxInfo is a sandbox as the API describes it.
type sandboxInfo struct {
	SandboxID string
	State     string
	Metadata  map[string]string
	// EnvdAccessToken and Domain give access to the sandbox's daemon. A list may leave them out.
	EnvdAccessToken string
	Domain          string
}

func (s sandboxInfo) instance() provider.Instance {
	instance := provider.Instance{ID: provider.ID(s.Metadata[sessionKey]), Handle: s.SandboxID, State: provider.Running}
	if s.State == "paused" {
		instance.State = provider.Paused
	}
	return instance
}

// timeoutRequest is the part of a request that says how soon E2B is to delete the sandbox.
type timeoutRequest struct {
	Seconds int64 `json:"timeout"`
}

// newTimeoutRequest rounds timeout up to whole seconds.
func newTimeoutRequest(timeout time.Duration) timeoutRequest {
	return timeoutRequest{Seconds: int64((timeout + time.Second - 1) / time.Second)}
}

func sandboxPath(handle string) string { return "/sandboxes/" + url.PathEscape(handle) }

// create creates a sandbox. It never repeats a request that may have reached the API.
func (c *apiClient) create(ctx context.Context, body createRequest) (sandboxInfo, error) {
	ctx, cancel := remote.CreateContext(ctx)
	defer cancel()
	return c.postForAccess(ctx, "/sandboxes", encodeJSON(body), false)
}

// connect gets access to an existing sandbox, and keeps that alive for at least timeout.
func (c *apiClient) connect(ctx context.Context, handle string, timeout time.Duration) (sandboxInfo, error) {
	return c.postForAccess(ctx, sandboxPath(handle)+"/connect", encodeJSON(newTimeoutRequest(timeout)), true)
}

// postForAccess sends a request whose response gives access to a sandbox. It tries the /v2 route first,
// and then the older route, which is the only one that a self-hosted service may have.
func (c *apiClient) postForAccess(ctx context.Context, path string, body []byte, idempotent bool) (sandboxInfo, error) {
	post := func(route string) (response, error) {
		r := c.newRequest(http.MethodPost, route, body)
		r.idempotent = idempotent
		return c.do(ctx, r)
	}
	reply, err := post("/v2" + path)
	if hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed) {
		reply, err = post(path)
	}
	if err != nil {
		return sandboxInfo{}, err
	}
	var info sandboxInfo
	err = json.Unmarshal(reply.body, &info)
	// The id and the domain become part of the daemon's host name.
	if err != nil || !isHostName(info.SandboxID) || (info.Domain != "" && !isHostName(info.Domain)) {
		return sandboxInfo{}, fmt.Errorf("%w: it has no valid sandbox id and domain", errMalformed)
	}
	return info, nil
}

func (c *apiClient) get(ctx context.Context, handle string) (sandboxInfo, error) {
	reply, err := c.do(ctx, c.newRequest(http.MethodGet, sandboxPath(handle), nil))
	if err != nil {
		return sandboxInfo{}, err
	}
	var info sandboxInfo
	if json.Unmarshal(reply.body, &info) != nil {
		return sandboxInfo{}, errMalformed
	}
	return info, nil
}

// list returns the sandboxes of parallel-cc whose metadata has the given value for key.
func (c *apiClient) list(ctx context.Context, key, value string) ([]sandboxInfo, error) {
	const maxPages = 1000
	query := url.Values{"metadata": {url.Values{key: {value}}.Encode()}, "limit": {"100"}}
	var all []sandboxInfo
	for range maxPages {
		reply, err := c.do(ctx, c.newRequest(http.MethodGet, "/v2/sandboxes?"+query.Encode(), nil))
		if err != nil {
			return nil, err
		}
		var page []sandboxInfo
		if json.Unmarshal(reply.body, &page) != nil {
			return nil, fmt.Errorf("list E2B's sandboxes: %w", errMalformed)
		}
		// The API's filter is not relied on, because the caller may delete every sandbox in the result.
		for _, info := range page {
			if info.Metadata[key] == value && info.instance().ID.Validate() == nil {
				all = append(all, info)
			}
		}
		next := reply.header.Get("X-Next-Token")
		if next == "" {
			return all, nil
		}
		query.Set("nextToken", next)
	}
	return nil, fmt.Errorf("list E2B's sandboxes: the list has more than %d pages", maxPages)
}

// setTimeout has E2B delete the sandbox after timeout. It succeeds if the sandbox is already gone.
func (c *apiClient) setTimeout(ctx context.Context, handle string, timeout time.Duration) error {
	body := encodeJSON(newTimeoutRequest(timeout))
	return c.doUnlessGone(ctx, c.newRequest(http.MethodPost, sandboxPath(handle)+"/timeout", body))
}

// delete succeeds if the sandbox is already gone.
func (c *apiClient) delete(ctx context.Context, handle string) error {
	return c.doUnlessGone(ctx, c.newRequest(http.MethodDelete, sandboxPath(handle), nil))
}

func (c *apiClient) doUnlessGone(ctx context.Context, r request) error {
	_, err := c.do(ctx, r)
	if hasStatus(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// newRequest returns an idempotent request that carries the API key.
func (c *apiClient) newRequest(method, path string, body []byte) request {
	header := http.Header{"X-Api-Key": {c.key}, "Content-Type": {"application/json"}, "User-Agent": {userAgent}}
	return request{method: method, url: c.url + path, header: header, body: body, idempotent: true}
}

// do sends a request to the API. It adds a hint to the errors that have one, and keeps the API key out of them all.
func (c *apiClient) do(ctx context.Context, r request) (response, error) {
	reply, err := r.do(ctx, c.http)
	switch {
	case err == nil:
		return reply, nil
	case hasStatus(err, http.StatusUnauthorized):
		// E2B's own message quotes the key.
		refused := &apiError{status: http.StatusUnauthorized, message: "E2B rejected the key in " + keyVariable}
		return response{}, hint.With(refused, "set it to a current key from your E2B dashboard")
	case hasStatus(err, http.StatusTooManyRequests):
		return response{}, hint.With(err, "wait for other sandboxes to end, or raise your plan's limit")
	case strings.Contains(err.Error(), c.key):
		return response{}, &apiError{message: strings.ReplaceAll(err.Error(), c.key, "[withheld]")}
	}
	return response{}, err
}
