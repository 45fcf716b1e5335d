// Package template stores reusable sandbox setups, in the file format of the TypeScript parallel-cc, and captures
// prepared sandboxes as images.
package template

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"parallel-cc/internal/egress/allow"
	"parallel-cc/internal/provider"
	"parallel-cc/internal/secret"
)

// DefaultE2B is the value of Template.E2BTemplate unless the user gives another value.
// It names E2B's own template for Claude Code.
const DefaultE2B = "claude"

// Template describes how to set up a sandbox.
type Template struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// E2BTemplate is the name of the base image at E2B. The file format requires either this field or Image.
	E2BTemplate string `json:"e2bTemplate"`
	// Image is the container image, for providers that run container images. Empty means the user's usual image.
	Image         string   `json:"image,omitempty"`
	SetupCommands []string `json:"setupCommands,omitempty"`
	// AllowHosts are the hosts that SetupCommands may reach. The user's command does not get this access.
	AllowHosts  []string    `json:"allowHosts,omitempty"`
	Environment Environment `json:"environment,omitempty"`
	// CapturedPaths are paths in Image that must be copied into place if a mount hides them.
	CapturedPaths []string   `json:"capturedPaths,omitempty"`
	Metadata      jsonObject `json:"metadata,omitempty"`
	FormatVersion int        `json:"formatVersion,omitempty"`

	BuiltIn bool `json:"-"`
	// unknownFields holds the file's other keys, so that writing the template again does not lose them.
	unknownFields jsonObject
}

// Environment maps the names of variables to their values.
type Environment map[string]string

// List returns the variables as NAME=VALUE entries, sorted by name.
func (e Environment) List() []string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

// Captured reports whether the template's image was made by capturing a sandbox.
func (t Template) Captured() bool { return provider.IsTemplateImage(t.Image) }

// Hosts returns AllowHosts as a parsed allowlist.
func (t Template) Hosts() (allow.List, error) {
	if len(t.AllowHosts) == 0 {
		return nil, nil
	}
	return allow.Parse(strings.Join(t.AllowHosts, " "))
}

// Redacted returns a copy of the template in which the values of secret variables are replaced with stars.
func (t Template) Redacted() Template {
	t.Environment = maps.Clone(t.Environment)
	for name, value := range t.Environment {
		if hasSensitiveWord(name) || secret.IsVariable(name, value) {
			t.Environment[name] = "********"
		}
	}
	return t
}

// hasSensitiveWord is the test by which the TypeScript parallel-cc chooses the variables to redact.
func hasSensitiveWord(name string) bool {
	return containsAny(strings.ToLower(name), "token", "key", "secret", "password", "credential", "auth")
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// Private returns the sorted names of the secret variables, which are left out when the template is published.
func (t Template) Private() []string {
	names := slices.Sorted(maps.Keys(t.Environment))
	return slices.DeleteFunc(names, func(name string) bool { return !secret.IsVariable(name, t.Environment[name]) })
}

// shareable returns the part of the template that is stored in its image, and so is shared with it. That part has no
// secrets, and nothing that would run a command or open the network.
func (t Template) shareable() Template {
	environment := maps.Clone(t.Environment)
	maps.DeleteFunc(environment, secret.IsVariable)
	return Template{
		Name:          t.Name,
		Description:   t.Description,
		E2BTemplate:   cmp.Or(t.E2BTemplate, DefaultE2B),
		Environment:   environment,
		CapturedPaths: t.CapturedPaths,
		FormatVersion: formatVersion,
	}
}
