package broker

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxNameLength limits a model or tool name, which comes from outside and ends up in warnings and in the ledger.
const maxNameLength = 200

func truncateName(name string) string { return name[:min(len(name), maxNameLength)] }

// requestInfo is what the broker needs to know about the body of a request.
type requestInfo struct {
	model    string
	streamed bool
	fast     bool
	// serverFeature describes the first part of the request that would make the API contact another service.
	// It is empty if the request has no such part.
	serverFeature string
}

// inspectRequest reads the body of a request. It refuses a body that two JSON parsers
// could read differently, such as a body with a duplicate key.
func inspectRequest(body []byte) (requestInfo, error) {
	// JavaScript writes half of a surrogate pair when it cuts a string in the middle of the pair.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true))
	if decoder.PeekKind() != '{' {
		return requestInfo{}, errors.New("the request body is not a JSON object")
	}
	in := inspector{decoder: decoder, topLevelKeys: map[string]bool{}}
	if err := in.walkValue(""); err != nil || !in.atEnd() {
		return requestInfo{}, errors.New("the request body is not valid JSON, or has a duplicate key")
	}
	return in.info, nil
}

// inspector walks the JSON of a request. It compares keys in lower case, in case the API ignores their case.
type inspector struct {
	decoder *jsontext.Decoder
	info    requestInfo
	// topLevelKeys detects keys that differ only in case, so that "Model" cannot override the "model" that is billed.
	topLevelKeys map[string]bool
}

func (in *inspector) atEnd() bool {
	_, err := in.decoder.ReadToken()
	return errors.Is(err, io.EOF)
}

// walkValue reads one value. key is the key of the nearest enclosing object member.
func (in *inspector) walkValue(key string) error {
	const maxDepth = 100
	kind := in.decoder.PeekKind()
	if kind != '{' && kind != '[' {
		return in.decoder.SkipValue()
	}
	if _, err := in.decoder.ReadToken(); err != nil {
		return err
	}
	if in.decoder.StackDepth() > maxDepth {
		return errors.ErrUnsupported
	}
	walkItem := in.walkElement
	if kind == '{' {
		walkItem = in.walkMember
	}
	for in.decoder.PeekKind() != '}' && in.decoder.PeekKind() != ']' {
		if err := walkItem(key); err != nil {
			return err
		}
	}
	_, err := in.decoder.ReadToken()
	return err
}

// walkElement reads one element of the array whose key is parent.
func (in *inspector) walkElement(parent string) error {
	if parent == "mcp_servers" {
		in.noteServerFeature("a remote MCP server")
	}
	return in.walkValue(parent)
}

// walkMember reads one member of the object whose key is parent.
func (in *inspector) walkMember(parent string) error {
	token, err := in.decoder.ReadToken()
	if err != nil {
		return err
	}
	key := strings.ToLower(token.String())
	if in.decoder.StackDepth() == 1 {
		return in.walkTopLevelMember(key)
	}
	return in.walkMemberValue(parent, key)
}

// walkTopLevelMember reads the value of a member of the request object itself.
func (in *inspector) walkTopLevelMember(key string) error {
	if in.topLevelKeys[key] {
		return jsontext.ErrDuplicateName
	}
	in.topLevelKeys[key] = true
	kind := in.decoder.PeekKind()
	switch {
	case key == "container" && kind != 'n':
		in.noteServerFeature("a server-side container")
	case key == "stream":
		in.info.streamed = kind == 't'
	case key == "model" && kind == '"':
		model, err := in.readName()
		in.info.model = model
		return err
	case key == "speed" && kind == '"':
		speed, err := in.readName()
		in.info.fast = strings.ToLower(speed) == "fast"
		return err
	}
	return in.walkMemberValue("", key)
}

func (in *inspector) walkMemberValue(parent, key string) error {
	if isOpaque(parent, key) {
		return in.decoder.SkipValue()
	}
	if key != "type" || in.decoder.PeekKind() != '"' {
		return in.walkValue(key)
	}
	typeName, err := in.readName()
	if err != nil {
		return err
	}
	in.checkType(parent, typeName)
	return nil
}

// readName reads a string value, and truncates it to maxNameLength.
func (in *inspector) readName() (string, error) {
	token, err := in.decoder.ReadToken()
	if err != nil {
		return "", err
	}
	return truncateName(token.String()), nil
}

// checkType examines the "type" member of the object whose key is parent.
func (in *inspector) checkType(parent, typeName string) {
	kind := strings.ToLower(typeName)
	switch {
	case kind == "url", kind == "file" && parent == "source":
		in.noteServerFeature(fmt.Sprintf("content whose source has the type %q", kind))
	case parent == "tools" && !isLocalTool(kind), isKnownServerTool(kind):
		in.noteServerFeature(fmt.Sprintf("the server-side tool %q", typeName))
	}
}

func (in *inspector) noteServerFeature(description string) {
	in.info.serverFeature = cmp.Or(in.info.serverFeature, description)
}

// isOpaque reports whether a member holds the caller's own data, such as a schema, which the API does not act on.
func isOpaque(parent, key string) bool {
	switch key {
	case "input_schema", "input_examples":
		return true
	case "input":
		return parent == "content"
	case "schema":
		return parent == "format" || parent == "output_format"
	}
	return false
}

// isLocalTool reports whether a tool type is known to contact no other service.
// The types form an allowlist, so that a new kind of server-side tool is refused.
func isLocalTool(kind string) bool {
	return kind == "custom" ||
		hasAnyPrefix(kind, "bash_2", "text_editor_2", "memory_2", "wait_2") ||
		hasAnyPrefix(kind, "computer_2", "computer_toolset_2", "browser_toolset_2") ||
		// The API runs these two itself, but only on what is in the request.
		hasAnyPrefix(kind, "tool_search_tool_", "advisor_2")
}

// isKnownServerTool recognizes server-side tools that are defined outside the "tools" list,
// for example in the middle of a conversation.
func isKnownServerTool(kind string) bool {
	return hasAnyPrefix(kind, "web_search_2", "web_fetch_2", "code_execution_2", "mcp_toolset")
}
