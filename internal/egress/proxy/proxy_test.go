package proxy

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	socks "golang.org/x/net/proxy"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/egress/outbound"
	. "parallel-cc/internal/test/testrig"
)

// world is a network in which every dial that succeeds reaches one origin of the test's.
type world struct {
	*testing.T
	*Proxy
	address string
	// steps logs each lookup and dial, and said our warnings.
	steps, said Buffer
}

func newWorld(t *testing.T, rules, origin string, variables ...string) *world {
	return planWorld(t, rules, origin, variables...).start()
}

func planWorld(t *testing.T, rules, origin string, variables ...string) *world {
	w := &world{T: t}
	list, err := allow.Parse(rules)
	Must(t, err)
	network, err := outbound.New(Variables(variables...))
	Must(t, err)
	network.Resolve = func(_ context.Context, name string) (answers []netip.Addr, err error) {
		fmt.Fprintln(&w.steps, "resolve", name)
		for text := range strings.FieldsSeq(map[string]string{
			"public.test": "203.0.113.1", "private.test": "10.0.0.1", "mapped.test": "::ffff:169.254.169.254",
			"mixed.test": "127.0.0.1 203.0.113.1", "dual.test": "2001:db8::dead 203.0.113.1",
		}[name]) {
			answers = append(answers, netip.MustParseAddr(text))
		}
		return answers, nil
	}
	network.Dial = func(ctx context.Context, _, address string) (net.Conn, error) {
		switch fmt.Fprintln(&w.steps, "dial", address); {
		case strings.Contains(address, "dead"):
			<-ctx.Done()
			return nil, ctx.Err()
		case strings.HasPrefix(address, "down."):
			return nil, errors.New("it is down")
		}
		return net.Dial("tcp", origin)
	}
	w.Proxy = New(list, network, &w.said)
	return w
}

func (w *world) start() *world {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(w, err)
	w.address = listener.Addr().String()
	go w.Serve(w.Context(), listener)
	return w
}

// send writes raw bytes, and returns all of the answer.
func (w *world) send(request string) string {
	conn, err := net.Dial("tcp", w.address)
	Must(w, err)
	defer conn.Close()
	_, err = io.WriteString(conn, request)
	Must(w, err)
	answer, _ := io.ReadAll(conn)
	return string(answer)
}

// get asks for a page of HOST:PORT in one of the three ways, and returns it or "".
func (w *world) get(way, target string) string {
	const request = " HTTP/1.0\r\n\r\n"
	var answer string
	switch way {
	case "plain":
		answer = w.send("GET http://" + target + "/" + request)
	case "connect": // with the request right behind it
		answer = w.send("CONNECT " + target + " HTTP/1.1\r\nHost: x\r\n\r\nGET /" + request)
	default:
		dialer, _ := socks.SOCKS5("tcp", w.address, nil, socks.Direct)
		if conn, err := dialer.Dial("tcp", target); err == nil {
			defer conn.Close()
			_, _ = io.WriteString(conn, "GET /"+request)
			all, _ := io.ReadAll(conn)
			answer = string(all)
		}
	}
	if strings.HasSuffix(answer, "page") {
		return "page"
	}
	return ""
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	origin := StartServer(t, Says("page"))
	for _, c := range []struct{ rules, target, page, steps, said string }{
		{"public.test", "PUBLIC.test.:80", "page", "resolve public.test\ndial 203.0.113.1:80\n", ""},
		{"other.test", "public.test:80", "", "", "refused public.test:80; allow it with --allow-host public.test"},
		{"public.test", "public.test:22", "", "", "--allow-host public.test:22"},
		{"public.test", "203.0.113.1:80", "", "", "--allow-host 203.0.113.1"},
		{"203.0.113.1", "public.test:80", "", "", "--allow-host public.test"},
		{"*.test", "private.test:80", "", "resolve private.test\n", "--allow-host 10.0.0.1"},
		{"*.test 10.0.0.1:22", "private.test:80", "", "resolve private.test\n", "private address 10.0.0.1"},
		{"*.test 10.0.0.0/8", "private.test:80", "page", "resolve private.test\ndial 10.0.0.1:80\n", ""},
		{"*", "mapped.test:80", "", "resolve mapped.test\n", "private address 169.254.169.254"},
		{"*", "mixed.test:80", "page", "resolve mixed.test\ndial 203.0.113.1:80\n", ""},
		{"*", "dual.test:80", "page", "resolve dual.test\ndial [2001:db8::dead]:80\ndial 203.0.113.1:80\n", ""},
		{"*", "absent.test:80", "", "resolve absent.test\n", "is allowed, but cannot be reached"},
		{"*", "localhost:80", "", "", "--allow-host localhost:80"},
		{"[::1]:81", "localhost:81", "page", "dial [::1]:81\n", ""},
	} {
		for _, way := range []string{"plain", "connect", "socks"} {
			t.Run(way+" "+c.target+" under "+c.rules, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, c.rules, origin.Address())
				Equal(t, "the page", w.get(way, c.target), c.page)
				Equal(t, "the steps", w.steps.String(), c.steps)
				Contains(t, w.said.String(), c.said)
				Equal(t, "we said something", w.said.String() != "", c.said != "")
			})
		}
	}
}

func TestEachRequestOnAConnectionIsChecked(t *testing.T) {
	origin := StartServer(t, Says("page"))
	w := newWorld(t, "public.test", origin.Address())
	answers := w.send("GET http://public.test/a%2Fb?x=1;y HTTP/1.1\r\nHost: other.test\r\nProxy-Authorization: x\r\n\r\n" +
		"GET /local HTTP/1.1\r\nHost: public.test\r\n\r\n" +
		"GET http://public.test@other.test/ HTTP/1.1\r\nHost: public.test\r\nConnection: close\r\n\r\n")
	Contains(t, answers, "200 OK", "400 Bad Request", "403 Forbidden")
	requests := origin.Requests()
	Equal(t, "what arrived", fmt.Sprint(len(requests), requests[0].URI, requests[0].Header), "1/a%2Fb?x=1;ymap[]")
}

func TestAWebSocketPasses(t *testing.T) {
	w := newWorld(t, "public.test", ServeTCP(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		_, _ = io.CopyN(conn, conn, 5)
	}))
	conn, err := net.Dial("tcp", w.address)
	Must(t, err)
	defer conn.Close()
	_, _ = io.WriteString(conn, "GET http://public.test/ HTTP/1.1\r\nHost: public.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
	reader := bufio.NewReader(conn)
	answer, err := http.ReadResponse(reader, nil)
	Must(t, err)
	defer answer.Body.Close()
	_, _ = io.WriteString(conn, "frame")
	echoed, _ := reader.Peek(5)
	Equal(t, "the echo", string(echoed), "frame")
}

func TestTheMachinesProxyIsNeverBypassed(t *testing.T) {
	origin := StartServer(t, Says("page"))
	company := StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			Says("page")(w, r)
		} else {
			Tunnelling(origin.Address())(w, r)
		}
	})
	chained := newWorld(t, "*:*", origin.Address()) // as a SOCKS proxy
	for _, way := range []string{"plain", "connect", "socks"} {
		through := func(to, target string, variables ...string) string {
			w := newWorld(t, "*.test:*", to, variables...)
			return w.get(way, target) + " " + w.steps.String()
		}
		Equal(t, way, through(company.Address(), "public.test:81", "HTTPS_PROXY=company.test:3128", "http_proxy=company.test:3128"), "page dial company.test:3128\n")
		Equal(t, way+" by SOCKS", through(chained.address, "public.test:81", "ALL_PROXY=socks5h://company.test"), "page dial company.test:1080\n")
		Equal(t, way+" when it is down", through(origin.Address(), "public.test:81", "all_proxy=http://down.test"), " dial down.test:80\n")
		Equal(t, way+" when refused", through(company.Address(), "public.example:81", "ALL_PROXY=company.test"), " ")
		Equal(t, way+" with NO_PROXY", through(origin.Address(), "public.test:81", "ALL_PROXY=down.test", "no_proxy=.test"), "page resolve public.test\ndial 203.0.113.1:81\n")
	}
	Equal(t, "what it was asked", company.Requests()[0].URI+" "+company.Requests()[1].URI, "http://public.test:81/ public.test:81")
}

func TestTheLoginOfTheMachinesProxyStaysOutside(t *testing.T) {
	const password = "dummy-password"
	token := base64.RawStdEncoding.EncodeToString([]byte("dev:" + password))
	company := StartServer(t, func(w http.ResponseWriter, r *http.Request) {
		login := r.Header.Get("Proxy-Authorization")
		switch r.URL.Path {
		case "/login":
			w.Header().Set("Proxy-Authenticate", "Basic realm=company")
			http.Error(w, "the company's page", http.StatusProxyAuthRequired)
		case "/page":
			http.Error(w, "mailto:admin?body="+url.QueryEscape(login), http.StatusServiceUnavailable)
		case "/header":
			w.Header().Set("X-Seen", login)
			w.WriteHeader(http.StatusForbidden)
		case "/packed":
			w.Header().Set("Content-Encoding", "gzip")
			w.WriteHeader(http.StatusForbidden)
		default:
			http.Error(w, "no such package", http.StatusNotFound)
		}
	})
	w := newWorld(t, "public.test", company.Address(), "HTTP_PROXY=http://dev:"+password+"@company.test:3128")
	Contains(t, w.send("TRACE http://public.test/ HTTP/1.0\r\nMax-Forwards: 0\r\n\r\n"), "405")
	Equal(t, "requests at the proxy", len(company.Requests()), 0)
	for path, want := range map[string][]string{
		"login": {"502", "cannot be reached"}, "page": {"503", "withheld"}, "header": {"403", "withheld"}, "packed": {"403", "withheld"}, "other": {"404", "no such package"},
	} {
		answer := w.send("GET http://public.test/" + path + " HTTP/1.0\r\n\r\n")
		Contains(t, answer, want...)
		Equal(t, "a leak in "+answer, strings.Contains(answer, token) || strings.Contains(answer, "company"), false)
	}
	Equal(t, "what we said", w.said.String(), "warning: public.test:80 is allowed, but cannot be reached: this machine's proxy, company.test:3128: it answered 407 Proxy Authentication Required\n")
}

func TestAProxyOverTLS(t *testing.T) {
	origin := StartServer(t, Says("page"))
	company, authority := StartTLS(t, Tunnelling(origin.Address()), "company.test")
	const setting = "HTTPS_PROXY=https://company.test"
	Equal(t, "under an unknown authority", newWorld(t, "*", company.Address(), setting).get("connect", "public.test:80"), "")
	Equal(t, "under ours", newWorld(t, "*", company.Address(), setting, "CURL_CA_BUNDLE="+authority).get("connect", "public.test:80"), "page")
}

func TestRefusalsAreBounded(t *testing.T) {
	w := newWorld(t, "public.test", "")
	client := &http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: w.address})}}
	for i := range maxListed + 5 {
		answer, err := client.Head(fmt.Sprintf("http://host%d.test/", i))
		Must(t, err)
		Must(t, answer.Body.Close())
	}
	traffic := w.Traffic()
	Equal(t, "listed, unlisted and said", fmt.Sprint(len(traffic.Refused), traffic.Unlisted, strings.Count(w.said.String(), "\n")), fmt.Sprint(maxListed, 5, maxSaid+1))
}
