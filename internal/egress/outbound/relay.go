package outbound

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Relay is a Transport whose answers are shown to a sandbox. Plain HTTP goes
// to this machine's proxy with its login, which an answer must not bring back.
type Relay struct{ *http.Transport }

// Relay returns a new one.
func (n *Network) Relay() Relay { return Relay{n.Transport()} }

// RoundTrip implements http.RoundTripper.
func (r Relay) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := r.Transport.RoundTrip(request)
	if err != nil || answer.StatusCode < http.StatusBadRequest || request.URL.Scheme != "http" {
		return answer, err
	}
	switch via, _ := r.Proxy(request); {
	case via == nil || !strings.HasPrefix(via.Scheme, "http"):
	case answer.StatusCode == http.StatusProxyAuthRequired:
		_ = answer.Body.Close()
		return nil, fmt.Errorf("this machine's proxy, %s: %w", via.Host, refusedWith(answer.StatusCode))
	case via.User != nil:
		screen(answer, via.User)
	}
	return answer, nil
}

// screen leaves only the status of an error that quotes the login, or that
// could hide it. A proxy's own errors cannot be told from a server's.
func screen(answer *http.Response, user *url.Userinfo) {
	const maxPage = 1 << 20
	page, err := io.ReadAll(io.LimitReader(answer.Body, maxPage))
	_ = answer.Body.Close()
	all := fmt.Sprint(answer.Header, answer.Trailer) + string(page)
	quoted := slices.ContainsFunc(spellings(user), func(secret string) bool { return secret != "" && strings.Contains(all, secret) })
	if quoted || err != nil || len(page) == maxPage || answer.Header.Get("Content-Encoding") != "" {
		page = []byte("parallel-cc: this page is withheld, since it may hold the login of this machine's proxy\n")
		answer.Header, answer.Trailer, answer.ContentLength = http.Header{"Content-Type": {"text/plain"}}, nil, int64(len(page))
	}
	answer.Body = io.NopCloser(bytes.NewReader(page))
}

// spellings are those of a login in a page, or in a link on it.
func spellings(user *url.Userinfo) []string {
	password, _ := user.Password()
	token := strings.TrimRight(basicToken(user), "=")
	return []string{password, url.QueryEscape(password), token, url.QueryEscape(token), url.PathEscape(token)}
}

func basicToken(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

func refusedWith(status int) error {
	return fmt.Errorf("it answered %d %s", status, http.StatusText(status))
}
