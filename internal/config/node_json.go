package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

func parseJSON(text string) (*Node, error) {
	// Unmarshal checks the whole text first, including what follows the value, and reports the offset of an error.
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(text), &raw); err != nil {
		return nil, withLineNumber(text, err)
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return decodeJSONValue(decoder)
}

// withLineNumber prefixes a syntax error with its line in text.
func withLineNumber(text string, err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	// Offset counts the offending byte, which may itself be a newline.
	end := max(0, min(int(syntax.Offset), len(text))-1)
	return fmt.Errorf("line %d: %w", lineAt(text, end), err)
}

// lineAt returns the number, from 1, of the line that holds the byte at offset.
func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func decodeJSONValue(decoder *json.Decoder) (*Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case nil:
		return &Node{kind: nullNode}, nil
	case string:
		return &Node{kind: stringNode, text: token}, nil
	case json.Delim:
		if token == '{' {
			return decodeJSONChildren(decoder, objectNode)
		}
		return decodeJSONChildren(decoder, arrayNode)
	default:
		return &Node{kind: literalNode, text: fmt.Sprint(token)}, nil
	}
}

// decodeJSONChildren reads the rest of an array or an object, after its opening bracket.
func decodeJSONChildren(decoder *json.Decoder, kind nodeKind) (*Node, error) {
	n := &Node{kind: kind}
	for decoder.More() {
		name := ""
		if kind == objectNode {
			key, err := decodeJSONValue(decoder)
			if err != nil {
				return nil, err
			}
			name = key.text
		}
		child, err := decodeJSONValue(decoder)
		if err != nil {
			return nil, err
		}
		child.name = name
		n.children = append(n.children, child)
	}
	if _, err := decoder.Token(); err != nil { // This consumes the closing bracket.
		return nil, err
	}
	return n, nil
}
