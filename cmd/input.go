package cmd

import (
	"parallel-cc/internal/config"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/sandbox/files"
	"parallel-cc/internal/textfile"
)

// textInput is the content of a file that the user named, or of stdin.
type textInput struct {
	// name is what messages call the input.
	name    string
	content []byte
}

// readInput reads a text file, or stdin if file is "-".
func readInput(p process, file string) (textInput, error) {
	if file == files.Stream {
		content, err := textfile.ReadFrom("stdin", p.streams.In)
		return textInput{name: "stdin", content: content}, err
	}
	content, err := textfile.ReadRaw(config.HostPath(p.env, file))
	return textInput{name: file, content: content}, err
}

// readInputWithHint is readInput, with a general hint for an error that has none.
func readInputWithHint(p process, file string) (textInput, error) {
	input, err := readInput(p, file)
	if hint.Of(err) == "" {
		return input, hint.With(err, "give the path of a text file; a relative path starts at the current directory")
	}
	return input, err
}
