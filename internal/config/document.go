package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fleetgraph/fleetgraph/internal/textfile"
)

// parseFile returns the single YAML or JSON document of a file, which may be empty. Unlike decoded
// values, nodes keep their line and their text, so the label `version: 1.10` does not become 1.1.
func parseFile(path string) (*yaml.Node, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(path, content)
	if err != nil {
		return nil, err
	}
	// The YAML parser rejects two of JSON's escapes: \/ and surrogate pairs.
	if json.Valid(text) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		return nextJSONNode(decoder, text), nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var root yaml.Node
	if err := decoder.Decode(&root); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	var next any
	if err := decoder.Decode(&next); next != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("want one YAML document, got more")
	}
	if root.Kind == yaml.DocumentNode {
		return root.Content[0], nil
	}
	return &root, nil
}

// nextJSONNode reads one value from a decoder of text, which must be valid JSON.
func nextJSONNode(decoder *json.Decoder, text []byte) *yaml.Node {
	token, _ := decoder.Token()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: 1 + bytes.Count(text[:decoder.InputOffset()], []byte("\n"))}
	switch token {
	case nil:
		node.Tag = "!!null"
	case json.Delim('{'), json.Delim('['):
		node.Kind = yaml.SequenceNode
		if token == json.Delim('{') {
			node.Kind = yaml.MappingNode
		}
		for decoder.More() {
			node.Content = append(node.Content, nextJSONNode(decoder, text))
		}
		_, _ = decoder.Token() // The closing bracket.
	default:
		node.Tag, node.Value = "!!str", fmt.Sprint(token)
	}
	return node
}

// eachKey visits a mapping in the order of its keys, and prefixes an error with the key.
func eachKey(mapping *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	var entries map[string]yaml.Node
	if err := mapping.Decode(&entries); err != nil {
		if mapping.ShortTag() != "!!map" {
			return fmt.Errorf("line %d: want keys with values", mapping.Line)
		}
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := entries[key]
		if err := visit(key, &value); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

// scalar returns the text of a single value. Its error replaces the parser's, which may quote a secret.
func scalar(node *yaml.Node) (text string, _ error) {
	if node.Decode(&text) != nil {
		return "", fmt.Errorf("line %d: want a single value", node.Line)
	}
	return text, nil
}

// scalars returns nothing for a null, and a single value as a list of one. It accepts a list only if list is set.
func scalars(node *yaml.Node, list bool) (texts []string, _ error) {
	text, err := scalar(node)
	switch {
	case node.ShortTag() == "!!null":
		return nil, nil
	case err == nil || !list:
		return []string{text}, err
	case node.Decode(&texts) != nil:
		return nil, fmt.Errorf("line %d: want a value or a list of values", node.Line)
	}
	return texts, nil
}
