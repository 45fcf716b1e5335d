package config

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"parallel-cc/internal/fsutil"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/textfile"
)

// Variable is an environment variable for the sandbox.
type Variable struct {
	Name, Value string
	// FromHost means that only the name was given.
	FromHost bool
	// FromFlag means that it was given for this very command.
	FromFlag bool
}

// Resolve returns NAME=VALUE, or false for a name that the host has not set.
func (v Variable) Resolve() (string, bool) {
	value, ok := v.Value, true
	if v.FromHost {
		value, ok = os.LookupEnv(v.Name)
	}
	return v.Name + "=" + value, ok
}

// parseVariable quotes nothing in its error: a mistyped entry may be a secret.
func parseVariable(v value) (Variable, error) {
	name, text, hasValue := strings.Cut(v.text, "=")
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune(`"'`, r) }) {
		return Variable{}, hint.New("a variable's name is empty, or holds a space or a quote", "write NAME=VALUE, or NAME alone to pass on its value here")
	}
	return Variable{Name: name, Value: text, FromHost: !hasValue, FromFlag: v.origin.Layer == Flag}, nil
}

// readEnvFile reads NAME=VALUE lines. Nothing in them is expanded.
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

// resolveEnvFiles leaves out a pipe, such as <(…), which no sandbox could read again.
func resolveEnvFiles(paths []string) []string {
	var files []string
	for _, path := range paths {
		file, err := fsutil.Resolve(HostPath(path))
		if err == nil && fsutil.IsRegular(file) {
			files = append(files, file)
		}
	}
	return files
}

func parseEnvFile(text string) ([]Variable, error) {
	var variables []Variable
	for rest := text; rest != ""; {
		start := len(text) - len(rest)
		variable, next, err := parseEnvEntry(rest)
		if err != nil {
			return nil, fmt.Errorf("%d: %w", 1+strings.Count(text[:start], "\n"), err)
		}
		if rest = next; variable.Name != "" {
			variables = append(variables, variable)
		}
	}
	return variables, nil
}

// parseEnvEntry reads the entry that text starts with, and returns what follows.
// A blank line or a comment gives the zero Variable.
func parseEnvEntry(text string) (variable Variable, rest string, err error) {
	line, rest, _ := strings.Cut(text, "\n")
	if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
		return variable, rest, nil
	}
	name, plain, hasValue := strings.Cut(line, "=")
	if words := strings.Fields(name); len(words) == 2 && words[0] == "export" {
		name = words[1]
	}
	if variable, err = parseVariable(value{text: strings.TrimSpace(name)}); err != nil {
		return variable, "", err
	}
	variable.Value, variable.FromHost = strings.TrimSpace(plain), !hasValue
	if strings.HasPrefix(variable.Value, `"`) || strings.HasPrefix(variable.Value, "'") {
		opening := len(line) - len(strings.TrimLeftFunc(plain, unicode.IsSpace))
		variable.Value, rest, err = unquote(text[opening:])
	} else if strings.Contains(plain, " #") || strings.Contains(plain, "\t#") {
		// docker run keeps it, and compose and dotenv drop it.
		err = hint.New("it is unclear whether the # starts a comment", "quote the value")
	}
	return variable, rest, err
}

// unquote reads a quoted value, which may span lines, and the rest of its last
// line. Within double quotes, \n, \" and \\ are escapes.
func unquote(text string) (unquoted, rest string, err error) {
	const remedy = `quote the whole value, and write a " inside it as \"`
	var value strings.Builder
	for i, quote := 1, text[0]; i < len(text); i++ {
		switch c := text[i]; {
		case c == quote:
			tail, rest, _ := strings.Cut(text[i+1:], "\n")
			if tail = strings.TrimSpace(tail); tail != "" && tail[0] != '#' {
				return "", "", hint.With(errors.New("text follows the closing quote"), remedy)
			}
			return value.String(), rest, nil
		case c == '\\' && quote == '"' && i+1 < len(text) && strings.IndexByte(`n"\`, text[i+1]) >= 0:
			i++
			value.WriteString(strings.Replace(text[i:i+1], "n", "\n", 1))
		default:
			value.WriteByte(c)
		}
	}
	return "", "", hint.With(errors.New("a quote is not closed"), remedy)
}

// String returns the variable as -e takes it.
func (v Variable) String() string {
	if v.FromHost {
		return v.Name
	}
	return v.Name + "=" + v.Value
}
