package broker

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"parallel-cc/internal/egress/broker/pricing"
	"parallel-cc/internal/egress/budget"
	. "parallel-cc/internal/test/testrig"
)

func TestResponsesAreCharged(t *testing.T) {
	t.Parallel()
	tests := map[string]struct{ response, cost string }{
		"a snapshot": {
			`{"model":"claude-haiku-4-5-20251001","usage":{"input_tokens":1000000,"output_tokens":1000000}}`,
			"6.000000",
		},
		"a model with limited availability": {
			`{"model":"claude-mythos-5-2","usage":{"input_tokens":1000000,"output_tokens":1000000}}`,
			"48.000000",
		},
		"the cache": {
			`{"usage":{"cache_read_input_tokens":1000,"cache_creation_input_tokens":3000,` +
				`"cache_creation":{"ephemeral_1h_input_tokens":2000}}}`,
			"0.026750",
		},
		"an advisor": {
			`{"usage":{"input_tokens":1000,"iterations":[{"type":"message","input_tokens":1000},` +
				`{"type":"advisor_message","model":"claude-fable-5","output_tokens":1000}]}}`,
			"0.055000",
		},
		"fast, in the US":  {`{"usage":{"output_tokens":1000,"speed":"fast","inference_geo":"us"}}`, "0.055000"},
		"searches":         {`{"usage":{"server_tool_use":{"web_search_requests":3}}}`, "0.030000"},
		"a long prompt":    {`{"model":"claude-haiku-5-5","usage":{"input_tokens":1000000}}`, "0.500000"},
		"an unknown model": {`{"model":"claude-opus-9","usage":{"output_tokens":1000000}}`, "75.000000"},
		"a negative count": {`{"usage":{"input_tokens":-5}}`, "0.000000"},
		"no usage":         {`{"content":"` + strings.Repeat("x", 29_986) + `"}`, "0.250045"},
	}
	for name, test := range tests {
		f := newFixtureWith(t, RespondWith(test.response), fixtureOptions{sessionLimit: 1000})
		f.post(`{"model":"claude-opus-5"}`)
		Equal(t, name, f.cost(), test.cost)
		warned := strings.Contains(f.log.String(), "highest rate")
		Equal(t, name+": the warning about the highest rate", warned, name == "an unknown model")
	}
}

func TestPricesCanBeOverridden(t *testing.T) {
	t.Parallel()
	override, err := pricing.Parse("Claude-Opus-5 = input:100, Output:200, cache_write_1h:1")
	Must(t, err)
	table := newPricer(ModelOptions{PriceOverrides: pricing.Table{override}}, &Buffer{}).table
	million := modelUsage{
		tokens: budget.Tokens{Input: 1e6, Output: 1e6, CacheRead: 1e6, CacheWrite: 1e6, CacheWrite1h: 1e6},
	}
	price, known := table.Find("claude-opus-5-20260101")
	Equal(t, "the overridden model", fmt.Sprint(known, million.cost(price)), fmt.Sprint(true, 100+200+10+125+1))
	price, known = table.Find("claude-opus-5-9")
	Equal(t, "an unknown model", fmt.Sprint(known, million.cost(price)), fmt.Sprint(false, 100+200+10+125+30))
}

func TestStreamCostsTheSameHoweverItIsSplit(t *testing.T) {
	t.Parallel()
	recorded := httptest.NewRecorder()
	WriteModelReply(recorded, "1", ModelStep{Text: "hello"})
	random := rand.New(rand.NewPCG(5, 5))
	for i := range 100 {
		lineEnding := []string{"\n", "\r\n"}[i%2]
		stream := strings.ReplaceAll(recorded.Body.String(), "\n", lineEnding)
		account := newAccount(t, budget.Limits{}, &Buffer{})
		bill, err := account.OpenBill()
		Must(t, err)
		meter := newMeter(bill, newPricer(ModelOptions{Account: account}, &Buffer{}), requestInfo{}, 0)
		meter.streamed = true
		for stream != "" {
			n := min(len(stream), 1+random.IntN(1+i*5))
			_, err := io.WriteString(meter, stream[:n])
			Must(t, err)
			stream = stream[n:]
		}
		meter.finish()
		Equal(t, "the cost", formatCost(account.Spend().USD), formatCost(ModelStepCost))
	}
}

const (
	streamRequest = `{"stream":true,"model":"` + MockModel + `"}`
	// partialStreamCost is the estimated cost of sendPartialStream, whose output is 10,000 tokens more than a Step's.
	partialStreamCost = ModelStepCost + 0.15
)

func sendPartialStream(w http.ResponseWriter) {
	StartModelReply(w, "msg", MockModel)
	SendEvent(w, "content_block_delta", `"delta":{"text":"`+strings.Repeat("x", 30_597)+`"}`)
}

func TestStreamAbortedByTheAPIIsCharged(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
		sendPartialStream(w)
		panic(http.ErrAbortHandler)
	})
	response, err := f.send(t.Context(), http.MethodPost, messagesRoute, streamRequest)
	Must(t, err)
	defer response.Body.Close()
	_, err = io.ReadAll(response.Body)
	Equal(t, "what the client sees", err, io.ErrUnexpectedEOF)
	Equal(t, "the cost", f.cost(), formatCost(partialStreamCost))
}

func TestStreamAbortedByTheClientIsCharged(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		sendPartialStream(w)
		<-r.Context().Done()
	})
	ctx, disconnect := context.WithCancel(t.Context())
	defer disconnect()
	response, err := f.send(ctx, http.MethodPost, messagesRoute, streamRequest)
	Must(t, err)
	defer response.Body.Close()
	var received Buffer
	body := response.Body
	go func() { _, _ = io.Copy(&received, body) }()
	received.WaitFor(t, "x\"}}\n\n")
	disconnect()
	Equal(t, "the cost", f.cost(), formatCost(partialStreamCost))
}

func TestRequestAbortedBeforeAnyResponseIsChargedForItsInput(t *testing.T) {
	t.Parallel()
	ctx, disconnect := context.WithCancel(t.Context())
	defer disconnect()
	f := newFixture(t, func(_ http.ResponseWriter, r *http.Request) {
		disconnect()
		<-r.Context().Done()
	})
	_, err := f.send(ctx, http.MethodPost, messagesRoute, streamRequest) //nolint:bodyclose // No response arrives.
	Equal(t, "the error and the input", fmt.Sprint(err, " ", f.spend().Input), "context canceled 15")
}

func TestStreamWithOnlyAnErrorCostsNothing(t *testing.T) {
	t.Parallel()
	for _, started := range []bool{false, true} {
		f := newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			if started {
				StartModelReply(w, "msg", MockModel)
			}
			SendEvent(w, "error", `"error":{"type":"overloaded_error"}`)
		})
		_, text := f.post(`{"stream":true}`)
		Contains(t, text, "overloaded_error")
		Equal(t, "charged", f.cost() != "0.000000", started)
	}
}
