package broker

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net/http"
	"strings"
)

// Log is where a broker tells of what it refuses.
type Log interface {
	Debugf(format string, args ...any)
	Warnf(format string, args ...any)
}

// newPlaceholder is secret from other users of the machine, who could reach a
// broker if the sandbox is on the host's network.
func newPlaceholder() string { return "parallel-cc-placeholder-" + rand.Text() }

func bears(r *http.Request, placeholder string) bool {
	same := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(placeholder)) == 1 }
	return same(r.Header.Get("X-Api-Key")) || same(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

// copyHeaders copies those that start with one of the prefixes, and do not hold secret.
func copyHeaders(to, from http.Header, secret string, prefixes ...string) {
	for name, values := range from {
		if hasPrefix(strings.ToLower(name), prefixes...) && (secret == "" || !strings.Contains(strings.Join(values, ""), secret)) {
			to[name] = values
		}
	}
}

// relayFailure passes on an error's body, without the secret that it may quote.
func relayFailure(w http.ResponseWriter, reply *http.Response, secret string) {
	const maxFailure = 1 << 20
	body, _ := io.ReadAll(io.LimitReader(reply.Body, maxFailure))
	if secret != "" {
		body = bytes.ReplaceAll(body, []byte(secret), []byte("[withheld]"))
	}
	w.Header().Del("Content-Length")
	w.WriteHeader(reply.StatusCode)
	_, _ = w.Write(body)
}

// relayBody sends each piece on at once. It aborts the connection if the reply
// breaks, so that the client does not take a part for the whole.
func relayBody(w http.ResponseWriter, status int, body io.Reader) {
	w.WriteHeader(status)
	out := flushing{w}
	_, _ = out.Write(nil)
	if _, err := io.Copy(out, body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}
