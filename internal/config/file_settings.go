package config

import (
	"fmt"
	"strings"

	"parallel-cc/internal/hint"
)

// fileSettings is what a config file sets.
type fileSettings struct {
	file   *file
	values layer
	// unknown holds the entries that are not settings. Only the user's file may have any.
	unknown []Entry
}

func readConfigFile(t *table, origin Origin) (fileSettings, error) {
	f, err := openFile(origin)
	if err != nil {
		return fileSettings{}, err
	}
	return f.settings(t)
}

// settings returns what the file sets. It validates every value, even one that a higher layer overrides.
func (f *file) settings(t *table) (fileSettings, error) {
	found := fileSettings{file: f, values: layer{}}
	for _, l := range f.leaves(t) {
		if l.node.kind == nullNode {
			continue
		}
		if l.setting == nil {
			if err := t.checkUnknownKey(l.key, f.origin.Layer); err != nil {
				return fileSettings{}, fmt.Errorf("%s: %w", f.origin, err)
			}
			found.unknown = append(found.unknown, Entry{Key: l.key, Value: l.node, Origin: f.origin})
			continue
		}
		key := l.setting.Key
		if _, seen := found.values[key]; seen {
			return fileSettings{}, hint.New(fmt.Sprintf("%s: %s is set twice", f.origin, key), "remove one of them")
		}
		values, err := l.setting.fromNode(l.node, f.origin)
		if err != nil {
			return fileSettings{}, err
		}
		found.values[key] = values
	}
	return found, nil
}

// fromNode returns the validated values that a node gives the setting.
func (s *Setting) fromNode(n *Node, origin Origin) ([]Value, error) {
	texts, ok := s.nodeTexts(n)
	if !ok {
		expected := "a single value, not a list or an object"
		if s.Kind == KindList || s.Kind == KindNumbers {
			expected = "a list of strings or numbers"
		}
		return nil, hint.New(fmt.Sprintf("%s: %s has the wrong type", origin, s.Key), "give it "+expected)
	}
	return s.fromTexts(texts, origin)
}

// fromTexts returns texts as validated values of the setting.
func (s *Setting) fromTexts(texts []string, origin Origin) ([]Value, error) {
	values := make([]Value, len(texts))
	for i, text := range texts {
		values[i] = Value{Text: text, Origin: origin}
		if err := s.validate(values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// nodeTexts returns a node's values as a flag would give them, or false if the node's shape does not fit the setting.
func (s *Setting) nodeTexts(n *Node) ([]string, bool) {
	if n.isScalar() {
		return []string{n.text}, true
	}
	if s.Kind != KindList && s.Kind != KindNumbers {
		return nil, false
	}
	var texts []string
	for _, child := range n.children {
		text, ok := s.itemText(n, child)
		if !ok {
			return nil, false
		}
		texts = append(texts, text)
	}
	if s.Kind == KindNumbers {
		return []string{strings.Join(texts, ",")}, true
	}
	return texts, true
}

// itemText returns the text of one item of a list, which is an array or an object.
func (s *Setting) itemText(list, item *Node) (string, bool) {
	switch {
	case list.kind == arrayNode:
		return item.text, item.isScalar()
	case item.kind == nullNode:
		return item.name, true
	case item.kind == objectNode && s.allowsRecords:
		var fields []string
		for _, field := range item.children {
			fields = append(fields, field.name+":"+field.text)
		}
		return item.name + "=" + strings.Join(fields, ","), true
	default:
		return item.name + "=" + item.text, item.isScalar()
	}
}
