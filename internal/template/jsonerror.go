package template

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// explainJSONError starts an error from decoding text with its line, and rewords it so that it names no Go types.
func explainJSONError(text string, err error) error {
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", lineOfError(text, syntaxErr.Offset), err)
	}
	typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	expected := describeType(typeErr.Type)
	if typeErr.Field != "" {
		expected += " in " + typeErr.Field
	}
	line := lineOfError(text, typeErr.Offset)
	return fmt.Errorf("line %d: expected %s, but found %s", line, expected, describeValue(typeErr.Value))
}

// lineOfError counts from 1. An error's offset includes the offending byte, which may itself be a newline.
func lineOfError(text string, offset int64) int {
	end := max(0, min(int(offset), len(text))-1)
	return 1 + strings.Count(text[:end], "\n")
}

// describeType names the JSON value that a field of Template takes.
func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Int:
		return "a whole number"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}

// describeValue rewords the Value of a json.UnmarshalTypeError, such as "array" or "number 1.5".
func describeValue(value string) string {
	if number, ok := strings.CutPrefix(value, "number "); ok {
		return fmt.Sprintf("%.30s", number)
	}
	switch value {
	case "array", "object":
		return "an " + value
	case "bool":
		return "true or false"
	}
	return "a " + value
}
