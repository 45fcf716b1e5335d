package broker

import (
	"encoding/json"
	"strings"
	"testing"
)

// FuzzInspect reads each body that the broker would pass on with a second parser, as the API will.
func FuzzInspect(f *testing.F) {
	for _, seed := range []string{
		`{"model":"m","stream":true,"tools":[{"type":"custom","input_schema":{"type":"url"}}],"mcp_servers":[]}`,
		`{"model":"m","tools":[{"t\u0079pe":"web_search_20250305"}]}`,
		`{"model":"a","model":"b"}`,
		`{"model":"a","Model":"b"}`,
		`{"stream":true,"STREAM":false}`,
		`{"speed":"fast","Speed":"slow"}`,
		`{"mcp_servers":[{"url":"x"}],"container":null}`,
		`{"messages":[{"content":[{"type":"image","source":{"type":"url"}}]}]} {}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		info, err := inspectRequest(body)
		if err != nil || info.serverFeature != "" {
			return
		}
		var request map[string]json.RawMessage
		if err := json.Unmarshal(body, &request); err != nil {
			t.Fatalf("the body was passed on, although %v", err)
		}
		checkPricedAsSent(t, request, info)
		checkNoServerFeature(t, request)
	})
}

// decodeOrZero returns the zero value for JSON of another type, because the API refuses such a request.
func decodeOrZero[T any](raw json.RawMessage) T {
	var value T
	_ = json.Unmarshal(raw, &value)
	return value
}

func checkPricedAsSent(t *testing.T, request map[string]json.RawMessage, info requestInfo) {
	model := decodeOrZero[string](request["model"])
	missedModel := model != "" && info.model != model[:min(len(model), 200)]
	missedSpeed := decodeOrZero[string](request["speed"]) == "fast" && !info.fast
	missedStream := string(request["stream"]) == "true" && !info.streamed
	if missedModel || missedSpeed || missedStream {
		t.Errorf("the request would be priced as %+v", info)
	}
}

func checkNoServerFeature(t *testing.T, request map[string]json.RawMessage) {
	servers := decodeOrZero[[]json.RawMessage](request["mcp_servers"])
	container := string(request["container"])
	if len(servers) > 0 || (container != "" && container != "null") {
		t.Error("a server or a container was passed on")
	}
	for _, raw := range decodeOrZero[[]json.RawMessage](request["tools"]) {
		tool := decodeOrZero[map[string]any](raw)
		if kind, ok := tool["type"].(string); ok && !isLocalTool(strings.ToLower(kind)) {
			t.Errorf("the tool %q was passed on", kind)
		}
	}
}
