package broker

import (
	"net/http"
	"net/url"
	"path"
	"strings"
)

// Registry is the broker for one npm registry. It passes on only reads. It serves the same
// paths as the registry, so that npm finds a tarball by replacing the host in the tarball's URL.
type Registry struct {
	// Placeholder is what the sandbox sends in place of the token.
	Placeholder string
	// StandardPathsOnly limits reads to the usual paths of a package's metadata and tarballs. It is for a URL that may
	// be the root of a larger server, where the same login would also open an account's files and secrets.
	StandardPathsOnly bool

	upstream  *url.URL
	login     RegistryLogin
	transport http.RoundTripper
	log       Log
}

// RegistryLogin is the user's credential for a registry. The zero value means none.
type RegistryLogin struct {
	// Basic means that Secret is a user name and a password in Base64, and not a token.
	Basic  bool
	Secret string
}

func (l RegistryLogin) header() string {
	if l.Basic {
		return "Basic " + l.Secret
	}
	return "Bearer " + l.Secret
}

// NewRegistry returns a broker that adds login to each request.
func NewRegistry(upstream *url.URL, login RegistryLogin, transport http.RoundTripper, log Log) *Registry {
	return &Registry{Placeholder: newPlaceholder(), upstream: upstream, login: login, transport: transport, log: log}
}

// ServeHTTP implements http.Handler.
func (b *Registry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !hasPlaceholder(r, b.Placeholder) {
		http.Error(w, "parallel-cc: wrong token; use the one in $NPM_CONFIG_USERCONFIG", http.StatusUnauthorized)
		return
	}
	r = b.withoutRepeatedPath(r)
	isRead := r.Method == http.MethodGet || r.Method == http.MethodHead
	if !isRead || !b.isPackagePath(r.URL.Path) {
		b.log.Debugf("blocked a request to the npm registry: %.20s %.200s", r.Method, r.URL.EscapedPath())
		http.Error(w, "parallel-cc: the sandbox may only read packages from this registry", http.StatusForbidden)
		return
	}
	response, err := b.transport.RoundTrip(b.newRequest(r))
	if err != nil {
		if r.Context().Err() == nil {
			b.log.Warnf("cannot reach the npm registry at %s: %v", b.upstream.Host, err)
		}
		http.Error(w, "parallel-cc: cannot reach the npm registry", http.StatusBadGateway)
		return
	}
	defer response.Body.Close()
	b.relayResponse(w, r, response)
}

// withoutRepeatedPath corrects a request from npm 10, which puts the registry's path in front of a tarball's path even
// if that already starts with it. It returns any other request unchanged.
func (b *Registry) withoutRepeatedPath(r *http.Request) *http.Request {
	relative, isRepeated := strings.CutPrefix(r.URL.Path, b.upstream.Path+b.upstream.Path+"/")
	// A package may have the same name as the registry's path. No name is then left in front of "/-/".
	if !isRepeated || !strings.Contains(relative, "/-/") {
		return r
	}
	corrected := r.Clone(r.Context())
	corrected.URL.Path = strings.TrimPrefix(r.URL.Path, b.upstream.Path)
	corrected.URL.RawPath = strings.TrimPrefix(r.URL.RawPath, b.upstream.EscapedPath())
	return corrected
}

// isPackagePath reports whether a path is safe to read. It refuses the account's endpoints,
// which list the account's tokens, and any path that a server might normalize to a different path.
func (b *Registry) isPackagePath(requestPath string) bool {
	relative, isInRegistry := strings.CutPrefix(requestPath, b.upstream.Path+"/")
	isClean := path.Clean(requestPath) == strings.TrimSuffix(requestPath, "/")
	if !isInRegistry || !isClean || strings.ContainsAny(relative, `\;%`) {
		return false
	}
	if !strings.HasPrefix(relative, "-/") {
		return !b.StandardPathsOnly || isStandardPath(relative)
	}
	return hasAnyPrefix(relative, "-/ping", "-/v1/search", "-/package/", "-/npm/v1/keys", "-/npm/v1/attestations/")
}

// isStandardPath reports whether a path below a registry is NAME, NAME/-/TARBALL, or a download of GitHub Packages.
func isStandardPath(relative string) bool {
	if strings.HasPrefix(relative, "download/@") {
		return true
	}
	if strings.HasPrefix(relative, "@") {
		_, relative, _ = strings.Cut(relative, "/")
	}
	_, rest, _ := strings.Cut(relative, "/")
	return rest == "" || (strings.HasPrefix(rest, "-/") && strings.HasSuffix(rest, ".tgz"))
}

func (b *Registry) newRequest(original *http.Request) *http.Request {
	outgoing := &http.Request{
		Method: original.Method,
		URL: &url.URL{
			Scheme:   b.upstream.Scheme,
			Host:     b.upstream.Host,
			Path:     original.URL.Path,
			RawPath:  original.URL.RawPath,
			RawQuery: original.URL.RawQuery,
		},
		Header: http.Header{},
	}
	copyHeaders(outgoing.Header, original.Header, "accept", "if-", "range", "user-agent")
	if isPNPM(original) {
		outgoing.Header.Set("Accept-Encoding", "gzip") // A tarballRewriter can read no other compression.
	}
	if b.login.Secret != "" {
		outgoing.Header.Set("Authorization", b.login.header())
	}
	return outgoing.WithContext(original.Context())
}

func (b *Registry) relayResponse(w http.ResponseWriter, r *http.Request, response *http.Response) {
	header := w.Header()
	copyHeaders(header, withoutSecret(response.Header, b.login.Secret),
		"content-", "etag", "last-modified", "cache-control", "vary", "retry-after", "npm-", "location")
	// A Location that quotes the token has not been copied, and must not come back here.
	if header.Get("Location") != "" {
		b.rewriteLocation(header, response)
	}
	switch {
	case isPNPM(r) && isMetadata(response):
		tarballRewriter{registry: b.upstream, broker: r.Host}.relay(w, response)
	case isSuccess(response):
		relayBody(w, response.StatusCode, response.Body)
	case header.Get("Content-Encoding") == "":
		relayError(w, response, b.login.Secret)
	default:
		// A compressed error body cannot be searched for the token, so the body is dropped.
		header.Del("Content-Encoding")
		header.Del("Content-Length")
		w.WriteHeader(response.StatusCode)
	}
}

// rewriteLocation makes a redirect within the registry relative, so that the client follows the redirect
// through the broker. The client follows any other redirect by itself, subject to the allowlist.
func (b *Registry) rewriteLocation(header http.Header, response *http.Response) {
	location, err := response.Location()
	if err != nil {
		return
	}
	if location.Scheme == b.upstream.Scheme && location.Host == b.upstream.Host {
		header.Set("Location", location.RequestURI())
	}
}
