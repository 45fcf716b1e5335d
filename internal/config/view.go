package config

import (
	"math"
	"strconv"
	"strings"
)

// Entry is one value in effect.
type Entry struct {
	Key    string `json:"key"`
	Value  *Node  `json:"value"`
	Origin Origin `json:"origin"`
}

// Entries returns every value in effect. A list has an entry for each layer
// that adds to it.
func (l *Loaded) Entries() []Entry {
	var entries []Entry
	for _, s := range l.table {
		for values := l.values[s.key]; len(values) > 0; {
			n := 1
			for n < len(values) && values[n].origin == values[0].origin {
				n++
			}
			entries = append(entries, Entry{s.key, s.node(values[:n]), values[0].origin})
			values = values[n:]
		}
	}
	for _, f := range l.foreign {
		entries = append(entries, Entry{f.key, f.node, l.user})
	}
	return entries
}

// Tree returns every value in effect, nested as in a file.
func (l *Loaded) Tree() *Node {
	root := &Node{shape: object}
	for _, entry := range l.Entries() {
		n := root
		for part := range strings.SplitSeq(entry.Key, ".") {
			n = n.child(part, func(a, b string) bool { return a == b })
		}
		earlier := n.children
		n.replace(entry.Value)
		n.children = append(earlier, n.children...)
	}
	return root
}

// Get returns a key in its usual spelling, and its value or section. The
// value is nil if nothing is set.
func (l *Loaded) Get(key string) (string, *Node, error) {
	if s := lookup(l.table, key); s != nil {
		key = s.key
	}
	n := l.Tree()
	for part := range strings.SplitSeq(key, ".") {
		n = n.child(part, func(a, b string) bool { return a == b })
	}
	switch {
	case n.shape != null:
		return key, n, nil
	case lookup(l.table, key) != nil || len(namesIn(l.table, key+".")) > 0:
		return key, nil, nil
	}
	return key, nil, checkUnknownKey(l.table, key, true)
}

// node gives valid values the JSON type of their setting.
func (s setting) node(values []value) *Node {
	n := &Node{shape: array}
	switch s.kind {
	case list:
		for _, v := range values {
			n.children = append(n.children, &Node{shape: str, text: v.text})
		}
	case numbers:
		for _, item := range splitNumbers(values[0].text) {
			n.children = append(n.children, numberOrText(item))
		}
	case number:
		n = numberOrText(values[0].text)
	case boolean:
		on, _ := parseBool(values[0])
		n = &Node{shape: literal, text: strconv.FormatBool(on)}
	case text:
		n = &Node{shape: str, text: values[0].text}
	}
	return n
}

func numberOrText(text string) *Node {
	if n, ok := parseNumber(strings.TrimSpace(text), -math.MaxFloat64, math.MaxFloat64); ok {
		return &Node{shape: literal, text: strconv.FormatFloat(n, 'f', -1, 64)}
	}
	return &Node{shape: str, text: text}
}
