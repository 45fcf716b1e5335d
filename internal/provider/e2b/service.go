package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"parallel-cc/internal/egress/outbound"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
)

// service is E2B's control plane.
type service struct {
	client *http.Client
	// sandboxURL is empty unless it is set, for every sandbox.
	api, sandboxURL, domain, key string
}

func newService(options Options) (*service, error) {
	get := func(name string) string { return strings.TrimSpace(options.Getenv(name)) }
	s := &service{client: newClient(options.Silence), key: get(keyVariable), domain: cmp.Or(get(domainVariable), "e2b.app")}
	switch {
	case s.key == "":
		return nil, hint.New(keyVariable+" is not set", "set it to a key from your E2B dashboard")
	case !httpguts.ValidHeaderFieldValue(s.key):
		return nil, hint.New(keyVariable+" holds a line break or another control character", "copy the key again")
	case !isHostName(s.domain):
		return nil, hint.New(domainVariable+" is not a domain", "write it as e2b.app, with no scheme")
	}
	endpoint := func(variable, fallback string) (string, error) {
		if get(variable) == "" {
			return fallback, nil
		}
		address, err := outbound.ParseEndpoint(get(variable))
		if err != nil {
			return "", fmt.Errorf("%s: %w", variable, err)
		}
		if outbound.InClear(address) {
			options.Log.Warnf("what is sent to E2B at %s goes unencrypted", address.Host)
		}
		return address.String(), nil
	}
	var err error
	if s.api, err = endpoint(apiVariable, "https://api."+s.domain); err == nil {
		s.sandboxURL, err = endpoint(sandboxURLVariable, "")
	}
	return s, err
}

func isHostName(text string) bool {
	return text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789.-:") == ""
}

// Keys of a sandbox's metadata. Any process can carry on from these.
const (
	keyPrefix  = "parallel-cc."
	ownerKey   = keyPrefix + "owner"
	sessionKey = keyPrefix + "session"
	userKey    = keyPrefix + "user"
	leaseKey   = keyPrefix + "lease"
	keepKey    = keyPrefix + "keep"
)

// listed is a sandbox as the service describes it.
type listed struct {
	SandboxID, State        string
	Metadata                map[string]string
	EnvdAccessToken, Domain string
}

func (l listed) instance() provider.Instance {
	instance := provider.Instance{ID: provider.ID(l.Metadata[sessionKey]), Handle: l.SandboxID, State: provider.Running}
	if l.State == "paused" {
		instance.State = provider.Paused
	}
	return instance
}

func (s *service) request(method, path string, body []byte) request {
	return request{method: method, url: s.api + path, body: body, repeatable: true, header: http.Header{
		"X-Api-Key": {s.key}, "Content-Type": {"application/json"}, "User-Agent": {"parallel-cc"},
	}}
}

func (s *service) do(ctx context.Context, r request) ([]byte, http.Header, error) {
	content, header, err := r.do(ctx, s.client)
	switch {
	case hasStatus(err, http.StatusUnauthorized): // whose message quotes the key
		err = hint.With(&refusal{http.StatusUnauthorized, "E2B does not accept " + keyVariable}, "set it to a current key from your E2B dashboard")
	case hasStatus(err, http.StatusTooManyRequests):
		err = hint.With(err, "wait for other sandboxes to end, or raise your plan's limit")
	case err != nil && strings.Contains(err.Error(), s.key):
		err = &refusal{message: strings.ReplaceAll(err.Error(), s.key, "[withheld]")}
	}
	return content, header, err
}

// either tries the newer route, and then the one that a self-hosted service may have alone.
func (s *service) either(ctx context.Context, path string, body []byte, adjust func(*request)) (found listed, err error) {
	var content []byte
	for _, prefix := range []string{"/v2", ""} {
		r := s.request(http.MethodPost, prefix+path, body)
		adjust(&r)
		if content, _, err = s.do(ctx, r); !hasStatus(err, http.StatusNotFound, http.StatusMethodNotAllowed) {
			break
		}
	}
	if err == nil && (json.Unmarshal(content, &found) != nil || !isHostName(found.SandboxID) || (found.Domain != "" && !isHostName(found.Domain))) {
		err = fmt.Errorf("E2B's answer names no sandbox: %w", errGarbled)
	}
	return found, err
}

// list returns the sandboxes whose metadata has an entry.
func (s *service) list(ctx context.Context, key, value string) (all []listed, err error) {
	const maxPages = 1000
	query := url.Values{"metadata": {url.Values{key: {value}}.Encode()}, "limit": {"100"}}
	for range maxPages {
		content, header, err := s.do(ctx, s.request(http.MethodGet, "/v2/sandboxes?"+query.Encode(), nil))
		if err != nil {
			return nil, err
		}
		var page []listed
		if json.Unmarshal(content, &page) != nil {
			return nil, fmt.Errorf("list E2B's sandboxes: %w", errGarbled)
		}
		// Again here, since what is listed may be deleted.
		all = append(all, slices.DeleteFunc(page, func(l listed) bool { return l.Metadata[key] != value || l.instance().ID.Validate() != nil })...)
		if header.Get("X-Next-Token") == "" {
			return all, nil
		}
		query.Set("nextToken", header.Get("X-Next-Token"))
	}
	return nil, fmt.Errorf("list E2B's sandboxes: there are over %d pages", maxPages)
}

type timeout struct {
	Seconds int64 `json:"timeout"`
}

func timeoutOf(lease time.Duration) timeout {
	return timeout{int64((lease + time.Second - 1) / time.Second)}
}

func (s *service) renew(ctx context.Context, handle string, lease time.Duration) error {
	_, _, err := s.do(ctx, s.request(http.MethodPost, "/sandboxes/"+url.PathEscape(handle)+"/timeout", encode(timeoutOf(lease))))
	return err
}

func (s *service) delete(ctx context.Context, handle string) error {
	if _, _, err := s.do(ctx, s.request(http.MethodDelete, "/sandboxes/"+url.PathEscape(handle), nil)); !hasStatus(err, http.StatusNotFound) {
		return err
	}
	return nil
}
