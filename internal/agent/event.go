package agent

import (
	"cmp"
	"encoding/json"
	"strings"
)

// event is one line of Claude Code's stream-json output. It has only the fields that a Transcript uses.
type event struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	// Parent is set for the events of a subagent.
	Parent  string `json:"parent_tool_use_id"`
	Message struct {
		Content json.RawMessage `json:"content"`
	} `json:"message"`

	// These fields belong to the subtype api_retry.
	Attempt    int `json:"attempt"`
	MaxRetries int `json:"max_retries"`
	Status     int `json:"error_status"`

	// These fields belong to the type result.
	IsError bool     `json:"is_error"`
	Result  string   `json:"result"`
	Errors  []string `json:"errors"`
	Turns   int      `json:"num_turns"`
}

// parseEvent returns false for a line that is not an event.
func parseEvent(line []byte) (event, bool) {
	var e event
	_ = json.Unmarshal(line, &e) // If a new version changes the type of a field, the other fields are still read.
	return e, e.Type != ""
}

func (e event) isResult() bool { return e.Type == "result" }

// conclusion returns what a result event says.
func (e event) conclusion() Conclusion {
	text := cmp.Or(e.Result, strings.Join(e.Errors, "; "))
	if e.IsError {
		text = cmp.Or(text, e.Subtype)
	}
	return Conclusion{Failed: e.IsError, Text: text, Turns: e.Turns}
}

// block is one part of a message: a text, a call of a tool, or the result of a call.
type block struct {
	Type string `json:"type"`
	Text string `json:"text"`

	// These fields belong to a call.
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input"`

	// These fields belong to a result.
	Content json.RawMessage `json:"content"`
	IsError bool            `json:"is_error"`
}

// parseBlocks reads content, which is either a list of blocks or the text of a single block.
func parseBlocks(content json.RawMessage) []block {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return []block{{Type: "text", Text: text}}
	}
	var blocks []block
	_ = json.Unmarshal(content, &blocks) // Whatever could be read is still worth showing.
	return blocks
}

// resultText returns the text of a tool's result. Any other kind of content is shown as its type in brackets.
func (b block) resultText() string {
	var parts []string
	for _, part := range parseBlocks(b.Content) {
		if part.Type == "text" {
			parts = append(parts, part.Text)
		} else {
			parts = append(parts, "["+part.Type+"]")
		}
	}
	return strings.Join(parts, "\n")
}

// mainInput returns the input that says most about a call. For an unknown tool, it returns all of the input as JSON.
func (b block) mainInput() string {
	var input struct {
		Command     string `json:"command"`
		File        string `json:"file_path"`
		Notebook    string `json:"notebook_path"`
		Pattern     string `json:"pattern"`
		URL         string `json:"url"`
		Query       string `json:"query"`
		Description string `json:"description"`
	}
	_ = json.Unmarshal(b.Input, &input) // Input of another shape is shown as JSON.
	return cmp.Or(
		input.Command, input.File, input.Notebook, input.Pattern, input.URL, input.Query, input.Description,
		string(b.Input))
}
