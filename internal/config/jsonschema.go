package config

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// JSONSchema returns a JSON Schema for the user's file and for a project's file, in JSON or YAML.
//
// It describes the documented spelling: keys that are nested, and written as in the table. Load accepts more, such as
// keys in another letter case, and the keys of the user's own scripts. The schema reports those, because it could not
// otherwise report a misspelt key.
func (s Schema) JSONSchema() ([]byte, error) {
	root := newSectionSchema()
	// Draft 7 is the newest that all the common editors support in full.
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Title = "parallel-cc configuration"
	root.Description = "The settings in ~/.parallel-cc/config.json, .parallel-cc.json or .parallel-cc.yaml."
	root.Properties[schemaKey] = &jsonSchema{
		Description: "The path of this schema, for editors. parallel-cc ignores it.",
		Type:        jsonTypes{"string"},
	}
	root.Properties[versionKey] = &jsonSchema{
		Description: "The version of the file's format.",
		Const:       &Node{kind: literalNode, text: strconv.Itoa(fileVersion)},
	}
	for _, setting := range s.describe().rows {
		addSettingSchema(root, setting.Key, setting.jsonSchema())
		for _, key := range setting.otherKeys {
			alias := setting.jsonSchema()
			alias.Description = "Another key for `" + setting.Key + "`."
			addSettingSchema(root, key, alias)
		}
	}

	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	return text.Bytes(), nil
}

// newSectionSchema also accepts null, which is how YAML reads a section whose keys are all commented out.
func newSectionSchema() *jsonSchema {
	section := closedObject()
	section.Type = jsonTypes{"object", "null"}
	return section
}

// addSettingSchema puts a setting's schema under a dotted key, and adds the sections that are missing on the way.
func addSettingSchema(section *jsonSchema, key string, setting *jsonSchema) {
	name, rest, isNested := strings.Cut(key, ".")
	if !isNested {
		section.Properties[name] = setting
		return
	}
	if section.Properties[name] == nil {
		section.Properties[name] = newSectionSchema()
	}
	addSettingSchema(section.Properties[name], rest, setting)
}

func (s *Setting) jsonSchema() *jsonSchema {
	schema := anyOf(s.alternatives()...)
	schema.Description = s.Doc
	if s.Format != FormatPlain {
		schema.Description += "\n\nValue: " + s.valueDescription() + "."
	}
	if s.NeedsTrust != nil {
		schema.Description += "\n\nNeeds `parallel-cc config trust` in a project file: " + s.trustDescription() + "."
	}
	if s.Default != "" {
		schema.Default = s.toNode([]Value{{Text: s.Default}})
	}
	return schema
}

// alternatives returns a JSON Schema for each way to write the setting's value.
func (s *Setting) alternatives() []*jsonSchema {
	single := s.Format.alternatives()
	switch {
	case s.Choices != nil:
		return []*jsonSchema{oneOfWords(s.Choices...)}
	case s.Kind == KindBoolean:
		return []*jsonSchema{{Type: jsonTypes{"boolean"}}}
	case s.Kind == KindList || s.Kind == KindNumbers:
		// A list of one item can be written as that item.
		forms := append([]*jsonSchema{arrayOf(anyOf(single...))}, single...)
		if object := s.Format.objectForm(); object != nil {
			return append(forms, object)
		}
		return forms
	case s.Binding.acceptsUnlimited:
		return append(single, oneOfWords(unlimited))
	}
	return single
}
