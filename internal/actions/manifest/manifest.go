// Package manifest parses the YAML and JSON documents that a caller wants applied.
//
// It converts values with the libraries behind apimachinery's decoder, as kubectl does. It does not use that decoder,
// which gives no line in the stream, accepts repeated keys, expands aliases before they can be measured,
// rejects content after "---", and silently drops a document that follows "...".
package manifest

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
	"github.com/fleetgraph/fleetgraph/internal/textfile"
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
	separator = regexp.MustCompile(`(?m)^(?:---|\.\.\.)(?:[ \t\r]|$)`)
	// yamlErrorPrefix matches what precedes the cause in a YAML error.
	yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// yamlCauses are the beginnings of the YAML errors that are reported. The rest of an error may quote the input.
var yamlCauses = []string{
	"block sequence entries are not allowed in this context", "mapping keys are not allowed in this context",
	"mapping values are not allowed in this context", "control characters are not allowed", "could not find expected ':'",
	"did not find expected ',' or ']'", "did not find expected ',' or '}'", "did not find expected '-' indicator",
	"did not find expected <document start>", "did not find expected alphabetic or numeric character",
	"did not find expected comment or line break", "did not find expected key", "did not find expected node content",
	"found a tab character that violates indentation", "found a tab character where an indentation space is expected",
	"found character that cannot start any token", "found unexpected end of stream", "found unknown escape character",
	"exceeded max depth", "unknown anchor", "cannot decode", "invalid map key", "map merge requires map or sequence of maps as the value",
}

// Document is one object of a manifest.
type Document struct {
	// Number counts the documents that are not empty, from 1. The items of a List share its Number and Line.
	Number, Line int
	Object       *unstructured.Unstructured
}

// parser reads a manifest's documents in order.
type parser struct {
	documents []Document
	// number and line are those of the document being read.
	number, line int
	expanded     int
}

// Parse returns every object in a text of YAML or JSON documents, or the first
// error as a [code.UserError]. No error quotes a value, which might be a Secret's.
func Parse(text string) ([]Document, error) {
	p, line := &parser{number: 1}, 1
	for _, part := range separator.Split(textfile.StripMarks(text), -1) {
		if err := p.readPart(part, line); err != nil {
			return nil, err
		}
		line += strings.Count(part, "\n")
	}
	if len(p.documents) == 0 {
		return nil, code.NewUserError("manifest", code.BadUserInput, "the manifest holds no object")
	}
	return p.documents, nil
}

func (p *parser) errorAt(line int, format string, args ...any) code.UserError {
	return code.NewUserError("manifest", code.BadUserInput, "document %d, line %d: %s", p.number, line, fmt.Sprintf(format, args...))
}

func (p *parser) overLimit(format string, args ...any) error {
	err := p.errorAt(p.line, format, args...)
	err.Code = code.LimitExceeded
	return err
}

// readPart reads the text between two separators. JSON is parsed separately, because
// the YAML parser rejects some of its escapes, and values that follow each other.
func (p *parser) readPart(part string, line int) error {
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

// readYAML validates a document as a node tree, which has line numbers, and then
// converts it as kubectl does, for which `yes` is a boolean.
func (p *parser) readYAML(part string, line int) error {
	var root yamlv3.Node
	decoder := yamlv3.NewDecoder(strings.NewReader(part))
	p.line = line
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return p.syntaxError(err, line)
	}
	p.line = line + root.Content[0].Line - 1
	// The conversion would drop whatever follows the first value.
	if err := decoder.Decode(new(yamlv3.Node)); err == nil {
		return p.errorAt(p.line, "a line of --- must come between documents")
	} else if !errors.Is(err, io.EOF) {
		return p.syntaxError(err, line)
	}
	if err := p.validate(&root, line, 0); err != nil {
		return err
	}
	encoded, err := yaml.YAMLToJSON([]byte(part))
	if err != nil {
		return p.syntaxError(err, line)
	}
	return p.readJSON(encoded)
}

func (p *parser) syntaxError(err error, firstLine int) error {
	line, message := p.line, err.Error()
	if prefix := yamlErrorPrefix.FindStringSubmatch(message); prefix != nil {
		message = message[len(prefix[0]):]
		if within, err := strconv.Atoi(prefix[1]); err == nil {
			line = firstLine + within - 1
		}
	}
	for _, cause := range yamlCauses {
		if strings.HasPrefix(message, cause) {
			return p.errorAt(line, "%s", cause)
		}
	}
	return p.errorAt(line, "this is not valid YAML")
}

// validate rejects repeated keys, of which the conversion would keep the last, and aliases that expand too far.
func (p *parser) validate(node *yamlv3.Node, firstLine, depth int) error {
	p.expanded += nodeBytes + len(node.Value)
	switch {
	case p.expanded > maxExpandedBytes:
		return p.overLimit("with its aliases expanded, a manifest may be at most %d MiB", maxExpandedBytes>>20)
	case depth > maxNesting:
		return p.overLimit("a document may be nested at most %d deep", maxNesting)
	case node.Alias != nil:
		return p.validate(node.Alias, firstLine, depth+1)
	}
	keys := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 0 && child.Value != "<<" {
			switch line := firstLine + child.Line - 1; {
			case child.Kind == yamlv3.MappingNode || child.Kind == yamlv3.SequenceNode:
				return p.errorAt(line, "a key must be text; is this a template that was not rendered?")
			case keys[child.Value]:
				return p.errorAt(line, "the key %.100q is repeated", child.Value)
			}
			keys[child.Value] = true
		}
		if err := p.validate(child, firstLine, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) readJSON(encoded []byte) error {
	var value any
	repeats, err := strictjson.UnmarshalStrict(encoded, &value, strictjson.DisallowDuplicateFields)
	switch _, offset := strictjson.SyntaxErrorOffset(err); {
	case err != nil:
		return p.errorAt(p.line+strings.Count(string(encoded[:offset]), "\n"), "this is not valid JSON")
	case len(repeats) > 0:
		return p.errorAt(p.line, "%.300s", repeats[0])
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
func (p *parser) add(value any, where string) error {
	content, ok := value.(map[string]any)
	if !ok {
		return p.errorAt(p.line, "%sexpected an object with an apiVersion, a kind and metadata", where)
	}
	o := &unstructured.Unstructured{Object: content}
	if items, ok := content["items"]; ok && strings.HasSuffix(o.GetKind(), "List") {
		return p.addItems(o, items, where)
	}
	gv, err := schema.ParseGroupVersion(o.GetAPIVersion())
	namespace, _, _ := unstructured.NestedFieldNoCopy(content, "metadata", "namespace")
	switch _, isText := namespace.(string); {
	case err != nil || gv.Version == "":
		return p.errorAt(p.line, "%sapiVersion must be given, such as v1 or apps/v1", where)
	case o.GetKind() == "":
		return p.errorAt(p.line, "%skind must be given, as text", where)
	case o.GetName() == "":
		return p.errorAt(p.line, "%smetadata.name must be given, as text; an apply cannot use generateName", where)
	case namespace != nil && !isText:
		// It would otherwise count as absent, and the object would land in the default namespace.
		return p.errorAt(p.line, "%smetadata.namespace must be text: put it in quotes", where)
	case len(p.documents) == maxObjects:
		return p.overLimit("a manifest may hold at most %d objects", maxObjects)
	}
	p.documents = append(p.documents, Document{p.number, p.line, o})
	return nil
}

func (p *parser) addItems(list *unstructured.Unstructured, value any, where string) error {
	items, ok := value.([]any)
	if !ok && value != nil {
		return p.errorAt(p.line, "%sitems must be a list", where)
	}
	for i, item := range items {
		// The items of a typed list, as an API server sends it, do not state their kind.
		if content, ok := item.(map[string]any); ok && content["kind"] == nil && content["apiVersion"] == nil {
			content["apiVersion"], content["kind"] = list.GetAPIVersion(), strings.TrimSuffix(list.GetKind(), "List")
		}
		if err := p.add(item, fmt.Sprintf("%.100sitems[%d]: ", where, i)); err != nil {
			return err
		}
	}
	return nil
}
