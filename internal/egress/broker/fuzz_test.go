package broker

import (
	"encoding/json"
	"strings"
	"testing"
)

// FuzzInspect reads what the broker would pass with a second parser, as the API will.
func FuzzInspect(f *testing.F) {
	for _, seed := range []string{
		`{"model":"m","stream":true,"tools":[{"type":"custom","input_schema":{"type":"url"}}],"mcp_servers":[]}`,
		`{"model":"m","tools":[{"t\u0079pe":"web_search_20250305"}]}`,
		`{"model":"a","model":"b"}`, `{"model":"a","Model":"b"}`, `{"stream":true,"STREAM":false}`, `{"speed":"fast","Speed":"slow"}`,
		`{"mcp_servers":[{"url":"x"}],"container":null}`,
		`{"messages":[{"content":[{"type":"image","source":{"type":"url"}}]}]} {}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		seen, err := inspect(body)
		if err != nil || seen.reach != "" {
			return
		}
		var request map[string]json.RawMessage
		if err := json.Unmarshal(body, &request); err != nil {
			t.Fatalf("passed, though %v", err)
		}
		var model, speed string
		var servers, tools []json.RawMessage
		_ = json.Unmarshal(request["model"], &model) // the API refuses another type
		_ = json.Unmarshal(request["speed"], &speed)
		_ = json.Unmarshal(request["mcp_servers"], &servers)
		_ = json.Unmarshal(request["tools"], &tools)
		if (model != "" && seen.model != model[:min(len(model), 200)]) || (speed == "fast" && !seen.fast) || (string(request["stream"]) == "true" && !seen.streamed) {
			t.Errorf("it would be priced as %+v", seen)
		}
		if container := string(request["container"]); len(servers) > 0 || (container != "" && container != "null") {
			t.Error("a server or a container was passed")
		}
		for _, raw := range tools {
			var tool map[string]any
			_ = json.Unmarshal(raw, &tool)
			if kind, ok := tool["type"].(string); ok && !isLocalTool(strings.ToLower(kind)) {
				t.Errorf("the tool %q was passed", kind)
			}
		}
	})
}
