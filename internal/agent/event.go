package agent

import (
	"cmp"
	"encoding/json"
	"strings"
)

// event is a line of Claude Code's stream-json output, as far as it is shown.
type event struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	// Parent is set for the events of a subagent.
	Parent  string `json:"parent_tool_use_id"`
	Message struct {
		Content json.RawMessage `json:"content"`
	} `json:"message"`

	Attempt    int `json:"attempt"`
	MaxRetries int `json:"max_retries"`
	Status     int `json:"error_status"`

	IsError bool     `json:"is_error"`
	Result  string   `json:"result"`
	Errors  []string `json:"errors"`
	Turns   int      `json:"num_turns"`
}

type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content json.RawMessage `json:"content"`
	IsError bool            `json:"is_error"`
}

// blocksOf reads content, which is a list or the text of a single block.
func blocksOf(content json.RawMessage) (blocks []block) {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return []block{{Type: "text", Text: text}}
	}
	_ = json.Unmarshal(content, &blocks) // show what can be read
	return blocks
}

// output returns what a tool's result says.
func (b block) output() string {
	var parts []string
	for _, part := range blocksOf(b.Content) {
		if part.Type != "text" {
			part.Text = "[" + part.Type + "]"
		}
		parts = append(parts, part.Text)
	}
	return strings.Join(parts, "\n")
}

// subject returns the input that says most about a tool's call.
func (b block) subject() string {
	var input struct {
		Command     string `json:"command"`
		File        string `json:"file_path"`
		Notebook    string `json:"notebook_path"`
		Pattern     string `json:"pattern"`
		URL         string `json:"url"`
		Query       string `json:"query"`
		Description string `json:"description"`
	}
	_ = json.Unmarshal(b.Input, &input) // then it is shown whole
	return cmp.Or(input.Command, input.File, input.Notebook, input.Pattern, input.URL, input.Query, input.Description, string(b.Input))
}
