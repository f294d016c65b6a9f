package actions

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

const (
	maxObjects = 1000
	// maxExpandedBytes and maxNesting bound a manifest with its YAML aliases written out.
	maxExpandedBytes = 32 << 20
	maxNesting       = 200
	// nodeBytes is what each YAML node counts for, besides its text.
	nodeBytes = 16
)

var (
	// Files that were joined each bring their own byte order mark.
	byteOrderMark = regexp.MustCompile(`(?m)^\x{FEFF}`)
	separator     = regexp.MustCompile(`(?m)^(?:---|\.\.\.)(?:[ \t\r]|$)`)
	// yamlFault splits a YAML error into its line and its cause, short of any input that it quotes.
	yamlFault = regexp.MustCompile("^(?:line (\\d+): )?(unknown anchor|anchor|(?:':'|[^`:\\n])*)")
)

// document is one object of a manifest.
type document struct {
	// number counts the documents that are not empty, from 1. The items of a List share theirs.
	number, line int
	object       *unstructured.Unstructured
}

// manifestParser reads a manifest's documents in turn.
type manifestParser struct {
	documents []document
	// number and line are those of the document being read.
	number, line int
	expanded     int
}

// parseManifest returns every object in a text of YAML or JSON documents, or
// the first fault. No error quotes a value, which might be a Secret's.
func parseManifest(text string) ([]document, error) {
	p, line := &manifestParser{number: 1}, 1
	for _, part := range separator.Split(byteOrderMark.ReplaceAllString(text, ""), -1) {
		if err := p.readPart(part, line); err != nil {
			return nil, err
		}
		line += strings.Count(part, "\n")
	}
	if len(p.documents) == 0 {
		return nil, invalid("manifest", "the manifest holds no object")
	}
	return p.documents, nil
}

func (p *manifestParser) fault(line int, format string, args ...any) Problem {
	return invalid("manifest", "document %d, line %d: %s", p.number, line, fmt.Sprintf(format, args...))
}

func (p *manifestParser) overLimit(format string, args ...any) error {
	problem := p.fault(p.line, format, args...)
	problem.Code = code.LimitExceeded
	return problem
}

// readPart reads the text between two separators. JSON has a reader of its
// own, since YAML's refuses some of its escapes, and values that follow each other.
func (p *manifestParser) readPart(part string, line int) error {
	values, rest := splitJSON(part)
	if strings.TrimSpace(rest) != "" {
		err := p.readYAML(part, line)
		if err == nil || len(values) == 0 {
			return err
		}
	}
	for _, value := range append(values, rest) {
		content := strings.TrimSpace(value)
		if content == "" {
			break
		}
		blank, _, _ := strings.Cut(value, content)
		p.line = line + strings.Count(blank, "\n")
		if err := p.readJSON([]byte(content)); err != nil {
			return err
		}
		line += strings.Count(value, "\n")
	}
	return nil
}

// splitJSON returns the JSON objects that a text starts with, each with the space before it, and what is left.
func splitJSON(text string) (values []string, rest string) {
	decoder, start := json.NewDecoder(strings.NewReader(text)), 0
	for {
		var value json.RawMessage
		if decoder.Decode(&value) != nil || value[0] != '{' {
			return values, text[start:]
		}
		end := int(decoder.InputOffset())
		values, start = append(values, text[start:end]), end
	}
}

// readYAML checks a document as a tree, which knows its lines, and then
// converts it as kubectl does, to which `yes` is a boolean.
func (p *manifestParser) readYAML(part string, line int) error {
	var root yamlv3.Node
	decoder := yamlv3.NewDecoder(strings.NewReader(part))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil
	} else if p.line = line; err != nil {
		return p.syntaxFault(err, line)
	}
	p.line = line + root.Content[0].Line - 1
	// The conversion would drop whatever follows the first value.
	if err := decoder.Decode(new(yamlv3.Node)); err == nil {
		return p.fault(p.line, "a line of --- must come between documents")
	} else if !errors.Is(err, io.EOF) {
		return p.syntaxFault(err, line)
	}
	if err := p.inspect(&root, line, 0); err != nil {
		return err
	}
	encoded, err := yaml.YAMLToJSON([]byte(part))
	if err != nil {
		return p.syntaxFault(err, line)
	}
	return p.readJSON(encoded)
}

func (p *manifestParser) syntaxFault(err error, firstLine int) error {
	parts := yamlFault.FindStringSubmatch(strings.TrimPrefix(err.Error(), "yaml: "))
	line := p.line
	if within, err := strconv.Atoi(parts[1]); err == nil {
		line = firstLine + within - 1
	}
	return p.fault(line, "%s", strings.TrimSpace(parts[2]))
}

// inspect refuses repeated keys, of which the conversion would keep the last, and aliases that blow up.
func (p *manifestParser) inspect(node *yamlv3.Node, firstLine, depth int) error {
	switch p.expanded += nodeBytes + len(node.Value); {
	case p.expanded > maxExpandedBytes:
		return p.overLimit("with its aliases written out, a manifest may be at most %d MiB", maxExpandedBytes>>20)
	case depth > maxNesting:
		return p.overLimit("a document may be nested at most %d deep", maxNesting)
	case node.Alias != nil:
		return p.inspect(node.Alias, firstLine, depth+1)
	}
	keys := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 0 && child.Value != "<<" {
			switch line := firstLine + child.Line - 1; {
			case child.Kind == yamlv3.MappingNode || child.Kind == yamlv3.SequenceNode:
				return p.fault(line, "a key must be text; is this a template that was not rendered?")
			case keys[child.Value]:
				return p.fault(line, "the key %.100q is repeated", child.Value)
			}
			keys[child.Value] = true
		}
		if err := p.inspect(child, firstLine, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (p *manifestParser) readJSON(encoded []byte) error {
	var value any
	repeats, err := strictjson.UnmarshalStrict(encoded, &value, strictjson.DisallowDuplicateFields)
	switch _, offset := strictjson.SyntaxErrorOffset(err); {
	case err != nil:
		return p.fault(p.line+strings.Count(string(encoded[:offset]), "\n"), "this is not valid JSON")
	case len(repeats) > 0:
		return p.fault(p.line, "%.300s", repeats[0])
	case value == nil:
		return nil
	}
	if err := p.add(value, ""); err != nil {
		return err
	}
	p.number++
	return nil
}

// add takes an object, or the items of a list. Where is its path in the document.
func (p *manifestParser) add(value any, where string) error {
	content, ok := value.(fields)
	if !ok {
		return p.fault(p.line, "%sexpected an object with an apiVersion, a kind and metadata", where)
	}
	o := &unstructured.Unstructured{Object: content}
	if items, ok := content["items"]; ok && strings.HasSuffix(o.GetKind(), "List") {
		return p.addItems(o, items, where)
	}
	gv, err := schema.ParseGroupVersion(o.GetAPIVersion())
	namespace, _, _ := unstructured.NestedFieldNoCopy(content, "metadata", "namespace")
	switch _, isText := namespace.(string); {
	case err != nil || gv.Version == "":
		return p.fault(p.line, "%sapiVersion must be given, such as v1 or apps/v1", where)
	case o.GetKind() == "":
		return p.fault(p.line, "%skind must be given, as text", where)
	case o.GetName() == "":
		return p.fault(p.line, "%smetadata.name must be given, as text; an apply cannot use generateName", where)
	case namespace != nil && !isText:
		// It would otherwise count as absent, and the object would land in the default namespace.
		return p.fault(p.line, "%smetadata.namespace must be text: put it in quotes", where)
	case len(p.documents) == maxObjects:
		return p.overLimit("a manifest may hold at most %d objects", maxObjects)
	}
	p.documents = append(p.documents, document{p.number, p.line, o})
	return nil
}

func (p *manifestParser) addItems(list *unstructured.Unstructured, value any, where string) error {
	items, ok := value.([]any)
	if !ok && value != nil {
		return p.fault(p.line, "%sitems must be a list", where)
	}
	for i, item := range items {
		// The items of a typed list, as an API server sends it, do not state their kind.
		if content, ok := item.(fields); ok && content["kind"] == nil && content["apiVersion"] == nil {
			content["apiVersion"], content["kind"] = list.GetAPIVersion(), strings.TrimSuffix(list.GetKind(), "List")
		}
		if err := p.add(item, fmt.Sprintf("%.100sitems[%d]: ", where, i)); err != nil {
			return err
		}
	}
	return nil
}
