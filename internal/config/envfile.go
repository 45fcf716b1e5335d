package config

import (
	"fmt"
	"strings"
	"unicode"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
	"parallel-cc/internal/textfile"
)

// readEnvFile reads a file of NAME=VALUE lines, in the syntax of dotenv and Compose. Unlike their parsers, it expands
// nothing, so that a file cannot read a variable of the host's through ${NAME}.
func readEnvFile(path string) ([]Variable, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("--env-file: %w", err)
	}
	variables, err := parseEnvFile(text)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return variables, nil
}

// resolveEnvFiles returns the resolved paths of the regular files among paths.
// It leaves out a pipe, such as the shell's <(command), which a sandbox could not read again.
func resolveEnvFiles(env hostenv.Env, paths []string) []string {
	var files []string
	for _, path := range paths {
		file, err := fsutil.Resolve(HostPath(env, path))
		if err == nil && fsutil.IsRegular(file) {
			files = append(files, file)
		}
	}
	return files
}

// parseEnvFile returns the variables in text. An error starts with the number of its line.
func parseEnvFile(text string) ([]Variable, error) {
	var variables []Variable
	for rest := text; rest != ""; {
		line, afterLine, _ := strings.Cut(rest, "\n")
		if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
			rest = afterLine
			continue
		}
		variable, afterEntry, err := parseEnvEntry(rest)
		if err != nil {
			return nil, fmt.Errorf("%d: %w", lineAt(text, len(text)-len(rest)), err)
		}
		variables = append(variables, variable)
		rest = afterEntry
	}
	return variables, nil
}

// parseEnvEntry parses the entry at the start of text, and returns the lines that follow the entry.
func parseEnvEntry(text string) (Variable, string, error) {
	line, rest, _ := strings.Cut(text, "\n")
	name, rawValue, hasValue := cutEnvName(line)
	if words := strings.Fields(name); len(words) == 2 && words[0] == "export" {
		name = words[1]
	}
	name = strings.TrimSpace(name)
	if err := checkVariableName(name); err != nil {
		return Variable{}, "", err
	}
	if hasWildcard(name) {
		// The file may be in the checkout, and must not reach variables that it does not name.
		return Variable{}, "", hint.New("an env file cannot contain a pattern", "give the pattern with --env")
	}

	value := strings.TrimLeftFunc(rawValue, unicode.IsSpace)
	if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
		unquoted, afterQuote, err := parseQuoted(text[len(line)-len(value):])
		if err != nil {
			return Variable{}, "", err
		}
		return Variable{Name: name, Value: unquoted}, afterQuote, nil
	}
	return Variable{Name: name, Value: strings.TrimSpace(withoutComment(rawValue)), FromHost: !hasValue}, rest, nil
}

// cutEnvName splits a line at its first "=", or at the ": " that dotenv and Compose accept in its place.
func cutEnvName(line string) (name, value string, hasValue bool) {
	name, _, hasValue = strings.Cut(withoutComment(line), "=")
	if beforeColon, _, hasColon := strings.Cut(line[:min(len(name)+1, len(line))], ": "); hasColon {
		return beforeColon, line[len(beforeColon)+len(":"):], true
	}
	if !hasValue {
		return name, "", false
	}
	return name, line[len(name)+len("="):], true
}

// withoutComment removes a comment, which starts at a # that follows a space or a tab.
func withoutComment(text string) string {
	text, _, _ = strings.Cut(text, " #")
	text, _, _ = strings.Cut(text, "\t#")
	return text
}

// parseQuoted parses the quoted value at the start of text, which may span lines, and returns the lines
// that follow the value.
func parseQuoted(text string) (unquoted, rest string, err error) {
	const remedy = `quote the whole value, and write a " inside it as \"`
	quote := text[0]
	var value strings.Builder
	for i := 1; i < len(text); i++ {
		if text[i] == quote {
			if !endsEntry(text[i+1:]) {
				return "", "", hint.New("text follows the closing quote", remedy)
			}
			_, rest, _ = strings.Cut(text[i+1:], "\n")
			return value.String(), rest, nil
		}
		if escaped, isEscape := readEscape(text[i:], quote); isEscape {
			value.WriteByte(escaped)
			i++
			continue
		}
		value.WriteByte(text[i])
	}
	return "", "", hint.New("a quote is not closed", remedy)
}

// readEscape returns the character for the escape at the start of text, which is within the given kind of quotes.
func readEscape(text string, quote byte) (character byte, isEscape bool) {
	if len(text) < 2 || text[0] != '\\' {
		return 0, false
	}
	if quote == '\'' {
		// A value such as 'C:\dir\' ends at its last quote.
		return '\'', text[1] == '\'' && !endsEntry(text[2:])
	}
	const letters, characters = `nrt"\$`, "\n\r\t\"\\$"
	index := strings.IndexByte(letters, text[1])
	if index < 0 {
		return 0, false
	}
	return characters[index], true
}

// endsEntry reports whether the first line of text is blank or a comment.
func endsEntry(text string) bool {
	text = strings.TrimLeftFunc(text, func(r rune) bool { return r != '\n' && unicode.IsSpace(r) })
	return text == "" || text[0] == '\n' || text[0] == '#'
}
