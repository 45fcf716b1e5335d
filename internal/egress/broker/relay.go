package broker

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
)

// copyHeaders copies the headers whose lower-case name starts with one of the prefixes.
func copyHeaders(to, from http.Header, prefixes ...string) {
	for name, values := range from {
		if hasAnyPrefix(strings.ToLower(name), prefixes...) {
			to[name] = values
		}
	}
}

// withoutSecret returns the headers that do not quote a secret.
func withoutSecret(header http.Header, secret string) http.Header {
	if secret == "" {
		return header
	}
	safe := http.Header{}
	for name, values := range header {
		if !strings.Contains(strings.Join(values, ""), secret) {
			safe[name] = values
		}
	}
	return safe
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func isSuccess(response *http.Response) bool { return response.StatusCode/100 == 2 }

// relayError passes on the status and body of an error response, and masks the secret wherever the body quotes it.
func relayError(w http.ResponseWriter, response *http.Response, secret string) {
	const maxErrorSize = 1 << 20
	// A partial body is still worth passing on.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorSize))
	if secret != "" {
		body = bytes.ReplaceAll(body, []byte(secret), []byte("[withheld]"))
	}
	w.Header().Del("Content-Length")
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body)
}

// relayBody passes on each piece of a body as soon as the piece arrives. If the body breaks off,
// relayBody aborts the connection, so that the client does not mistake a partial body for a complete one.
func relayBody(w http.ResponseWriter, status int, body io.Reader) {
	w.WriteHeader(status)
	out := flushWriter{w}
	_, _ = out.Write(nil) // The empty write sends the headers.
	if _, err := io.Copy(out, body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

// flushWriter flushes after every write.
type flushWriter struct{ w http.ResponseWriter }

func (f flushWriter) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
