package broker

import (
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Registry is the broker for one npm registry. It passes only reads, and has
// the registry's own paths, so that npm finds tarballs by changing the host.
type Registry struct {
	// Placeholder is what the sandbox has in place of the token.
	Placeholder string

	upstream  *url.URL
	token     string
	transport http.RoundTripper
	log       Log
}

// NewRegistry returns a broker that adds token, if that is not empty.
func NewRegistry(upstream *url.URL, token string, transport http.RoundTripper, log Log) *Registry {
	return &Registry{Placeholder: newPlaceholder(), upstream: upstream, token: token, transport: transport, log: log}
}

func (g *Registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case !bears(r, g.Placeholder):
		http.Error(w, "parallel-cc: send the placeholder that is in npm's configuration", http.StatusUnauthorized)
	case r.Method != http.MethodGet && r.Method != http.MethodHead, !g.isPackagePath(r.URL.Path):
		g.log.Debugf("the npm broker refused %.20s %.200s", r.Method, r.URL.EscapedPath())
		http.Error(w, "parallel-cc: only reads of this registry's packages are passed on", http.StatusForbidden)
	default:
		g.forward(w, r)
	}
}

// isPackagePath refuses the account's pages, which list its tokens, and any
// path that a server could resolve to another than it seems.
func (g *Registry) isPackagePath(name string) bool {
	own, below := strings.CutPrefix(name, g.upstream.Path+"/")
	if !below || path.Clean(name) != strings.TrimSuffix(name, "/") || strings.ContainsAny(own, `\;%`) {
		return false
	}
	return !strings.HasPrefix(own, "-/") || hasPrefix(own, "-/ping", "-/v1/search", "-/package/", "-/npm/v1/keys", "-/npm/v1/attestations/")
}

func (g *Registry) forward(w http.ResponseWriter, r *http.Request) {
	target := &url.URL{Scheme: g.upstream.Scheme, Host: g.upstream.Host, Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: r.URL.RawQuery}
	out := (&http.Request{Method: r.Method, URL: target, Header: http.Header{}}).WithContext(r.Context())
	copyHeaders(out.Header, r.Header, "", "accept", "if-", "range", "user-agent")
	if g.token != "" {
		out.Header.Set("Authorization", "Bearer "+g.token)
	}
	reply, err := g.transport.RoundTrip(out)
	if err != nil {
		if r.Context().Err() == nil {
			g.log.Warnf("cannot reach the npm registry at %s: %v", g.upstream.Host, err)
		}
		http.Error(w, "parallel-cc: the registry cannot be reached", http.StatusBadGateway)
		return
	}
	defer reply.Body.Close()
	copyHeaders(w.Header(), reply.Header, g.token, "content-", "etag", "last-modified", "cache-control", "vary", "retry-after", "npm-", "location")
	// The client follows a redirect: through us within the registry, and else by the allow-list.
	if next, err := reply.Location(); err == nil && next.Scheme == target.Scheme && next.Host == target.Host && w.Header().Get("Location") != "" {
		w.Header().Set("Location", next.RequestURI())
	}
	switch {
	case reply.StatusCode/100 == 2:
		relayBody(w, reply.StatusCode, reply.Body)
	case w.Header().Get("Content-Encoding") == "":
		relayFailure(w, reply, g.token)
	default: // it could hide the token
		w.Header().Del("Content-Encoding")
		w.Header().Del("Content-Length")
		w.WriteHeader(reply.StatusCode)
	}
}
