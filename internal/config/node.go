package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Node is a piece of a config file. Unlike viper's maps, it keeps the order and
// the letter case of keys, which matter to variable names and to a rewrite.
type Node struct {
	shape shape
	// text is a string's content, or the JSON of a number or boolean.
	text string
	// name is the key under which an object holds this node.
	name     string
	children []*Node
}

type shape int

const (
	null shape = iota
	str
	literal
	array
	object
)

// maxNodes stops a YAML file whose aliases multiply. A text counts once more
// for each nodeSize bytes, or aliases of a long one could fill the memory.
const maxNodes, nodeSize = 100_000, 100

func (n *Node) isScalar() bool { return n.shape == str || n.shape == literal }

// child returns the child whose name matches, adding an empty one if need be.
func (n *Node) child(name string, match func(a, b string) bool) *Node {
	if i := slices.IndexFunc(n.children, func(c *Node) bool { return match(c.name, name) }); i >= 0 {
		return n.children[i]
	}
	n.shape, n.children = object, append(n.children, &Node{name: name})
	return n.children[len(n.children)-1]
}

func (n *Node) replace(with *Node) {
	n.shape, n.text, n.children = with.shape, with.text, with.children
}

// MarshalJSON implements json.Marshaler.
func (n *Node) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

// String returns the node as JSON on one line.
func (n *Node) String() string {
	var parts []string
	for _, c := range n.children {
		if n.shape == object {
			parts = append(parts, quote(c.name)+":"+c.String())
		} else {
			parts = append(parts, c.String())
		}
	}
	switch n.shape {
	case str:
		return quote(n.text)
	case literal:
		return n.text
	case array:
		return "[" + strings.Join(parts, ",") + "]"
	case object:
		return "{" + strings.Join(parts, ",") + "}"
	default:
		return "null"
	}
}

func quote(text string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(quoted.String())
}

func parseJSON(text string) (*Node, error) {
	var raw json.RawMessage
	if err := json.Unmarshal([]byte(text), &raw); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("line %d: %w", 1+strings.Count(text[:max(0, min(int(syntax.Offset), len(text))-1)], "\n"), err)
		}
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	return readJSON(decoder)
}

func readJSON(decoder *json.Decoder) (*Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case nil:
		return &Node{}, nil
	case string:
		return &Node{shape: str, text: token}, nil
	case json.Delim:
		return readJSONChildren(decoder, token == '{')
	default:
		return &Node{shape: literal, text: fmt.Sprint(token)}, nil
	}
}

func readJSONChildren(decoder *json.Decoder, named bool) (*Node, error) {
	n := &Node{shape: array}
	if named {
		n.shape = object
	}
	for decoder.More() {
		key := &Node{}
		var err error
		if named {
			if key, err = readJSON(decoder); err != nil {
				return nil, err
			}
		}
		child, err := readJSON(decoder)
		if err != nil {
			return nil, err
		}
		child.name, n.children = key.text, append(n.children, child)
	}
	_, err := decoder.Token()
	return n, err
}

func parseYAML(text string) (*Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document, second yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &Node{}, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, errors.New("it holds more than one YAML document")
	}
	return fromYAML(document.Content[0], new(maxNodes))
}

// fromYAML keeps every scalar as it was written, so 1.10 and 0755 stay so.
func fromYAML(y *yaml.Node, budget *int) (*Node, error) {
	if *budget -= 1 + len(y.Value)/nodeSize; *budget < 0 {
		return nil, fmt.Errorf("it expands to more than %d values", maxNodes)
	}
	n, step := &Node{shape: array}, 1
	switch {
	case y.Kind == yaml.AliasNode:
		return fromYAML(y.Alias, budget)
	case y.Tag == "!!null":
		return &Node{}, nil
	case y.Kind == yaml.ScalarNode:
		return &Node{shape: str, text: y.Value}, nil
	case y.Kind == yaml.MappingNode:
		n.shape, step = object, 2
	}
	for i := step - 1; i < len(y.Content); i += step {
		child, err := fromYAML(y.Content[i], budget)
		if err != nil {
			return nil, err
		}
		if n.shape == object {
			child.name = y.Content[i-1].Value
			*budget -= len(child.name) / nodeSize
		}
		n.children = append(n.children, child)
	}
	return n, nil
}
