package broker

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// The comments give the price of a million input tokens and of a million output tokens.
const (
	expensiveModel = "claude-fable-5"   // $10 and $50
	midPricedModel = "claude-opus-4-8"  // $5 and $25
	cheapModel     = "claude-haiku-4-5" // $1 and $5
)

func iterationJSON(kind, model string, input, output int) string {
	return fmt.Sprintf(`{"type":%q,"model":%q,"input_tokens":%d,"output_tokens":%d}`, kind, model, input, output)
}

// startFallback streams the start of the expensive model's response, and then the fallback to the mid-priced model.
func startFallback(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	SendEvent(w, "message_start", `"message":{"model":"`+expensiveModel+`","usage":{"input_tokens":2000}}`)
	SendEvent(w, "content_block_start",
		`"content_block":{"type":"fallback","from":{"model":"`+expensiveModel+`"},"to":{"model":"`+midPricedModel+`"}}`)
}

func TestEachIterationIsChargedAtItsModelsPrice(t *testing.T) {
	t.Parallel()
	declined := iterationJSON("message", expensiveModel, 2000, 100)          // $0.025
	answered := iterationJSON("fallback_message", midPricedModel, 1000, 200) // $0.01
	tests := map[string]struct {
		extraUsage string
		iterations []string
		cost       string
	}{
		"a fallback":     {iterations: []string{declined, answered}, cost: "0.035000"},
		"sticky routing": {iterations: []string{answered}, cost: "0.010000"},
		"two models that declined": {
			iterations: []string{declined, iterationJSON("message", cheapModel, 1000, 0), answered},
			cost:       "0.036000",
		},
		"a tool loop": {
			iterations: []string{declined, iterationJSON("message", midPricedModel, 400, 0), answered},
			cost:       "0.037000",
		},
		"an advisor": {
			iterations: []string{declined, answered, iterationJSON("advisor_message", cheapModel, 0, 1000)},
			cost:       "0.040000",
		},
		"a compaction": {
			iterations: []string{iterationJSON("compaction", "", 1000, 0), declined, answered},
			cost:       "0.045000",
		},
		"an unknown kind": {
			iterations: []string{iterationJSON("new_kind", cheapModel, 1000, 0), answered},
			cost:       "0.011000",
		},
		"searches, in the US": {
			extraUsage: `"inference_geo":"us","server_tool_use":{"web_search_requests":1},`,
			iterations: []string{declined, answered},
			cost:       "0.048500",
		},
	}
	for name, test := range tests {
		usage := `"usage":{"input_tokens":1000,"output_tokens":200,` + test.extraUsage +
			`"iterations":[` + strings.Join(test.iterations, ",") + `]}`
		whole := newFixture(t, RespondWith(`{"model":"`+midPricedModel+`",`+usage+`}`))
		whole.post(`{"model":"` + expensiveModel + `"}`)
		Equal(t, name, whole.cost(), test.cost)

		streamed := newFixture(t, func(w http.ResponseWriter, _ *http.Request) {
			startFallback(w)
			SendEvent(w, "message_delta", usage)
		})
		streamed.post(`{"stream":true,"model":"` + expensiveModel + `"}`)
		Equal(t, name+", streamed", streamed.cost(), test.cost)
	}
}

func TestTruncatedFallbackIsChargedForBothModels(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(w http.ResponseWriter, _ *http.Request) { startFallback(w) })
	f.post(`{"stream":true}`)
	Equal(t, "the input", f.spend().Input, 4000)
	Equal(t, "the cost covers the input", f.spend().USD >= 0.03, true)
}
