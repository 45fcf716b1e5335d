// Package broker adds the user's credentials to a sandbox's requests. A broker runs on the host,
// and the sandbox holds only a placeholder. Model brokers Anthropic's Messages API, and Registry
// brokers an npm registry.
package broker

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"strings"

	"parallel-cc/internal/hint"
)

// Log receives a broker's messages about refused and failed requests.
type Log interface {
	Debugf(format string, args ...any)
	Warnf(format string, args ...any)
}

// CleanSecret trims a token, and refuses a token that an HTTP header could not carry.
// The error names source and does not quote the token.
func CleanSecret(source, secret string) (string, error) {
	secret = strings.TrimSpace(secret)
	if strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", hint.New(source+" contains a space, a line break or another character that is not valid in a token",
			"copy the token again")
	}
	return secret, nil
}

// newPlaceholder returns the value that a sandbox sends in place of a credential. The value is random,
// because other users of the host can reach the broker if the sandbox is on the host's network.
func newPlaceholder() string { return "parallel-cc-placeholder-" + rand.Text() }

// hasPlaceholder reports whether a request carries the placeholder as its API key or as its bearer token.
func hasPlaceholder(r *http.Request, placeholder string) bool {
	matches := func(given string) bool { return subtle.ConstantTimeCompare([]byte(given), []byte(placeholder)) == 1 }
	return matches(r.Header.Get("X-Api-Key")) || matches(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}
