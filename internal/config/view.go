package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Entry is a key with its value and the origin of that value, as the config command prints them.
type Entry struct {
	Key    string `json:"key"`
	Value  *Node  `json:"value"`
	Origin Origin `json:"origin"`
}

// Entries returns every value in effect, followed by the entries of the user's file that are not settings.
// A list has one entry for each origin that adds to it.
func (l *Loaded) Entries() []Entry {
	var entries []Entry
	for _, s := range l.table.rows {
		for _, group := range groupByOrigin(l.values[s.Key]) {
			entries = append(entries, Entry{Key: s.Key, Value: s.toNode(group), Origin: group[0].Origin})
		}
	}
	return append(entries, l.unknown...)
}

// groupByOrigin splits values into runs that have the same origin.
func groupByOrigin(values []Value) [][]Value {
	var groups [][]Value
	for len(values) > 0 {
		n := 1
		for n < len(values) && values[n].Origin == values[0].Origin {
			n++
		}
		groups = append(groups, values[:n])
		values = values[n:]
	}
	return groups
}

// Tree returns every value in effect, nested as in a config file.
func (l *Loaded) Tree() *Node {
	root := &Node{kind: objectNode}
	for _, entry := range l.Entries() {
		n := root.ensurePath(entry.Key)
		// The entries of one list join into a single array.
		earlierItems := n.children
		n.setValue(entry.Value)
		n.children = append(earlierItems, n.children...)
	}
	return root
}

// Get returns the standard spelling of key, and the value or section under that key.
// The node is nil if nothing is set there.
func (l *Loaded) Get(key string) (string, *Node, error) {
	setting := l.table.byKey(key)
	if setting != nil {
		key = setting.Key
	}
	if n := l.Tree().ensurePath(key); n.kind != nullNode {
		return key, n, nil
	}
	isSection := len(l.table.namesIn(key+".")) > 0
	if setting != nil || isSection {
		return key, nil, nil
	}
	return key, nil, l.table.checkUnknownKey(key, UserFile)
}

// toNode returns valid values of the setting as a node of the setting's JSON type.
func (s *Setting) toNode(values []Value) *Node {
	switch s.Kind {
	case KindList:
		list := &Node{kind: arrayNode}
		for _, v := range values {
			list.children = append(list.children, &Node{kind: stringNode, text: v.Text})
		}
		return list
	case KindNumbers:
		list := &Node{kind: arrayNode}
		for _, item := range splitNumbers(values[0].Text) {
			list.children = append(list.children, numberOrString(item))
		}
		return list
	case KindNumber:
		return numberOrString(values[0].Text)
	case KindBoolean:
		on, _ := parseBool(values[0].Text) // The value has been validated.
		return &Node{kind: literalNode, text: strconv.FormatBool(on)}
	default:
		return &Node{kind: stringNode, text: values[0].Text}
	}
}

// numberOrString returns a number if text is one, and otherwise a string, as for the limit "unlimited".
func numberOrString(text string) *Node {
	n, ok := parseNumber(strings.TrimSpace(text), -math.MaxFloat64, math.MaxFloat64)
	if !ok {
		return &Node{kind: stringNode, text: text}
	}
	return &Node{kind: literalNode, text: strconv.FormatFloat(n, 'f', -1, 64)}
}

// ProviderSettings returns the values of one provider's settings, as text that differs whenever any of them does.
func (l *Loaded) ProviderSettings(name string) string {
	var text strings.Builder
	for _, entry := range l.Entries() {
		if strings.HasPrefix(entry.Key, "providers."+name+".") {
			fmt.Fprintf(&text, "%s=%q\n", entry.Key, entry.Value.String())
		}
	}
	return text.String()
}
