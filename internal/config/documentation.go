package config

import (
	"cmp"
	"strings"
)

// Documentation describes one setting for the reference. Its texts are Markdown.
type Documentation struct {
	Key string
	// OtherKeys are further keys under which a file may set the value.
	OtherKeys []string
	// Provider names the provider that declares the setting. It is empty for a general setting.
	Provider string
	// Description is made of full sentences.
	Description string
	// Value says which values are valid.
	Value string
	// Default is the default as a config file writes it, or empty if there is none.
	Default string
	// Flags holds the names of the setting's flag, with their dashes.
	Flags     []string
	Variables []string
	// Trust says when a project's file needs trust to set the value: "never", "always" or a condition.
	Trust string
}

// Documentation describes every setting, in the order of `config list`.
func (s Schema) Documentation() []Documentation {
	var all []Documentation
	for _, setting := range s.describe().rows {
		all = append(all, Documentation{
			Key:         setting.Key,
			OtherKeys:   setting.otherKeys,
			Provider:    setting.provider,
			Description: setting.Doc,
			Value:       setting.valueDescription(),
			Default:     setting.defaultDescription(),
			Flags:       setting.flagNames(),
			Variables:   setting.Variables,
			Trust:       setting.trustDescription(),
		})
	}
	return all
}

func (s *Setting) valueDescription() string {
	switch {
	case s.Choices != nil:
		return "one of `" + strings.Join(s.Choices, "`, `") + "`"
	case s.Kind == KindBoolean:
		return "`true` or `false`"
	case s.Kind == KindList || s.Kind == KindNumbers:
		return "a list, in which each item is " + s.Format.description()
	case s.Binding.acceptsUnlimited:
		return s.Format.description() + ", or `" + unlimited + "`"
	}
	return s.Format.description()
}

func (s *Setting) defaultDescription() string {
	if s.Kind == KindNumbers && s.Default != "" {
		return s.toNode([]Value{{Text: s.Default}}).String()
	}
	return s.Default
}

func (s *Setting) trustDescription() string {
	if s.NeedsTrust == nil {
		return "never"
	}
	return cmp.Or(s.TrustWhen, "always")
}

func (s *Setting) flagNames() []string {
	var names []string
	if s.shorthand != "" {
		names = append(names, "-"+s.shorthand)
	}
	for _, name := range []string{s.Flag, s.FlagAlias} {
		if name != "" {
			names = append(names, "--"+name)
		}
	}
	return names
}
