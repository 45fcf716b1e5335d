package broker

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestRegistryTokenIsSentOnlyWithPackageReads(t *testing.T) {
	t.Parallel()
	const token = "npm_dummy"
	upstream := StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "moved"):
			http.Redirect(w, r, "http://"+r.Host+"/npm/here", http.StatusFound)
		case strings.HasSuffix(r.URL.Path, "stored"):
			http.Redirect(w, r, "https://storage.test/blob", http.StatusFound)
		case strings.HasSuffix(r.URL.Path, "denied"):
			http.Error(w, "bad token "+token, http.StatusUnauthorized)
		}
	})
	upstreamURL := &url.URL{Scheme: "http", Host: upstream.Address(), Path: "/npm"}
	registry := NewRegistry(upstreamURL, RegistryLogin{Secret: token}, newTransport(t), &Buffer{})
	// call takes "METHOD TARGET", and returns the response's status and Location.
	call := func(line string) string {
		method, target, _ := strings.Cut(line, " ")
		request := httptest.NewRequest(method, target, nil)
		request.Header.Set("Authorization", "Bearer "+registry.Placeholder)
		response := httptest.NewRecorder()
		registry.ServeHTTP(response, request)
		Equal(t, "the token is in the response", strings.Contains(response.Body.String(), token), false)
		return strings.TrimSpace(fmt.Sprint(response.Code, " ", response.Header().Get("Location")))
	}
	for _, line := range []string{
		"PUT /npm/tool", "POST /npm/-/npm/v1/tokens", "GET /npm/-/npm/v1/tokens", "GET /npm/%2D/whoami",
		"GET /api/user", "GET /npmx/a", "GET /npm/../api", "GET /npm/%2e%2e/api", "GET /npm/..;/api",
		"GET /npm/%252e%252e/api", "GET /npm//-/whoami",
	} {
		Equal(t, line, call(line), "403")
	}
	Equal(t, "requests at the registry", len(upstream.Requests()), 0)

	Equal(t, "a read", call("GET http://other.test/npm/@team%2ftool"), "200")
	got := upstream.Requests()[0]
	Equal(t, "what arrived", got.URI+" "+got.Header.Get("Authorization"), "/npm/@team%2ftool Bearer "+token)
	Equal(t, "a redirect within the registry", call("GET /npm/moved"), "302 /npm/here")
	Equal(t, "a redirect to another host", call("GET /npm/stored"), "302 https://storage.test/blob")
	Equal(t, "an error", call("GET /npm/denied"), "401")

	Equal(t, "any path of a registry that the user has named", call("GET /npm/api/v4/user"), "200")
	registry.StandardPathsOnly = true
	for path, want := range map[string]string{
		"tool": "200", "@team%2ftool": "200", "tool/-/tool-1.0.0.tgz": "200", "@team/tool/-/@team/tool-1.0.0.tgz": "200",
		"download/@team/tool/1.0.0/0123": "200", "-/ping": "200",
		"api/v4/user": "403", "api/v4/projects/1/repository/archive.tgz": "403", "@team/tool/secrets": "403",
		"group/-/variables": "403",
	} {
		Equal(t, "with standard paths only, "+path, call("GET /npm/"+path), want)
	}
}
