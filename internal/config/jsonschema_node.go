package config

import "encoding/json"

// jsonSchema has the keywords of JSON Schema, draft 7, that are needed to describe a config file.
type jsonSchema struct {
	Dialect     string        `json:"$schema,omitempty"`
	Title       string        `json:"title,omitempty"`
	Description string        `json:"description,omitempty"`
	Type        jsonTypes     `json:"type,omitempty"`
	Enum        []string      `json:"enum,omitempty"`
	Const       *Node         `json:"const,omitempty"`
	Default     *Node         `json:"default,omitempty"`
	Pattern     string        `json:"pattern,omitempty"`
	Minimum     *float64      `json:"minimum,omitempty"`
	Maximum     *float64      `json:"maximum,omitempty"`
	AnyOf       []*jsonSchema `json:"anyOf,omitempty"`
	Items       *jsonSchema   `json:"items,omitempty"`

	Properties           map[string]*jsonSchema `json:"properties,omitempty"`
	Required             []string               `json:"required,omitempty"`
	AdditionalProperties *otherProperties       `json:"additionalProperties,omitempty"`
}

// jsonTypes lists the types that a value may have.
type jsonTypes []string

// MarshalJSON writes a single type as a string, as schemas usually do.
func (t jsonTypes) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// otherProperties describes the properties that an object's schema does not name. If values is nil, there may be none.
type otherProperties struct{ values *jsonSchema }

// MarshalJSON implements json.Marshaler.
func (p otherProperties) MarshalJSON() ([]byte, error) {
	if p.values == nil {
		return json.Marshal(false)
	}
	return json.Marshal(p.values)
}

// anyOf returns a schema that accepts what at least one of the alternatives accepts.
func anyOf(alternatives ...*jsonSchema) *jsonSchema {
	if len(alternatives) == 1 {
		return alternatives[0]
	}
	return &jsonSchema{AnyOf: alternatives}
}

// stringMatching accepts a string that the pattern matches as a whole.
func stringMatching(pattern string) *jsonSchema {
	return &jsonSchema{Type: jsonTypes{"string"}, Pattern: "^(" + pattern + ")$"}
}

func oneOfWords(words ...string) *jsonSchema {
	return &jsonSchema{Type: jsonTypes{"string"}, Enum: words}
}

// numberWithin accepts the values of numberType, which is "number" or "integer", from lowest to highest.
func numberWithin(numberType string, lowest, highest float64) *jsonSchema {
	return &jsonSchema{Type: jsonTypes{numberType}, Minimum: &lowest, Maximum: &highest}
}

func nonNegativeNumber() *jsonSchema {
	return &jsonSchema{Type: jsonTypes{"number"}, Minimum: new(0.0)}
}

func arrayOf(items *jsonSchema) *jsonSchema {
	return &jsonSchema{Type: jsonTypes{"array"}, Items: items}
}

// objectOf accepts an object with any keys.
func objectOf(values *jsonSchema) *jsonSchema {
	return &jsonSchema{Type: jsonTypes{"object"}, AdditionalProperties: &otherProperties{values: values}}
}

// closedObject accepts an object with only the properties that the caller adds.
func closedObject() *jsonSchema {
	return &jsonSchema{
		Type:                 jsonTypes{"object"},
		Properties:           map[string]*jsonSchema{},
		AdditionalProperties: &otherProperties{},
	}
}
