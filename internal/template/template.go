// Package template keeps reusable set-ups, in the format of the TypeScript
// parallel-cc, and makes images of prepared sandboxes.
package template

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/distribution/reference"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/hint"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
	"parallel-cc/internal/textfile"
)

const (
	// formatVersion is taken for granted in a file of the TypeScript parallel-cc.
	formatVersion = 1
	maxCommand    = 1000 // characters
	// DefaultE2B is the value of E2BTemplate unless one is given.
	DefaultE2B = "anthropic-claude-code"
)

// Template is a set-up for a sandbox.
type Template struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	E2BTemplate string `json:"e2bTemplate"`
	// Image is for the back ends that run images. Empty is the user's usual one.
	Image         string   `json:"image,omitempty"`
	SetupCommands []string `json:"setupCommands,omitempty"`
	// AllowHosts may be reached by SetupCommands, and only by them.
	AllowHosts  []string    `json:"allowHosts,omitempty"`
	Environment Environment `json:"environment,omitempty"`
	// CapturedPaths are in Image, and are put in place where a mount hides them.
	CapturedPaths []string `json:"capturedPaths,omitempty"`
	Metadata      fields   `json:"metadata,omitempty"`
	FormatVersion int      `json:"formatVersion,omitempty"`

	BuiltIn bool `json:"-"`
	foreign fields
}

// fields are the members of a JSON object, each as it was written.
type fields map[string]json.RawMessage

// Environment maps the name of a variable to its value.
type Environment map[string]string

// List returns NAME=VALUE entries.
func (v Environment) List() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(v)) {
		entries = append(entries, name+"="+v[name])
	}
	return entries
}

// isSecretName is the TypeScript parallel-cc's test.
func isSecretName(name string) bool {
	return slices.ContainsFunc([]string{"token", "key", "secret", "password", "credential", "auth"}, func(word string) bool {
		return strings.Contains(strings.ToLower(name), word)
	})
}

// Redacted returns the template with its secrets starred out.
func (t Template) Redacted() Template {
	t.Environment = maps.Clone(t.Environment)
	for name, value := range t.Environment {
		if isSecretName(name) || secret.IsVariable(name, value) {
			t.Environment[name] = "********"
		}
	}
	return t
}

// Captured reports whether the template's image is one of our making.
func (t Template) Captured() bool { return provider.IsTemplateImage(t.Image) }

// known is a Template without its own JSON methods.
type known Template

func encode[T any](value T) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // commands are full of && and >
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// MarshalJSON puts the keys that we do not know after our own.
func (t Template) MarshalJSON() ([]byte, error) {
	ours, err := encode(known(t))
	if err != nil || len(t.foreign) == 0 {
		return ours, err
	}
	theirs, err := encode(t.foreign)
	if err != nil {
		return nil, err
	}
	return slices.Concat(ours[:len(ours)-1], []byte(","), theirs[1:]), nil
}

// Parse reads and checks a template as people save it. source names it in errors.
func Parse(source string, content []byte) (Template, error) {
	text, err := textfile.Decode(source, content)
	if err != nil {
		return Template{}, err
	}
	var t Template
	if err = json.Unmarshal([]byte(text), &t.foreign); err == nil {
		err = json.Unmarshal([]byte(text), (*known)(&t))
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s has a JSON %s, which does not belong there", cmp.Or(wrong.Field, "its top"), wrong.Value)
	}
	if err != nil {
		return t, hint.With(fmt.Errorf("%s is not a template: %w", source, err), "compare it with `parallel-cc templates export node-20-typescript`")
	}
	ours := strings.Fields("name description e2btemplate image setupcommands allowhosts environment capturedpaths metadata formatversion")
	maps.DeleteFunc(t.foreign, func(key string, _ json.RawMessage) bool {
		return slices.ContainsFunc(ours, func(own string) bool { return strings.EqualFold(own, key) }) // as package json matches them
	})
	if err := t.Check(); err != nil {
		return t, fmt.Errorf("%s: %w", source, err)
	}
	return t, nil
}

// CheckName keeps a name safe as that of a file, and as the tag of an image.
func CheckName(name string) error {
	if !regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{2,49}$`).MatchString(name) || slices.Contains([]string{"base", "default", "custom"}, strings.ToLower(name)) {
		return hint.New(fmt.Sprintf("%.100q is not a name for a template", name), "use 3 to 50 letters, digits and _.-, the first a letter or a digit, and not base, default or custom")
	}
	return nil
}

// Check quotes no value of the environment, which may be secret.
func (t Template) Check() error {
	const remedy = "correct the template"
	_, badImage := reference.ParseAnyReference(t.Image)
	switch {
	case t.FormatVersion > formatVersion:
		return hint.New("the template is from a newer parallel-cc", "upgrade parallel-cc")
	case strings.TrimSpace(t.Description) == "":
		return hint.New("the template has no description", "give it one")
	case strings.TrimSpace(t.E2BTemplate) == "" && t.Image == "":
		return hint.New("the template has neither e2bTemplate nor image", `add "e2bTemplate": "`+DefaultE2B+`" to use your usual image`)
	case t.Image != "" && badImage != nil:
		return hint.New(fmt.Sprintf("%.200q is not the name of an image", t.Image), remedy)
	}
	for i, command := range t.SetupCommands {
		if strings.TrimSpace(command) == "" || utf8.RuneCountInString(command) > maxCommand || strings.ContainsRune(command, 0) {
			return hint.New(fmt.Sprintf("set-up command %d is empty, or over the limit of %d characters", i+1, maxCommand), "put a long one in a script")
		}
	}
	for name, value := range t.Environment {
		if name == "" || strings.ContainsAny(name, "= \t\n\x00") || strings.ContainsRune(value, 0) {
			return hint.New("a variable's name is empty, or it holds what none may", "write NAME=VALUE")
		}
	}
	for _, name := range t.CapturedPaths {
		if !path.IsAbs(name) || path.Clean(name) != name || name == "/" {
			return hint.New(fmt.Sprintf("the captured path %.200q is not absolute and plain", name), remedy)
		}
	}
	_, err := t.Hosts()
	return errors.Join(CheckName(t.Name), err)
}

// Hosts parses AllowHosts.
func (t Template) Hosts() (allow.List, error) {
	if len(t.AllowHosts) == 0 {
		return nil, nil
	}
	return allow.Parse(strings.Join(t.AllowHosts, " "))
}
