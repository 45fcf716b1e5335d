package broker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// inspection is what the broker needs to know of a request's body.
type inspection struct {
	model          string
	streamed, fast bool
	// reach names the first thing in it that would have the API act on another service.
	reach string
}

type inspector struct {
	*jsontext.Decoder
	inspection
	// topKeys are in lower case, as we read them: Model must not stand in for model.
	topKeys map[string]bool
}

// inspect refuses a body that two parsers could read differently, as one with
// a key that is given twice.
func inspect(body []byte) (inspection, error) {
	// JavaScript writes half of a surrogate pair when it cuts a string there.
	in := inspector{Decoder: jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true)), topKeys: map[string]bool{}}
	if in.PeekKind() != '{' {
		return inspection{}, errors.New("the body is not a JSON object")
	}
	err := in.value("")
	if _, rest := in.ReadToken(); err != nil || !errors.Is(rest, io.EOF) {
		return inspection{}, errors.New("the body is not valid JSON, or has a key twice")
	}
	return in.inspection, nil
}

// value walks one value. key is that of the nearest object member around it.
func (in *inspector) value(key string) error {
	const maxDepth = 100
	kind := in.PeekKind()
	if kind != '{' && kind != '[' {
		return in.SkipValue()
	}
	_, err := in.ReadToken()
	if in.StackDepth() > maxDepth {
		return errors.ErrUnsupported
	}
	for err == nil && in.PeekKind() != '}' && in.PeekKind() != ']' {
		if kind == '{' {
			err = in.member(key)
			continue
		}
		if key == "mcp_servers" {
			in.note("a remote MCP server")
		}
		err = in.value(key)
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

func (in *inspector) member(parent string) error {
	token, err := in.ReadToken()
	if err != nil {
		return err
	}
	key, top := strings.ToLower(token.String()), in.StackDepth() == 1
	if top {
		if in.topKeys[key] {
			return jsontext.ErrDuplicateName
		}
		in.topKeys[key] = true
	}
	switch kind := in.PeekKind(); {
	case isData(parent, key):
		return in.SkipValue()
	case top && key == "container" && kind != 'n':
		in.note("a server-side container")
	case top && key == "stream":
		in.streamed = kind == 't'
	case kind == '"' && (key == "type" || (top && (key == "model" || key == "speed"))):
		if token, err = in.ReadToken(); err == nil {
			in.text(parent, key, token.String())
		}
		return err
	}
	return in.value(key)
}

// isData reports whether a member is the caller's own, which the API does not act on.
func isData(parent, key string) bool {
	return key == "input_schema" || key == "input_examples" || (parent == "content" && key == "input") ||
		(key == "schema" && (parent == "format" || parent == "output_format"))
}

func (in *inspector) text(parent, key, text string) {
	text = text[:min(len(text), 200)]
	switch kind := strings.ToLower(text); {
	case key == "model":
		in.model = text
	case key == "speed":
		in.fast = kind == "fast"
	case kind == "url" || (kind == "file" && parent == "source"):
		in.note("a " + kind + " source")
	case parent == "tools" && !isLocalTool(kind), isRemoteTool(kind):
		in.note(fmt.Sprintf("the server-side tool %q", text))
	}
}

func (in *inspector) note(reach string) { in.reach = cmp.Or(in.reach, reach) }

// isLocalTool is a list of what is allowed, so that a new kind of server-side tool stays out.
func isLocalTool(kind string) bool {
	return kind == "custom" || hasPrefix(kind, "bash_2", "text_editor_2", "computer_2", "memory_2", "tool_search_tool_", "advisor_2")
}

// isRemoteTool finds the known ones wherever they are defined, as in the middle of a conversation.
func isRemoteTool(kind string) bool {
	return hasPrefix(kind, "web_search_2", "web_fetch_2", "code_execution_2", "mcp_toolset")
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
