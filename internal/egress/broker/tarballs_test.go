package broker

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestOnlyPNPMGetsTarballURLsOfTheBroker(t *testing.T) {
	t.Parallel()
	const metadata = `{"readme":"REAL/npm/a/-/a-1.tgz","size":1.50,"versions":{` +
		`"1":{"dist":{"tarball":"USUAL/npm/a/-/a-1.tgz"}},` +
		`"2":{"dist":{"tarball":"USUAL/npm/@team/a/-/a-2.tgz"}},` +
		`"3":{"dist":{"tarball":"REAL/npm/@team/a/-/@team/a-3.tgz"}},` +
		`"4":{"dist":{"tarball":"REAL/npm/download/4.tgz"}},` +
		`"5":{"dist":{"tarball":"REAL/outside/a/-/a-5.tgz"}},` +
		`"6":{"dist":{"tarball":"https://other.test/npm/a/-/a-6.tgz"}}}}` + "\n"
	withURLs := func(registry, usual string) string {
		return strings.NewReplacer("REAL", registry, "USUAL", usual).Replace(metadata)
	}
	upstream := StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.npm.install-v1+json")
		out := io.Writer(w)
		if r.Header.Get("Accept-Encoding") == "gzip" {
			w.Header().Set("Content-Encoding", "gzip")
			compressor := gzip.NewWriter(w)
			defer compressor.Close()
			out = compressor
		}
		_, _ = io.WriteString(out, withURLs("http://"+r.Host, "http://"+r.Host))
	})
	transport := newTransport(t)
	transport.DisableCompression = true
	registry := NewRegistry(&url.URL{Scheme: "http", Host: upstream.Address(), Path: "/npm"}, RegistryLogin{}, transport, &Buffer{})
	get := func(header http.Header) string {
		request := httptest.NewRequest(http.MethodGet, "http://broker.test:1/npm/a", nil)
		request.Header = header
		header.Set("Authorization", "Bearer "+registry.Placeholder)
		response := httptest.NewRecorder()
		registry.ServeHTTP(response, request)
		return response.Header().Get("Content-Encoding") + response.Body.String()
	}
	unchanged := withURLs(upstream.URL, upstream.URL)
	Equal(t, "for pnpm", get(http.Header{"User-Agent": {"pnpm/10.0.0"}}), withURLs(upstream.URL, "http://broker.test:1"))
	Equal(t, "for npm", get(http.Header{"User-Agent": {"npm/11.0.0"}}), unchanged)
	Equal(t, "for npm under pnpm", get(http.Header{"User-Agent": {"pnpm/10.0.0"}, "Pacote-Version": {"21"}}), unchanged)
}

func TestARepeatedRegistryPathIsRemovedFromATarballsPath(t *testing.T) {
	t.Parallel()
	upstream := StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.URL.EscapedPath())
	})
	address := &url.URL{Scheme: "http", Host: upstream.Address(), Path: "/npm"}
	registry := NewRegistry(address, RegistryLogin{}, newTransport(t), &Buffer{})
	for path, want := range map[string]string{
		"/npm/npm/a/-/a-1.tgz":         "/npm/a/-/a-1.tgz",
		"/npm/npm/@team%2fa/-/a-1.tgz": "/npm/@team%2fa/-/a-1.tgz",
		"/npm/npm/npm/-/npm-1.tgz":     "/npm/npm/-/npm-1.tgz",
		"/npm/npm/-/npm-1.tgz":         "/npm/npm/-/npm-1.tgz",
		"/npm/npm/latest":              "/npm/npm/latest",
		"/npm/npm/-/user/-/tokens":     "parallel-cc: the sandbox may only read packages from this registry\n",
	} {
		request := httptest.NewRequest(http.MethodGet, path, nil)
		request.Header.Set("Authorization", "Bearer "+registry.Placeholder)
		response := httptest.NewRecorder()
		registry.ServeHTTP(response, request)
		Equal(t, path, response.Body.String(), want)
	}
}
