package testrig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

// ModelStep is one reply of a mock model. If Tool is set, the reply calls that tool with the JSON in Input.
// Otherwise the reply is Text.
type ModelStep struct{ Text, Tool, Input string }

// BashStep returns the Step that runs a shell command.
func BashStep(command string) ModelStep {
	return ModelStep{Tool: "Bash", Input: `{"command":` + JSON(command) + `}`}
}

// JSON returns the JSON encoding of a value. It is only for values whose encoding cannot fail.
func JSON[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// MockModel is the model that the mock API names in its replies.
const MockModel = "claude-sonnet-4-6"

// ModelStepCost is what each Step costs at the list price of MockModel, in US dollars. A Step uses 1,000 input tokens
// and 200 output tokens, reads 4,000 tokens from the cache, and writes 2,000 to the cache.
const ModelStepCost = (1000*3 + 200*15 + 4000*0.3 + 2000*3.75) / 1e6

// ScriptedModel returns a handler for the Messages API. A request that holds n tool results gets steps[n] as its
// reply, or the last step once the steps have run out.
func ScriptedModel(steps ...ModelStep) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		n := bytes.Count(body, []byte(`"type":"tool_result"`))
		WriteModelReply(w, strconv.Itoa(n), steps[min(n, len(steps)-1)])
	}
}

// WriteModelReply streams one step as a complete reply of the Messages API.
func WriteModelReply(w http.ResponseWriter, id string, step ModelStep) {
	block := `{"type":"text","text":""}`
	delta := `{"type":"text_delta","text":` + JSON(step.Text) + `}`
	stopReason := "end_turn"
	if step.Tool != "" {
		block = `{"type":"tool_use","id":"toolu_` + id + `","name":"` + step.Tool + `","input":{}}`
		delta = `{"type":"input_json_delta","partial_json":` + JSON(step.Input) + `}`
		stopReason = "tool_use"
	}
	StartModelReply(w, "msg_"+id, MockModel)
	SendEvent(w, "content_block_start", `"index":0,"content_block":`+block)
	SendEvent(w, "content_block_delta", `"index":0,"delta":`+delta)
	SendEvent(w, "content_block_stop", `"index":0`)
	SendEvent(w, "message_delta", `"delta":{"stop_reason":"`+stopReason+`"},"usage":{"output_tokens":200}`)
	SendEvent(w, "message_stop", `"end":true`)
}

// StartModelReply begins a streamed reply, and reports the input tokens that ModelStepCost describes.
func StartModelReply(w http.ResponseWriter, id, model string) {
	w.Header().Set("Content-Type", "text/event-stream")
	SendEvent(w, "message_start",
		`"message":{"id":"`+id+`","type":"message","role":"assistant","model":"`+model+`","content":[],`+
			`"usage":{"input_tokens":1000,"output_tokens":1,`+
			`"cache_read_input_tokens":4000,"cache_creation_input_tokens":2000}}`)
}

// SendEvent sends one server-sent event and flushes it. The string members holds the JSON members of the event
// other than "type".
func SendEvent(w http.ResponseWriter, kind, members string) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":\"%[1]s\",%s}\n\n", kind, members)
	_ = http.NewResponseController(w).Flush()
}
