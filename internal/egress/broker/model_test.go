package broker

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"parallel-cc/internal/egress/budget"
	. "parallel-cc/internal/test/testrig"
)

const key = "sk-ant-dummy"

type rig struct {
	*testing.T
	*Model
	api   *Server
	front string
	said  Buffer
}

func newRig(t *testing.T, limit float64, handler http.HandlerFunc, variables ...string) *rig {
	r := &rig{T: t, api: StartServer(t, handler)}
	options := ModelOptions{Account: budget.NewAccount(budget.Ledger{Dir: t.TempDir()}, budget.Limits{Session: limit}, budget.ListPrices(), &r.said)}
	Must(t, options.Account.Begin("session", "sandbox"))
	Must(t, options.Locate(t.Context(), Variables(append(variables, KeyVariable+"="+key+"\r\n", BaseURLVariable+"="+r.api.URL+"/gateway/")...), false))
	r.Model = NewModel(t.Context(), options, &http.Transport{}, &r.said)
	front := httptest.NewServer(r.Model)
	t.Cleanup(front.Close)
	r.front = front.URL
	return r
}

func (r *rig) open(ctx context.Context, method, path, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.front+path, strings.NewReader(body))
	Must(r, err)
	request.Header = http.Header{"X-Api-Key": {r.Placeholder}, "Authorization": {"Bearer own"}, "Cookie": {"own"}, "Anthropic-Version": {"1"}}
	return http.DefaultTransport.RoundTrip(request)
}

// ask returns the status, and then the headers and the body.
func (r *rig) ask(method, path, body string) (int, string) {
	reply, err := r.open(r.Context(), method, path, body)
	Must(r, err)
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, fmt.Sprint(reply.Header) + string(text)
}

func (r *rig) post(body string) (int, string) { return r.ask(http.MethodPost, messagesRoute, body) }

func (r *rig) cost() string {
	r.Wait()
	return fmt.Sprintf("%.6f", r.Account.Spend().USD)
}

func TestOnlyTwoRoutesArePassed(t *testing.T) {
	r := newRig(t, 0, Says("{}"), HeadersVariable+"=X-Team: a\nX-Gate: b")
	for _, path := range []string{"/", "/v1/files", "/v1/messages/", "/v1/messages/batches", "/v1/messages/../files", "//v1/messages", "/v1%2Fmessages", "/api/oauth/claude_cli/create_api_key"} {
		status, _ := r.ask(http.MethodPost, path, "{}")
		Equal(t, path, status, http.StatusForbidden)
	}
	status, _ := r.ask(http.MethodGet, messagesRoute, "")
	Equal(t, "GET", status, http.StatusForbidden)
	status, _ = r.post(`{"a":"` + strings.Repeat("x", maxRequest) + `"}`)
	Equal(t, "a huge body", status, http.StatusRequestEntityTooLarge)
	stranger, err := http.Post(r.front+messagesRoute, "", strings.NewReader("{}"))
	Must(t, err)
	Must(t, stranger.Body.Close())
	Equal(t, "without the placeholder", stranger.StatusCode, http.StatusUnauthorized)
	Equal(t, "requests at the API", len(r.api.Requests()), 0)

	status, _ = r.ask(http.MethodPost, countRoute+"?beta=true&key=own", "{}")
	got := r.api.Requests()[0]
	Equal(t, "what arrived", fmt.Sprintln(status, got.URI, got.Header["X-Api-Key"], got.Header["Authorization"], got.Header["Cookie"], got.Header["Anthropic-Version"], got.Header["X-Gate"]),
		"200 /gateway/v1/messages/count_tokens?beta=true ["+key+"] [] [] [1] [b]\n")
	Equal(t, "the cost of counting", r.cost(), "0.000000")
}

func TestWhatCouldReachAnotherHostIsRefused(t *testing.T) {
	in := func(block string) string { return `{"messages":[{"content":[` + block + `]}]}` }
	reaching := []string{
		`{"tools":[{"name":"a"},{"name":"s","type":"web_search_20250305"}]}`, `{"tools":[{"type":"a_new_kind_20990101"}]}`,
		`{"\u0074ools":[{"\u0074ype":"web\u005ffetch_20250910"}]}`, `{"Tools":[{"Type":"Code_Execution_20250825"}]}`,
		`{"mcp_servers":[{"url":"https://a.test"}]}`, `{"container":{"skills":[]}}`,
		in(`{"type":"image","source":{"type":"url","url":"https://a.test"}}`), in(`{"type":"document","source":{"type":"file","file_id":"1"}}`),
		in(`{"type":"tool_result","content":[{"type":"document","source":{"type":"content","content":[{"source":{"type":"url"}}]}}]}`),
		in(`{"type":"tool_addition","tool":{"definition":{"type":"web_fetch_20260209"}}}`),
	}
	malformed := []string{``, `[]`, `{}{}`, `{"tools":[{"type":"web_search_20250305"}],"tools":[]}`, `{"a":` + strings.Repeat("[", 1e5) + `}`, "\x1f\x8b", `{"a":`}
	harmless := []string{
		`{"mcp_servers":[],"container":null,"tools":[{"type":"custom","input_schema":{"type":"url","tools":[{"type":"x"}]}},{"type":"bash_20250124"}]}`,
		in(`{"type":"tool_use","input":{"source":{"type":"url"},"mcp_servers":[1]}},{"type":"text","text":"{\"type\":\"url\"} \ud83d"}`),
		in(`{"type":"image","source":{"type":"base64"}},{"type":"web_search_tool_result"}`),
	}
	strict, lenient := newRig(t, 0, Says("{}")), newRig(t, 0, Says("{}"))
	lenient.AllowServerTools = true
	for want, bodies := range map[string][]string{"400 200": reaching, "400 400": malformed, "200 200": harmless} {
		for _, body := range bodies {
			first, _ := strict.post(body)
			second, _ := lenient.post(body)
			Equal(t, fmt.Sprintf("%.200s", body), fmt.Sprint(first, second), want)
		}
	}
	Equal(t, "requests at the API", len(strict.api.Requests()), len(harmless))
	Equal(t, "a body", strict.api.Requests()[1].Body, harmless[1])
	Contains(t, strict.said.String(), `the server-side tool "web_search_20250305"`, "--allow-server-tools")
}

func TestErrorsPassAndRedirectsDoNot(t *testing.T) {
	elsewhere := StartServer(t, Says("{}"))
	r := newRig(t, 0, func(w http.ResponseWriter, request *http.Request) {
		if request.ContentLength == 2 {
			http.Redirect(w, request, elsewhere.URL, http.StatusTemporaryRedirect)
			return
		}
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Set-Cookie", "session")
		w.Header().Set("Anthropic-Echo", key)
		http.Error(w, "slow down, "+key, http.StatusTooManyRequests)
	})
	status, text := r.post(`{"stream":true}`)
	Equal(t, "the status", status, http.StatusTooManyRequests)
	Contains(t, text, "Retry-After:[7]", "slow down, [withheld]")
	_, redirected := r.post("{}")
	Contains(t, redirected, "never followed")
	for _, leak := range []string{key, "session", elsewhere.URL} {
		Equal(t, leak, strings.Contains(text+redirected, leak), false)
	}
	r.api.Close()
	status, _ = r.post("{}")
	Equal(t, "the end", fmt.Sprint(status, len(elsewhere.Requests()), " ", r.cost()), "502 0 0.000000")
}

func TestRepliesAreCharged(t *testing.T) {
	const million = "1000000"
	for name, c := range map[string]struct{ reply, cost string }{
		"a snapshot":      {`{"model":"claude-haiku-4-5-20251001","usage":{"input_tokens":` + million + `,"output_tokens":` + million + `}}`, "6.000000"},
		"the cache":       {`{"usage":{"cache_read_input_tokens":1000,"cache_creation_input_tokens":3000,"cache_creation":{"ephemeral_1h_input_tokens":2000}}}`, "0.026750"},
		"fast, in the US": {`{"usage":{"output_tokens":1000,"speed":"fast","inference_geo":"us"}}`, "0.055000"},
		"searches":        {`{"usage":{"server_tool_use":{"web_search_requests":3}}}`, "0.030000"},
		"a long prompt":   {`{"model":"claude-haiku-5-5","usage":{"input_tokens":` + million + `}}`, "0.500000"},
		"an advisor":      {`{"usage":{"input_tokens":1000,"iterations":[{"type":"message","input_tokens":1000},{"type":"advisor_message","model":"claude-fable-5","output_tokens":1000}]}}`, "0.055000"},
		"an unknown one":  {`{"model":"claude-opus-9","usage":{"output_tokens":` + million + `}}`, "75.000000"},
		"a negative one":  {`{"usage":{"input_tokens":-5}}`, "0.000000"},
		"no usage":        {`{"content":"` + strings.Repeat("x", 29_986) + `"}`, "0.250045"},
	} {
		r := newRig(t, 1000, Says(c.reply))
		r.post(`{"model":"claude-opus-5"}`)
		Equal(t, name, r.cost(), c.cost)
		Equal(t, name+": a word of the highest rate", strings.Contains(r.said.String(), "highest rate"), name == "an unknown one")
	}
}

func TestAStreamCostsTheSameHoweverItIsCut(t *testing.T) {
	recorded := httptest.NewRecorder()
	Reply(recorded, "1", Step{Text: "hello"})
	random := rand.New(rand.NewPCG(5, 5))
	for i := range 100 {
		stream := strings.ReplaceAll(recorded.Body.String(), "\n", []string{"\n", "\r\n"}[i%2])
		account := budget.NewAccount(budget.Ledger{Dir: t.TempDir()}, budget.Limits{}, budget.ListPrices(), &Buffer{})
		bill, _ := account.Open()
		m := &meter{bill: bill, streamed: true}
		for stream != "" {
			n := min(len(stream), 1+random.IntN(1+i*5))
			_, _ = m.Write([]byte(stream[:n]))
			stream = stream[n:]
		}
		m.close()
		Equal(t, "the cost", fmt.Sprintf("%.6f", account.Spend().USD), fmt.Sprintf("%.6f", StepCost))
	}
}

func TestAnAbortedReplyIsCharged(t *testing.T) {
	const request = `{"stream":true,"model":"` + MockModel + `"}`
	partial := func(w http.ResponseWriter) {
		StartReply(w, "msg", MockModel)
		SendEvent(w, "content_block_delta", `"delta":{"text":"`+strings.Repeat("x", 30_597)+`"}`) // 10,000 tokens more than a step
	}
	want := fmt.Sprintf("%.6f", StepCost+0.15)

	r := newRig(t, 0, func(w http.ResponseWriter, _ *http.Request) {
		partial(w)
		panic(http.ErrAbortHandler)
	})
	reply, err := r.open(t.Context(), http.MethodPost, messagesRoute, request)
	Must(t, err)
	defer reply.Body.Close()
	_, err = io.ReadAll(reply.Body)
	Equal(t, "what the client sees", err, io.ErrUnexpectedEOF)
	Equal(t, "aborted by the API", r.cost(), want)

	r = newRig(t, 0, func(w http.ResponseWriter, request *http.Request) {
		partial(w)
		<-request.Context().Done()
	})
	ctx, leave := context.WithCancel(t.Context())
	endless, err := r.open(ctx, http.MethodPost, messagesRoute, request) //nolint:bodyclose // leaving does
	Must(t, err)
	var seen Buffer
	go func() { _, _ = io.Copy(&seen, endless.Body) }()
	seen.Await(t, "x\"}}\n\n")
	leave()
	Equal(t, "aborted by the client", r.cost(), want)

	ctx, leave = context.WithCancel(t.Context())
	r = newRig(t, 0, func(_ http.ResponseWriter, request *http.Request) {
		leave()
		<-request.Context().Done()
	})
	_, err = r.open(ctx, http.MethodPost, messagesRoute, request) //nolint:bodyclose // there is none
	r.Wait()
	Equal(t, "the input, aborted before any answer", fmt.Sprint(err, " ", r.Account.Spend().Input), "context canceled 15")
}

func TestAStreamThatOnlyFailsCostsNothing(t *testing.T) {
	for _, started := range []bool{false, true} {
		r := newRig(t, 0, func(w http.ResponseWriter, _ *http.Request) {
			if w.Header().Set("Content-Type", "text/event-stream"); started {
				StartReply(w, "msg", MockModel)
			}
			SendEvent(w, "error", `"error":{"type":"overloaded_error"}`)
		})
		_, text := r.post(`{"stream":true}`)
		Contains(t, text, "overloaded_error")
		Equal(t, "charged", r.cost() != "0.000000", started)
	}
}

func TestAbandonedRequestsDoNotBlockOthers(t *testing.T) {
	const each = 1000
	release := make(chan struct{})
	answer := sync.OnceFunc(func() { close(release) })
	defer answer()
	r := newRig(t, 0, func(w http.ResponseWriter, request *http.Request) {
		if request.ContentLength == 2 {
			<-release
			fmt.Fprintf(w, `{"usage":{"cache_read_input_tokens":%d}}`, each)
		}
	})
	for i := range maxAbandoned + maxInFlight + 1 {
		ctx, leave := context.WithCancel(t.Context())
		go func() { _, _ = r.open(ctx, http.MethodPost, messagesRoute, "{}") }() //nolint:bodyclose // there is none
		Eventually(t, "the request to arrive", func() bool { return len(r.api.Requests()) > i })
		leave()
	}
	status, _ := r.post(`{"stream":true}`)
	Equal(t, "a further request", status, http.StatusOK)
	Eventually(t, "the rest to be given up", func() bool { return len(r.slots) == 0 })
	answer()
	r.Wait()
	Equal(t, "what was waited for", r.Account.Spend().CacheRead, maxAbandoned*each)
}

func TestASpentBudgetRefusesAndHalts(t *testing.T) {
	r := newRig(t, 2*StepCost, func(w http.ResponseWriter, _ *http.Request) { Reply(w, "1", Step{Text: "hello"}) })
	for _, want := range []int{http.StatusOK, http.StatusOK, http.StatusPaymentRequired} {
		Equal(t, "halted early", len(r.Halted()), 0)
		status, _ := r.post(`{"stream":true}`)
		Equal(t, "the status", status, want)
	}
	Contains(t, (<-r.Halted()).Error(), "used up")
	Equal(t, "requests at the API", len(r.api.Requests()), 2)
}
