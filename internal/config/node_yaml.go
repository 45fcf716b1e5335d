package config

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// maxYAMLNodes bounds the size of a YAML file after its aliases are expanded.
	maxYAMLNodes = 100_000
	// bytesPerYAMLNode is the length of text that counts as one more node.
	// Without it, many aliases of one long text could fill the memory.
	bytesPerYAMLNode = 100

	yamlNullTag = "!!null"
)

func parseYAML(text string) (*Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return &Node{kind: nullNode}, nil
	}
	if err != nil {
		return nil, err
	}
	if hasAnotherDocument(decoder) {
		return nil, errors.New("the file contains more than one YAML document")
	}
	converter := yamlConverter{nodesLeft: maxYAMLNodes}
	return converter.convert(document.Content[0])
}

// hasAnotherDocument ignores an empty document, which a trailing "---" starts.
func hasAnotherDocument(decoder *yaml.Decoder) bool {
	var next yaml.Node
	err := decoder.Decode(&next)
	if err != nil {
		return !errors.Is(err, io.EOF)
	}
	return next.Content[0].Tag != yamlNullTag
}

// yamlConverter turns YAML into Nodes, up to a limit on their number.
type yamlConverter struct {
	nodesLeft int
}

// convert keeps every scalar as the string that was written, so that 1.10 and 0755 are not changed.
func (c *yamlConverter) convert(y *yaml.Node) (*Node, error) {
	c.nodesLeft -= 1 + len(y.Value)/bytesPerYAMLNode
	if c.nodesLeft < 0 {
		return nil, fmt.Errorf("the file expands to more than %d values", maxYAMLNodes)
	}
	switch {
	case y.Kind == yaml.AliasNode:
		return c.convert(y.Alias)
	case y.Tag == yamlNullTag:
		return &Node{kind: nullNode}, nil
	case y.Kind == yaml.ScalarNode:
		return &Node{kind: stringNode, text: y.Value}, nil
	case y.Kind == yaml.MappingNode:
		return c.convertMapping(y)
	default:
		return c.convertSequence(y)
	}
}

func (c *yamlConverter) convertMapping(y *yaml.Node) (*Node, error) {
	n := &Node{kind: objectNode}
	// Content alternates between keys and values.
	for i := 1; i < len(y.Content); i += 2 {
		child, err := c.convert(y.Content[i])
		if err != nil {
			return nil, err
		}
		child.name = y.Content[i-1].Value
		c.nodesLeft -= len(child.name) / bytesPerYAMLNode
		n.children = append(n.children, child)
	}
	return n, nil
}

func (c *yamlConverter) convertSequence(y *yaml.Node) (*Node, error) {
	n := &Node{kind: arrayNode}
	for _, item := range y.Content {
		child, err := c.convert(item)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	return n, nil
}
