package config

import (
	"strings"
	"unicode"

	"parallel-cc/internal/hint"
	"parallel-cc/internal/hostenv"
)

// Variable is an environment variable for the sandbox.
type Variable struct {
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

// String returns the variable as an argument of --env.
func (v Variable) String() string {
	if v.FromHost {
		return v.Name
	}
	return v.Name + "=" + v.Value
}

// parseVariable parses NAME or NAME=VALUE.
func parseVariable(v Value) (Variable, error) {
	name, value, hasValue := strings.Cut(v.Text, "=")
	if err := checkVariableName(name); err != nil {
		return Variable{}, err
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
