package broker

import (
	"fmt"
	"net/http"
	"testing"

	. "parallel-cc/internal/test/testrig"
)

// A million tokens in and out cost $10 and $50 on the first, $5 and $25 on the second, and $1 and $5 on the third.
const dearModel, middleModel, cheapModel = "claude-fable-5", "claude-opus-4-8", "claude-haiku-4-5"

func iteration(kind, model string, input, output int) string {
	return fmt.Sprintf(`{"type":%q,"model":%q,"input_tokens":%d,"output_tokens":%d}`, kind, model, input, output)
}

func TestEachIterationIsChargedAtItsModelsPrice(t *testing.T) {
	declined := iteration("message", dearModel, 2000, 100)          // $0.025
	served := iteration("fallback_message", middleModel, 1000, 200) // $0.01
	for name, c := range map[string]struct{ more, iterations, cost string }{
		"a fallback":          {"", declined + "," + served, "0.035000"},
		"sticky routing":      {"", served, "0.010000"},
		"two that declined":   {"", declined + "," + iteration("message", cheapModel, 1000, 0) + "," + served, "0.036000"},
		"a tool loop":         {"", declined + "," + iteration("message", middleModel, 400, 0) + "," + served, "0.037000"},
		"an advisor":          {"", declined + "," + served + "," + iteration("advisor_message", cheapModel, 0, 1000), "0.040000"},
		"a compaction":        {"", iteration("compaction", "", 1000, 0) + "," + declined + "," + served, "0.045000"},
		"a kind that is new":  {"", iteration("new_kind", cheapModel, 1000, 0) + "," + served, "0.011000"},
		"searches, in the US": {`"inference_geo":"us","server_tool_use":{"web_search_requests":1},`, declined + "," + served, "0.048500"},
	} {
		usage := `"usage":{"input_tokens":1000,"output_tokens":200,` + c.more + `"iterations":[` + c.iterations + `]}`
		whole := newRig(t, 0, Says(`{"model":"`+middleModel+`",`+usage+`}`))
		whole.post(`{"model":"` + dearModel + `"}`)
		Equal(t, name, whole.cost(), c.cost)

		streamed := newRig(t, 0, func(w http.ResponseWriter, _ *http.Request) {
			startFallback(w)
			SendEvent(w, "message_delta", usage)
		})
		streamed.post(`{"stream":true,"model":"` + dearModel + `"}`)
		Equal(t, name+", streamed", streamed.cost(), c.cost)
	}
}

// startFallback streams the dear model's start, and then the handover to the middle one.
func startFallback(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	SendEvent(w, "message_start", `"message":{"model":"`+dearModel+`","usage":{"input_tokens":2000}}`)
	SendEvent(w, "content_block_start", `"content_block":{"type":"fallback","from":{"model":"`+dearModel+`"},"to":{"model":"`+middleModel+`"}}`)
}

func TestAFallbackThatIsCutShortIsChargedForBothModels(t *testing.T) {
	r := newRig(t, 0, func(w http.ResponseWriter, _ *http.Request) { startFallback(w) })
	r.post(`{"stream":true}`)
	r.Wait()
	Equal(t, "the input", r.Account.Spend().Input, 4000)
	Equal(t, "the cost of the input at least", r.Account.Spend().USD >= 0.03, true)
}
