package e2b

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"time"

	"parallel-cc/internal/provider/remote"
)

const daemonPort = "49983"

// daemonClient is a client of the daemon in one sandbox. It has that sandbox's token, and never the API key.
type daemonClient struct {
	http   *http.Client
	url    string
	handle string
	token  string
}

// daemonOf takes the API's response to a create or a connect.
func (c *apiClient) daemonOf(access sandboxInfo) *daemonClient {
	return &daemonClient{
		http:   c.http,
		url:    cmp.Or(c.sandboxURL, daemonURL(access.SandboxID, cmp.Or(access.Domain, c.domain))),
		handle: access.SandboxID,
		token:  access.EnvdAccessToken,
	}
}

// daemonURL returns the address of a daemon. E2B's own domains have one host that routes to every sandbox
// by the request's headers. Other domains have a host name for each port of each sandbox.
func daemonURL(handle, domain string) string {
	if slices.Contains([]string{"e2b.app", "e2b.dev", "e2b.pro"}, domain) {
		return "https://sandbox." + domain
	}
	return "https://" + daemonPort + "-" + handle + "." + domain
}

// newRequest returns a request that is not idempotent, with a JSON content type.
func (d *daemonClient) newRequest(method, path string, body []byte) request {
	header := http.Header{
		"E2b-Sandbox-Id":           {d.handle},
		"E2b-Sandbox-Port":         {daemonPort},
		"X-Access-Token":           {d.token},
		"User-Agent":               {userAgent},
		"Content-Type":             {"application/json"},
		"Connect-Protocol-Version": {"1"},
	}
	return request{method: method, url: d.url + path, header: header, body: body}
}

// setUser tells the daemon which user is to carry out a request. An empty name leaves the choice to the daemon.
func setUser(header http.Header, user string) {
	if user != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user+":")))
	}
}

func (d *daemonClient) awaitHealthy(ctx context.Context) error {
	r := d.newRequest(http.MethodGet, "/health", nil)
	r.idempotent = true
	if _, err := r.do(ctx, d.http); err != nil {
		return fmt.Errorf("the E2B sandbox is not responding: %w", err)
	}
	return nil
}

// upload writes a file as root. It sends a multipart form, which every version of the daemon accepts.
func (d *daemonClient) upload(ctx context.Context, path string, content []byte) error {
	// Writes to a buffer cannot fail.
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	file, _ := form.CreateFormFile("file", path)
	_, _ = file.Write(content)
	_ = form.Close()

	query := url.Values{"path": {path}, "username": {"root"}}
	r := d.newRequest(http.MethodPost, "/files?"+query.Encode(), body.Bytes())
	r.header.Set("Content-Type", form.FormDataContentType())
	r.idempotent = true
	r.timeout = 10 * time.Minute // All the tasks of a batch upload at once, over one uplink.
	_, err := r.do(ctx, d.http)
	return err
}

// run runs a short command that must succeed, and returns its output. The command must be safe to run twice.
func (d *daemonClient) run(ctx context.Context, user string, command ...string) (string, error) {
	return retryIfCut(ctx, func() (string, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		p, err := d.start(ctx, processSpec{user: user, command: command})
		if err != nil {
			return "", err
		}
		defer p.disconnect()
		return remote.ReadOutput(ctx, p, p.disconnect)
	})
}
