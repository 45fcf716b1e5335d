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

func TestTheTokenGoesOnlyToReadsOfTheRegistry(t *testing.T) {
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
	registry := NewRegistry(&url.URL{Scheme: "http", Host: upstream.Address(), Path: "/npm"}, token, &http.Transport{}, &Buffer{})
	ask := func(line string) string {
		method, target, _ := strings.Cut(line, " ")
		request, answer := httptest.NewRequest(method, target, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+registry.Placeholder)
		registry.ServeHTTP(answer, request)
		Equal(t, "the token in the answer", strings.Contains(answer.Body.String(), token), false)
		return strings.TrimSpace(fmt.Sprint(answer.Code, " ", answer.Header().Get("Location")))
	}
	for _, line := range []string{"PUT /npm/tool", "POST /npm/-/npm/v1/tokens", "GET /npm/-/npm/v1/tokens", "GET /npm/%2D/whoami", "GET /api/user", "GET /npmx/a", "GET /npm/../api", "GET /npm/%2e%2e/api", "GET /npm/..;/api", "GET /npm/%252e%252e/api", "GET /npm//-/whoami"} {
		Equal(t, line, ask(line), "403")
	}
	Equal(t, "requests at the registry", len(upstream.Requests()), 0)
	Equal(t, "a read", ask("GET http://other.test/npm/@team%2ftool"), "200")
	got := upstream.Requests()[0]
	Equal(t, "what arrived", got.URI+" "+got.Header.Get("Authorization"), "/npm/@team%2ftool Bearer "+token)
	Equal(t, "redirects and errors", ask("GET /npm/moved")+", "+ask("GET /npm/stored")+", "+ask("GET /npm/denied"), "302 /npm/here, 302 https://storage.test/blob, 401")
}
