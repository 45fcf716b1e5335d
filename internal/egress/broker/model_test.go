package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

func TestOnlyTwoRoutesArePassedOn(t *testing.T) {
	t.Parallel()
	f := newFixtureWith(t, RespondWith("{}"), fixtureOptions{variables: []string{HeadersVariable + "=X-Team: a\nX-Gate: b"}})
	for _, path := range []string{
		"/", "/v1/files", "/v1/messages/", "/v1/messages/batches", "/v1/messages/../files", "//v1/messages",
		"/v1%2Fmessages", "/api/oauth/claude_cli/create_api_key",
	} {
		status, _ := f.call(http.MethodPost, path, "{}")
		Equal(t, path, status, http.StatusForbidden)
	}
	status, _ := f.call(http.MethodGet, messagesRoute, "")
	Equal(t, "GET", status, http.StatusForbidden)
	status, _ = f.post(`{"a":"` + strings.Repeat("x", maxRequestSize) + `"}`)
	Equal(t, "a huge body", status, http.StatusRequestEntityTooLarge)
	anonymous, err := (&http.Client{Transport: f.client}).Post(f.brokerURL+messagesRoute, "", strings.NewReader("{}"))
	Must(t, err)
	Must(t, anonymous.Body.Close())
	Equal(t, "without the placeholder", anonymous.StatusCode, http.StatusUnauthorized)
	Equal(t, "requests at the API", len(f.api.Requests()), 0)

	status, _ = f.call(http.MethodPost, countTokensRoute+"?beta=true&key=own", "{}")
	request := f.api.Requests()[0]
	header := request.Header
	got := fmt.Sprintln(status, request.URI,
		header["X-Api-Key"], header["Authorization"], header["Cookie"], header["Anthropic-Version"], header["X-Gate"])
	Equal(t, "what arrived", got, "200 /gateway/v1/messages/count_tokens?beta=true ["+apiKey+"] [] [] [1] [b]\n")
	Equal(t, "the cost of counting tokens", f.cost(), "0.000000")
}

func TestServerFeaturesAreRefusedUnlessAllowed(t *testing.T) {
	t.Parallel()
	message := func(blocks string) string { return `{"messages":[{"content":[` + blocks + `]}]}` }
	serverSide := []string{
		`{"tools":[{"name":"a"},{"name":"s","type":"web_search_20250305"}]}`,
		`{"tools":[{"type":"a_new_kind_20990101"}]}`,
		`{"\u0074ools":[{"\u0074ype":"web\u005ffetch_20250910"}]}`,
		`{"Tools":[{"Type":"Code_Execution_20250825"}]}`,
		`{"mcp_servers":[{"url":"https://a.test"}]}`,
		`{"container":{"skills":[]}}`,
		message(`{"type":"image","source":{"type":"url","url":"https://a.test"}}`),
		message(`{"type":"document","source":{"type":"file","file_id":"1"}}`),
		message(`{"type":"tool_result","content":[` +
			`{"type":"document","source":{"type":"content","content":[{"source":{"type":"url"}}]}}]}`),
		message(`{"type":"tool_addition","tool":{"definition":{"type":"web_fetch_20260209"}}}`),
	}
	malformed := []string{
		``, `[]`, `{}{}`, "\x1f\x8b", `{"a":`,
		`{"tools":[{"type":"web_search_20250305"}],"tools":[]}`,
		`{"a":` + strings.Repeat("[", 1e5) + `}`,
	}
	harmless := []string{
		`{"tools":[{"type":"wait_20261101"},{"type":"computer_toolset_20260801"},{"type":"browser_toolset_20260801"}]}`,
		`{"mcp_servers":[],"container":null,"tools":[` +
			`{"type":"custom","input_schema":{"type":"url","tools":[{"type":"x"}]}},{"type":"bash_20250124"}]}`,
		message(`{"type":"tool_use","input":{"source":{"type":"url"},"mcp_servers":[1]}},` +
			`{"type":"text","text":"{\"type\":\"url\"} \ud83d"}`),
		message(`{"type":"image","source":{"type":"base64"}},{"type":"web_search_tool_result"}`),
	}
	strict := newFixture(t, RespondWith("{}"))
	lenient := newFixtureWith(t, RespondWith("{}"), fixtureOptions{allowServerTools: true})
	for want, bodies := range map[string][]string{"400 200": serverSide, "400 400": malformed, "200 200": harmless} {
		for _, body := range bodies {
			strictStatus, _ := strict.post(body)
			lenientStatus, _ := lenient.post(body)
			Equal(t, fmt.Sprintf("%.200s", body), fmt.Sprint(strictStatus, lenientStatus), want)
		}
	}
	Equal(t, "requests at the API", len(strict.api.Requests()), len(harmless))
	Equal(t, "a body", strict.api.Requests()[1].Body, harmless[1])
	Contains(t, strict.log.String(), `the server-side tool "web_search_20250305"`, "--allow-server-tools")
}

func TestErrorsArePassedOnAndRedirectsAreNot(t *testing.T) {
	t.Parallel()
	elsewhere := StartServer(t, RespondWith("{}"))
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == int64(len("{}")) {
			http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
			return
		}
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Set-Cookie", "session")
		w.Header().Set("Anthropic-Echo", apiKey)
		http.Error(w, "slow down, "+apiKey, http.StatusTooManyRequests)
	})
	// The dialer simulates an outage. Dialling a closed port would not do, because another process could take the port.
	var isDown atomic.Bool
	f.upstream.DisableKeepAlives = true
	f.upstream.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if isDown.Load() {
			return nil, errors.New("it is down")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}

	status, throttled := f.post(`{"stream":true}`)
	Equal(t, "the status", status, http.StatusTooManyRequests)
	Contains(t, throttled, "Retry-After:[7]", "slow down, [withheld]")
	_, redirected := f.post("{}")
	Contains(t, redirected, "does not follow redirects")
	for _, leak := range []string{apiKey, "session", elsewhere.URL} {
		Equal(t, leak, strings.Contains(throttled+redirected, leak), false)
	}
	isDown.Store(true)
	status, _ = f.post("{}")
	got := fmt.Sprint(status, len(elsewhere.Requests()), " ", f.cost())
	Equal(t, "the status, the redirected requests and the cost", got, "502 0 0.000000")
}

func TestAbandonedRequestsDoNotBlockOthers(t *testing.T) {
	t.Parallel()
	const tokensEach = 1000
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	arrived := make(chan struct{})
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength == int64(len("{}")) {
			arrived <- struct{}{}
			<-released
			fmt.Fprintf(w, `{"usage":{"cache_read_input_tokens":%d}}`, tokensEach)
		}
	})
	for range maxAbandoned + maxInFlight + 1 {
		ctx, disconnect := context.WithTimeout(t.Context(), WaitTimeout)
		go func() {
			_, _ = f.send(ctx, http.MethodPost, messagesRoute, "{}") //nolint:bodyclose // No response arrives.
		}()
		select {
		case <-arrived:
		case <-ctx.Done():
			disconnect()
			t.Fatal("a request did not reach the API")
		}
		disconnect()
	}
	status, _ := f.post(`{"stream":true}`)
	Equal(t, "a further request", status, http.StatusOK)
	Eventually(t, "the excess requests to be cancelled", func() bool { return len(f.model.limiter.inFlight) == 0 })
	release()
	Equal(t, "the tokens of the awaited requests", f.spend().CacheRead, maxAbandoned*tokensEach)
}

func TestSpentBudgetRefusesAndHalts(t *testing.T) {
	t.Parallel()
	api := func(w http.ResponseWriter, _ *http.Request) { WriteModelReply(w, "1", ModelStep{Text: "hello"}) }
	f := newFixtureWith(t, api, fixtureOptions{sessionLimit: 2 * ModelStepCost})
	for _, want := range []int{http.StatusOK, http.StatusOK, http.StatusPaymentRequired} {
		Equal(t, "halted early", len(f.model.Halted()), 0)
		status, _ := f.post(`{"stream":true}`)
		Equal(t, "the status", status, want)
	}
	Contains(t, (<-f.model.Halted()).Error(), "used up")
	Equal(t, "requests at the API", len(f.api.Requests()), 2)
}
