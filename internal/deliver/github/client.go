// Package github opens pull requests.
package github

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"parallel-cc/internal/hint"
)

// The variables that GitHub's own tools use.
const (
	TokenVariable = "GITHUB_TOKEN" //nolint:gosec // only its name
	APIVariable   = "GITHUB_API_URL"
)

// PublicAPI is github.com's.
const PublicAPI = "https://api.github.com"

const patience = 30 * time.Second

// Client speaks to one GitHub.
type Client struct {
	API       *url.URL
	Token     string
	Transport http.RoundTripper
}

// Repository is a remote, as GitHub names it.
type Repository struct {
	Owner, Name string
	// scheme and host are the remote's. The host may be an alias in ssh's configuration.
	scheme, host string
}

// Locate reads a remote's address, which holds no credential.
func (c Client) Locate(remote string) (Repository, error) {
	r, path := Repository{}, remote
	if u, err := url.Parse(remote); err == nil && strings.Contains(remote, "://") {
		r.scheme, r.host, path = u.Scheme, strings.ToLower(u.Host), u.Path
	} else if host, rest, isSSH := strings.Cut(remote, ":"); isSSH && !strings.Contains(host, "/") {
		r.scheme, r.host, path = "ssh", strings.ToLower(host[strings.LastIndex(host, "@")+1:]), rest
	}
	parts := strings.Split(strings.TrimSuffix(strings.Trim(path, "/"), ".git"), "/")
	if len(parts) >= 2 {
		r.Owner, r.Name = parts[len(parts)-2], parts[len(parts)-1]
	}
	host, _, _ := strings.Cut(r.host, ":")
	isAlias := r.scheme == "ssh" && (!strings.Contains(host, ".") || strings.HasPrefix(host, "github.com-"))
	switch {
	case r.Owner == "" || strings.Trim(r.Owner, ".") == "" || strings.Trim(r.Name, ".") == "":
		return r, hint.New("origin, "+remote+", does not end in OWNER/REPOSITORY", "point it at a repository on GitHub, or use --branch alone")
	case c.API.String() == PublicAPI && host != "github.com" && !strings.HasSuffix(host, ".github.com") && !isAlias:
		return r, hint.New("origin, "+remote+", is not on github.com", "for GitHub Enterprise, set "+APIVariable+" to https://HOST/api/v3; otherwise use --branch alone")
	}
	return r, nil
}

// PushHeader returns the header with which git can push to a site over HTTP.
// Both are empty unless the remote is on the GitHub that the token is for.
func (c Client) PushHeader(r Repository) (site, header string) {
	api := strings.ToLower(c.API.Host)
	if r.scheme != c.API.Scheme || (r.host != api && "api."+r.host != api) {
		return "", ""
	}
	return r.scheme + "://" + r.host + "/", "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte("x-access-token:"+c.Token))
}

func (c Client) address(r Repository) string {
	return c.API.String() + "/repos/" + url.PathEscape(r.Owner) + "/" + url.PathEscape(r.Name)
}

// PullRequest is one to open.
type PullRequest struct {
	Title string `json:"title"`
	Head  string `json:"head"`
	Base  string `json:"base"`
	Body  string `json:"body"`
}

type opened struct {
	URL string `json:"html_url"`
}

// Open returns the address of the pull request, which may have been open already.
func (c Client) Open(ctx context.Context, r Repository, request PullRequest) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	pulls := c.address(r) + "/pulls"
	body, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	made, status, err := call[opened](ctx, c, http.MethodPost, pulls, body)
	if status == http.StatusUnprocessableEntity {
		query := url.Values{"head": {r.Owner + ":" + request.Head}, "base": {request.Base}, "state": {"open"}}
		if existing, _, _ := call[[]opened](ctx, c, http.MethodGet, pulls+"?"+query.Encode(), nil); len(existing) > 0 {
			made, err = existing[0], nil
		}
	}
	if err == nil && made.URL == "" {
		err = fmt.Errorf("%s did not answer as GitHub does", c.API.Host)
	}
	return made.URL, err
}

func call[T any](ctx context.Context, c Client, method, address string, body []byte) (answer T, status int, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return answer, 0, err
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + c.Token}, "Accept": {"application/vnd.github+json"},
		"Content-Type": {"application/json"}, "User-Agent": {"parallel-cc"},
	}
	// A renamed repository redirects, and the token does not follow to another host.
	reply, err := (&http.Client{Transport: c.Transport}).Do(request)
	if err != nil {
		return answer, 0, err
	}
	defer reply.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(reply.Body, 8<<20))
	if reply.StatusCode/100 == 2 {
		err = decoder.Decode(&answer)
		return answer, reply.StatusCode, err
	}
	var failure struct {
		Message string                                  `json:"message"`
		Errors  []struct{ Message, Field, Code string } `json:"errors"`
	}
	_ = decoder.Decode(&failure) // the status says enough
	text := cmp.Or(failure.Message, http.StatusText(reply.StatusCode))
	for _, detail := range failure.Errors {
		text += "; " + cmp.Or(detail.Message, detail.Field+" is "+detail.Code)
	}
	return answer, reply.StatusCode, fmt.Errorf("GitHub answered %d: %.500s", reply.StatusCode, strings.ReplaceAll(text, c.Token, "[withheld]"))
}

// Verbatim returns Markdown that shows text as it is, and so mentions nobody
// and closes no issue.
func Verbatim(text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "```"
	}
	return fence + "text\n" + strings.TrimRight(text, "\n") + "\n" + fence + "\n"
}
