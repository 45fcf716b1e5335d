package cmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/run"
)

// outcome starts every JSON document that can report a failure.
type outcome struct {
	Success bool   `json:"success"`
	Error   string `json:"error,omitempty"`
	Hint    string `json:"hint,omitempty"`
	// KeyPath is the SSH key that could not be used.
	KeyPath string `json:"keyPath,omitempty"`
	// Message repeats Error for a templateError.
	Message string `json:"message,omitempty"`
}

// outcomeOf returns a success if err is nil, and otherwise the failure that err describes.
func outcomeOf(err error) outcome {
	if err == nil {
		return outcome{Success: true}
	}
	failure := outcome{Error: err.Error(), Hint: hint.Of(err)}
	if key, ok := errors.AsType[run.SSHKeyError](err); ok {
		failure.KeyPath = key.Path
	}
	if errors.As(err, new(templateError)) {
		failure.Message = failure.Error
	}
	return failure
}

// printJSON writes an indented document.
func printJSON[Document any](out io.Writer, document Document) error {
	return encodeJSON(out, document, "  ")
}

// printJSONLine writes a document on one line.
func printJSONLine[Document any](out io.Writer, document Document) error {
	return encodeJSON(out, document, "")
}

// printJSONResult indents a success and writes a failure on one line, as scripts for the TypeScript parallel-cc expect.
func printJSONResult[Document any](out io.Writer, document Document, success bool) error {
	if success {
		return printJSON(out, document)
	}
	return printJSONLine(out, document)
}

func encodeJSON[Document any](out io.Writer, document Document, indent string) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := io.WriteString(out, escapeControlCharacters(text.String()))
	return err
}

// escapeControlCharacters escapes DEL and the C1 control characters. JSON allows them unescaped, but a terminal would
// obey them.
func escapeControlCharacters(document string) string {
	var replacements []string
	for r := '\u007f'; r <= '\u009f'; r++ {
		replacements = append(replacements, string(r), fmt.Sprintf(`\u%04x`, r))
	}
	return strings.NewReplacer(replacements...).Replace(document)
}
