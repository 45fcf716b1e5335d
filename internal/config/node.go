package config

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Node is a value in a config file. Unlike viper's maps, it keeps the order and the letter case of keys,
// which matter for the names of variables and when `config set` rewrites the file.
type Node struct {
	kind nodeKind
	// text is the content of a string, or the JSON of a number or a boolean.
	text string
	// name is the key under which the parent object holds this node.
	name     string
	children []*Node
}

type nodeKind int

const (
	nullNode nodeKind = iota
	stringNode
	// literalNode is a number or a boolean.
	literalNode
	arrayNode
	objectNode
)

func (n *Node) isScalar() bool { return n.kind == stringNode || n.kind == literalNode }

// ensureChild returns the child whose name matches name. If there is none, it makes n an object and adds a null child.
func (n *Node) ensureChild(name string, match func(a, b string) bool) *Node {
	for _, child := range n.children {
		if match(child.name, name) {
			return child
		}
	}
	child := &Node{name: name}
	n.kind = objectNode
	n.children = append(n.children, child)
	return child
}

// ensurePath returns the node at a dotted key, spelt exactly so, and adds the nodes that are missing on the way.
func (n *Node) ensurePath(key string) *Node {
	found := n
	for part := range strings.SplitSeq(key, ".") {
		found = found.ensureChild(part, sameSpelling)
	}
	return found
}

func sameSpelling(a, b string) bool { return a == b }

// setValue gives n the value of other. The name of n stays.
func (n *Node) setValue(other *Node) {
	n.kind = other.kind
	n.text = other.text
	n.children = other.children
}

// MarshalJSON implements json.Marshaler.
func (n *Node) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

// String returns the node as JSON on one line.
func (n *Node) String() string {
	var items []string
	switch n.kind {
	case stringNode:
		return quoteJSON(n.text)
	case literalNode:
		return n.text
	case arrayNode:
		for _, child := range n.children {
			items = append(items, child.String())
		}
		return "[" + strings.Join(items, ",") + "]"
	case objectNode:
		for _, child := range n.children {
			items = append(items, quoteJSON(child.name)+":"+child.String())
		}
		return "{" + strings.Join(items, ",") + "}"
	default:
		return "null"
	}
}

// quoteJSON returns text as a JSON string. Unlike json.Marshal, it leaves <, > and & readable.
func quoteJSON(text string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Encoding a string cannot fail.
	return strings.TrimSpace(quoted.String())
}
