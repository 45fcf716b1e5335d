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

// readEnvFile reads a file of NAME=VALUE lines. It expands nothing in them.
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
	name, rawValue, hasValue := strings.Cut(line, "=")
	if words := strings.Fields(name); len(words) == 2 && words[0] == "export" {
		name = words[1]
	}
	name = strings.TrimSpace(name)
	if err := checkVariableName(name); err != nil {
		return Variable{}, "", err
	}

	value := strings.TrimLeftFunc(rawValue, unicode.IsSpace)
	if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
		unquoted, afterQuote, err := parseQuoted(text[len(line)-len(value):])
		if err != nil {
			return Variable{}, "", err
		}
		return Variable{Name: name, Value: unquoted}, afterQuote, nil
	}
	if strings.Contains(rawValue, " #") || strings.Contains(rawValue, "\t#") {
		// `docker run` keeps such text as part of the value, while Compose and dotenv drop it as a comment.
		return Variable{}, "", hint.New("a # after a space is ambiguous in a value without quotes",
			"quote the value, and put any comment after the closing quote")
	}
	return Variable{Name: name, Value: strings.TrimSpace(value), FromHost: !hasValue}, rest, nil
}

// parseQuoted parses the quoted value at the start of text, which may span lines, and returns the lines
// that follow the value. Within double quotes, \n, \" and \\ are escapes.
func parseQuoted(text string) (unquoted, rest string, err error) {
	const remedy = `quote the whole value, and write a " inside it as \"`
	quote := text[0]
	var value strings.Builder
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == quote:
			tail, afterLine, _ := strings.Cut(text[i+1:], "\n")
			tail = strings.TrimSpace(tail)
			if tail != "" && tail[0] != '#' {
				return "", "", hint.New("text follows the closing quote", remedy)
			}
			return value.String(), afterLine, nil
		case quote == '"' && strings.HasPrefix(text[i:], `\n`):
			value.WriteByte('\n')
			i++
		case quote == '"' && (strings.HasPrefix(text[i:], `\"`) || strings.HasPrefix(text[i:], `\\`)):
			value.WriteByte(text[i+1])
			i++
		default:
			value.WriteByte(text[i])
		}
	}
	return "", "", hint.New("a quote is not closed", remedy)
}
