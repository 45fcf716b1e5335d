package template

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// formatVersion is the version of the file format. Files of the TypeScript parallel-cc have no version, and count as 1.
const formatVersion = 1

// jsonObject holds the members of a JSON object, each exactly as it was written.
type jsonObject map[string]json.RawMessage

// knownFields is Template without its MarshalJSON method.
type knownFields Template

// Parse decodes and validates a template file. Errors refer to the file as source. With an error, the result holds as
// much as could be decoded, so that a damaged template can still be deleted together with its image.
func Parse(source string, content []byte) (Template, error) {
	text, err := textfile.Decode(source, content)
	if err != nil {
		return Template{}, err
	}
	var t Template
	if err := t.decode([]byte(text)); err != nil {
		return t, hint.With(fmt.Errorf("%s is not a valid template: %w", source, explainJSONError(text, err)),
			"to see a valid template, run `parallel-cc templates export node-20-typescript`")
	}
	if err := t.Check(); err != nil {
		return t, fmt.Errorf("%s: %w", source, err)
	}
	return t, nil
}

func (t *Template) decode(text []byte) error {
	if err := json.Unmarshal(text, &t.unknownFields); err != nil {
		return err
	}
	if err := json.Unmarshal(text, (*knownFields)(t)); err != nil {
		return err
	}
	maps.DeleteFunc(t.unknownFields, func(key string, _ json.RawMessage) bool { return isKnownKey(key) })
	return nil
}

// isKnownKey reports whether a key belongs to a field of Template. It ignores letter case, as encoding/json does.
func isKnownKey(key string) bool {
	known := []string{
		"name", "description", "e2bTemplate", "image", "setupCommands", "allowHosts", "environment", "capturedPaths",
		"metadata", "formatVersion",
	}
	return slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, key) })
}

// Encode returns the content of the template's file.
func (t Template) Encode() ([]byte, error) {
	compact, err := t.MarshalJSON()
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	if err := json.Indent(&content, append(compact, '\n'), "", "  "); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// MarshalJSON encodes the known fields, followed by any unknown fields of the file that the template was read from.
func (t Template) MarshalJSON() ([]byte, error) {
	known, err := marshalUnescaped(knownFields(t))
	if err != nil {
		return nil, err
	}
	if len(t.unknownFields) == 0 {
		return known, nil
	}
	unknown, err := marshalUnescaped(t.unknownFields)
	if err != nil {
		return nil, err
	}
	// A comma replaces the braces where the two objects meet.
	return slices.Concat(known[:len(known)-1], []byte(","), unknown[1:]), nil
}

// marshalUnescaped is like json.Marshal, but does not escape the & and > that shell commands are full of.
func marshalUnescaped[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSpace(text.Bytes()), nil
}
