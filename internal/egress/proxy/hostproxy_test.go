package proxy

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestHostProxyIsNeverBypassed(t *testing.T) {
	t.Parallel()
	origin := StartServer(t, RespondWith("page"))
	httpProxy := StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			RespondWith("page")(w, r)
			return
		}
		ConnectProxy(origin.Address())(w, r)
	})
	socksProxy := startFixture(t, "*:*", origin.Address())
	// Every successful dial reaches server. want holds the page, and then the lookups and dials.
	tests := []struct{ name, server, target, variables, want string }{
		{
			name: "an HTTP proxy", server: httpProxy.Address(), target: "public.test:81",
			variables: "HTTPS_PROXY=company.test:3128 http_proxy=company.test:3128",
			want:      "page dial company.test:3128\n",
		},
		{
			name: "a SOCKS proxy", server: socksProxy.address, target: "public.test:81",
			variables: "ALL_PROXY=socks5h://company.test",
			want:      "page dial company.test:1080\n",
		},
		{
			name: "a proxy that is down", server: origin.Address(), target: "public.test:81",
			variables: "all_proxy=http://down.test",
			want:      " dial down.test:80\n",
		},
		{
			name: "a refused target", server: httpProxy.Address(), target: "public.example:81",
			variables: "ALL_PROXY=company.test",
			want:      " ",
		},
		{
			name: "NO_PROXY", server: origin.Address(), target: "public.test:81",
			variables: "ALL_PROXY=down.test no_proxy=.test",
			want:      "page resolve public.test\ndial 203.0.113.1:81\n",
		},
	}
	for _, via := range protocols() {
		for _, test := range tests {
			f := startFixture(t, "*.test:*", test.server, strings.Fields(test.variables)...)
			page := f.get(via, test.target)
			Equal(t, string(via)+" with "+test.name, page+" "+f.calls.String(), test.want)
		}
	}
	requests := httpProxy.Requests()
	Equal(t, "requests at the HTTP proxy", requests[0].URI+" "+requests[1].URI, "http://public.test:81/ public.test:81")
}

// serveErrorPages acts as a proxy whose error pages may quote the credentials that it received.
func serveErrorPages(w http.ResponseWriter, r *http.Request) {
	credentials := r.Header.Get("Proxy-Authorization")
	switch r.URL.Path {
	case "/login":
		w.Header().Set("Proxy-Authenticate", "Basic realm=company")
		http.Error(w, "the company's page", http.StatusProxyAuthRequired)
	case "/page":
		http.Error(w, "mailto:admin?body="+url.QueryEscape(credentials), http.StatusServiceUnavailable)
	case "/header":
		w.Header().Set("X-Seen", credentials)
		w.WriteHeader(http.StatusForbidden)
	case "/compressed":
		w.Header().Set("Content-Encoding", "gzip")
		w.WriteHeader(http.StatusForbidden)
	default:
		http.Error(w, "no such package", http.StatusNotFound)
	}
}

func TestHostProxyCredentialsDoNotReachTheSandbox(t *testing.T) {
	t.Parallel()
	const password = "dummy-password"
	token := base64.RawStdEncoding.EncodeToString([]byte("dev:" + password))
	hostProxy := StartServer(t, serveErrorPages)
	f := startFixture(t, "public.test", hostProxy.Address(), "HTTP_PROXY=http://dev:"+password+"@company.test:3128")
	Contains(t, f.send("TRACE http://public.test/ HTTP/1.0\r\nMax-Forwards: 0\r\n\r\n"), "405")
	Equal(t, "requests at the host's proxy", len(hostProxy.Requests()), 0)
	for path, want := range map[string][]string{
		"login":      {"502", "cannot be reached"},
		"page":       {"503", "is hidden"},
		"header":     {"403", "is hidden"},
		"compressed": {"403", "is hidden"},
		"other":      {"404", "no such package"},
	} {
		response := f.send("GET http://public.test/" + path + " HTTP/1.0\r\n\r\n")
		Contains(t, response, want...)
		leaks := strings.Contains(response, token) || strings.Contains(response, "company")
		Equal(t, "a leak in "+response, leaks, false)
	}
	const warning = "warning: public.test:80 is allowed, but cannot be reached: " +
		"the host's proxy at company.test:3128: HTTP 407 Proxy Authentication Required\n"
	Equal(t, "the warnings", f.log.String(), warning)
}

func TestHostProxyOverTLSNeedsATrustedCA(t *testing.T) {
	t.Parallel()
	origin := StartServer(t, RespondWith("page"))
	hostProxy, caFile := StartTLS(t, ConnectProxy(origin.Address()), "company.test")
	const setting = "HTTPS_PROXY=https://company.test"
	untrusting := startFixture(t, "*", hostProxy.Address(), setting)
	Equal(t, "with an unknown CA", untrusting.get(httpConnect, "public.test:80"), "")
	trusting := startFixture(t, "*", hostProxy.Address(), setting, "CURL_CA_BUNDLE="+caFile)
	Equal(t, "with a trusted CA", trusting.get(httpConnect, "public.test:80"), "page")
}
