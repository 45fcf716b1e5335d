package e2b

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"parallel-cc/internal/provider"
)

const daemonPort = "49983"

// machine is one sandbox, as its daemon is reached.
type machine struct {
	*service
	handle, url, token string
	user               string
	lease              time.Duration
	keep               bool
}

// machineOf takes the metadata from described, and the way in from reached.
func (s *service) machineOf(described, reached listed) *machine {
	m := &machine{service: s, handle: reached.SandboxID, url: s.sandboxURL, token: reached.EnvdAccessToken, user: described.Metadata[userKey], keep: described.Metadata[keepKey] != ""}
	m.lease = leaseOf(described)
	switch domain := cmp.Or(reached.Domain, s.domain); {
	case m.url != "":
	case slices.Contains([]string{"e2b.app", "e2b.dev", "e2b.pro"}, domain):
		m.url = "https://sandbox." + domain
	default:
		m.url = "https://" + daemonPort + "-" + m.handle + "." + domain
	}
	return m
}

func leaseOf(described listed) time.Duration {
	lease, _ := time.ParseDuration(described.Metadata[leaseKey])
	return max(lease, time.Second)
}

// interval is the time between renewals, each of which adds it to the lease.
func interval(lease time.Duration) time.Duration { return min(lease/4, 30*time.Second) }

// holdLease renews until ctx ends. A dead or stopped owner renews nothing.
func (m *machine) holdLease(ctx context.Context, log provider.Log) {
	for {
		if err := m.renew(ctx, m.handle, m.lease+interval(m.lease)); err != nil && ctx.Err() == nil && !hasStatus(err, http.StatusNotFound) {
			log.Warnf("the sandbox's lease was not renewed, so it may end within %s: %v", m.lease, err)
		}
		if provider.Wait(ctx, interval(m.lease)) != nil {
			return
		}
	}
}

// daemon makes a request that has the sandbox's token, and never the API key.
func (m *machine) daemon(method, path, contentType, user string, body []byte) request {
	r := request{method: method, url: m.url + path, body: body, header: http.Header{
		"E2b-Sandbox-Id": {m.handle}, "E2b-Sandbox-Port": {daemonPort}, "X-Access-Token": {m.token}, "User-Agent": {"parallel-cc"},
		"Content-Type": {contentType}, "Connect-Protocol-Version": {"1"},
	}}
	if user != "" {
		r.header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":")))
	}
	return r
}

func (m *machine) awaitHealth(ctx context.Context) error {
	r := m.daemon(http.MethodGet, "/health", "application/json", "", nil)
	r.repeatable = true
	if _, _, err := r.do(ctx, m.client); err != nil {
		return fmt.Errorf("the sandbox's daemon does not answer: %w", err)
	}
	return nil
}

// upload writes a file as root, in the form that every version of the daemon takes.
func (m *machine) upload(ctx context.Context, path string, content []byte) error {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, _ := form.CreateFormFile("file", path) // a buffer takes everything
	_, _ = file.Write(content)
	_ = form.Close()
	r := m.daemon(http.MethodPost, "/files?"+url.Values{"path": {path}, "username": {"root"}}.Encode(), form.FormDataContentType(), "", body.Bytes())
	r.repeatable, r.patience = true, 10*time.Minute // a batch's tasks share one uplink
	_, _, err := r.do(ctx, m.client)
	return err
}

// run returns the output of a short command that must succeed, and may be repeated.
func (m *machine) run(ctx context.Context, user string, command ...string) (string, error) {
	return despiteCuts(func() (string, error) { return m.runOnce(ctx, user, command) })
}

func (m *machine) runOnce(ctx context.Context, user string, command []string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	p, err := m.start(ctx, user, false, command)
	if err != nil {
		return "", err
	}
	defer p.drop()
	defer context.AfterFunc(ctx, p.drop)()
	output, err := io.ReadAll(io.LimitReader(p, 64<<10))
	return strings.TrimSpace(string(output)), cmp.Or(context.Cause(ctx), err)
}
