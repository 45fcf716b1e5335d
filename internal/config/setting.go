package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"parallel-cc/internal/hint"
)

// Kind is the type that a setting has in a config file.
type Kind int

// The kinds of setting.
const (
	KindText Kind = iota
	KindNumber
	KindBoolean
	// KindNumbers is a single value made of several numbers: an array in a file, and comma-separated elsewhere.
	KindNumbers
	// KindList collects items from every layer. A file may write NAME=VALUE items as an object.
	KindList
)

// Setting is one row of the settings table.
type Setting struct {
	// Key is the dotted name in config files and in the config command.
	Key  string
	Kind Kind
	// Default is the text of the default value. Empty means that there is no default.
	Default string
	// Choices, if set, lists the only valid values, in lower case.
	Choices []string
	// Variables names the environment variables for the setting. The first that is set counts.
	Variables []string
	// Flag, if set, is the name of the setting's flag. FlagAlias is a second name, and Usage is the help text.
	Flag, FlagAlias, Usage string
	// SharedFlag lets a provider's flag be used with every other provider too.
	SharedFlag bool
	// SelectsLocation means that the setting says where a provider looks for sandboxes, so that `sandbox prune` has
	// its flag too.
	SelectsLocation bool
	// After, if set, is the key of the row that this row follows in `config list`.
	// It is for a provider's key that lies outside the provider's section.
	After string
	// NeedsTrust says which values a project's file may set only once the user has trusted the file.
	// Nil means that any value is harmless.
	NeedsTrust TrustRule
	// Binding parses a value and stores the result.
	Binding Binding

	// The next three fields are for the reference and the JSON Schema. Their texts may have Markdown's code spans.

	// Format says how the value is written.
	Format Format
	// TrustWhen states the condition of NeedsTrust, as in "unless it is `none`". It is empty if the rule is Always.
	TrustWhen string
	// Doc says in full sentences what the setting does, and what applies if it has no Default and is not set.
	Doc string

	// provider names the provider that declared the row. It is empty for a general setting.
	provider string
	// otherKeys are further keys under which a file may set the value.
	otherKeys []string
	shorthand string
	// requiredVariable, if set, must also be set for Variables to count.
	requiredVariable string
	// allowsRecords lets a file write a list item as an object, which is read as NAME=KEY:VALUE,KEY:VALUE.
	allowsRecords bool
	// rewriteForFile, if set, converts a valid argument of `config set` to text with the same meaning in a file.
	rewriteForFile func(Value) (string, error)
}

// Binding connects a setting to the field that holds its parsed value.
// Parsing is separate from storing, because values that a higher layer overrides are validated too.
type Binding struct {
	parse func(Value) (store func(), err error)
	// acceptsUnlimited means that parse accepts the word "unlimited" besides the values of the setting's Format.
	acceptsUnlimited bool
}

// BindFunc returns a Binding that passes each parsed value to store.
func BindFunc[T any](parse func(Value) (T, error), store func(T)) Binding {
	return Binding{parse: func(v Value) (func(), error) {
		parsed, err := parse(v)
		if err != nil {
			return nil, err
		}
		return func() { store(parsed) }, nil
	}}
}

// Bind returns a Binding that sets field.
func Bind[T any](field *T, parse func(text string) (T, error)) Binding {
	return BindFunc(ignoreOrigin(parse), func(parsed T) { *field = parsed })
}

// BindList returns a Binding that appends each item of a list to field.
func BindList[T any](field *[]T, parse func(text string) (T, error)) Binding {
	return BindFunc(ignoreOrigin(parse), func(item T) { *field = append(*field, item) })
}

// BindChoice returns a Binding that sets field to one of Setting.Choices.
func BindChoice[T ~string](field *T) Binding {
	return Bind(field, func(text string) (T, error) { return T(strings.ToLower(text)), nil })
}

func ignoreOrigin[T any](parse func(text string) (T, error)) func(Value) (T, error) {
	return func(v Value) (T, error) { return parse(v.Text) }
}

// validate returns an error, which names the origin of v, if v is not valid for the setting.
func (s *Setting) validate(v Value) error {
	if _, err := s.parse(v); err != nil {
		return v.Origin.annotate(s.Key, err)
	}
	return nil
}

// apply validates v and stores it in the bound field.
func (s *Setting) apply(v Value) error {
	store, err := s.parse(v)
	if err != nil {
		return v.Origin.annotate(s.Key, err)
	}
	store()
	return nil
}

func (s *Setting) parse(v Value) (store func(), err error) {
	if s.Kind != KindList {
		v.Text = strings.TrimSpace(v.Text)
	}
	if strings.ContainsRune(v.Text, 0) {
		return nil, errors.New("the value contains a NUL byte")
	}
	if s.Choices != nil && !slices.Contains(s.Choices, strings.ToLower(v.Text)) {
		return nil, invalidChoice(v.Text, s.Choices)
	}
	return s.Binding.parse(v)
}

func invalidChoice(text string, choices []string) error {
	remedy := "use one of: " + strings.Join(choices, ", ")
	if guess, isClose := nearest(text, choices); isClose {
		remedy = fmt.Sprintf("did you mean %q? Otherwise %s", guess, remedy)
	}
	return hint.New(fmt.Sprintf("%q is not a valid choice", text), remedy)
}
