package config

import (
	"regexp"
	"strings"
	"unicode"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
)

// Variable is an environment variable for the sandbox.
type Variable struct {
	// Name may be a pattern. See IsPattern.
	Name, Value string
	// FromHost means that only the name was given, so the value comes from the host's environment.
	FromHost bool
	// FromFlag means that the variable was given with --env or --env-file, and not in a config file.
	FromFlag bool
}

// Resolve returns the variable as NAME=VALUE. It returns false for a FromHost variable that env lacks.
func (v Variable) Resolve(env hostenv.Env) (string, bool) {
	if !v.FromHost {
		return v.Name + "=" + v.Value, true
	}
	value, ok := env.Lookup(v.Name)
	return v.Name + "=" + value, ok
}

// IsPattern reports whether the variable stands for all the host's variables whose names match its own, in which *
// means any text and ? any one character.
func (v Variable) IsPattern() bool { return v.FromHost && hasWildcard(v.Name) }

func hasWildcard(name string) bool { return strings.ContainsAny(name, "*?") }

// Matches returns a variable for each name in env that the pattern matches.
func (v Variable) Matches(env hostenv.Env) []Variable {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	name := strings.ReplaceAll(v.Name, `\`, "") // Make puts a backslash before a quoted wildcard in its SHELL.
	pattern, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(name)) + "$")
	if err != nil {
		return nil // A pattern that is not valid UTF-8 matches nothing.
	}
	var matches []Variable
	for _, entry := range env.Select(pattern.MatchString) {
		if name := hostenv.Name(entry); name != "" {
			matches = append(matches, Variable{Name: name, FromHost: true, FromFlag: v.FromFlag})
		}
	}
	return matches
}

// String returns the variable as an argument of --env.
func (v Variable) String() string {
	if v.FromHost {
		return v.Name
	}
	return v.Name + "=" + v.Value
}

// parseVariable parses NAME, NAME=VALUE or a pattern.
func parseVariable(v Value) (Variable, error) {
	name, value, hasValue := strings.Cut(v.Text, "=")
	if err := checkVariableName(name); err != nil {
		return Variable{}, err
	}
	if hasValue && hasWildcard(name) {
		return Variable{}, hint.New("a pattern of variable names cannot have a value",
			"write NAME=VALUE, or only the pattern to pass the host's matching variables")
	}
	return Variable{Name: name, Value: value, FromHost: !hasValue, FromFlag: v.Origin.Layer == Flag}, nil
}

// checkVariableName leaves the name out of its error, because a mistyped entry may be a secret.
func checkVariableName(name string) error {
	isForbidden := func(r rune) bool { return !unicode.IsGraphic(r) || unicode.IsSpace(r) || r == '"' || r == '\'' }
	if name == "" || strings.ContainsFunc(name, isForbidden) {
		return hint.New("an environment variable's name is empty, or contains a space or a quote",
			"write NAME=VALUE, or only NAME to pass its value through from the host")
	}
	return nil
}
