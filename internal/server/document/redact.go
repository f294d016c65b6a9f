package document

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/validator/core"

	"github.com/fleetgraph/fleetgraph/internal/coerce"
)

// A mutation's literals may be credentials, and gqlparser quotes literals in its messages. So no message that
// gqlparser made from such a document is used. Either the message is built here, from the schema, or it comes
// from running gqlparser again on a copy that has no literals. An error's location still points at the value.

const withheld = " (value withheld)"

// maybeMutation goes by the text, because a document that does not parse has no operations to look at.
func maybeMutation(text string) bool { return strings.Contains(text, "mutation") }

var (
	keywords = []string{"query", "mutation", "subscription", "fragment", "on", "true", "false", "null"}
	// placeholders stand in for the tokens that have text. A misplaced name may be a password without its quotes.
	placeholders = map[lexer.Type]string{
		lexer.Name: "x", lexer.Int: "0", lexer.Float: "0.0", lexer.String: `"x"`, lexer.BlockString: `"""x"""`, lexer.Comment: "#\n", lexer.EOF: "",
	}
	quotedPlaceholders = strings.NewReplacer(` "x"`, withheld, ` "0"`, withheld, ` "0.0"`, withheld)
)

// redactSyntaxError returns an error at the location of original, with the message for the text's placeholder tokens.
func (p *Parser) redactSyntaxError(text string, original *gqlerror.Error) *gqlerror.Error {
	err := &gqlerror.Error{
		Message:   "Invalid token: an unterminated string, a bad escape sequence or number, or a stray character" + withheld,
		Locations: original.Locations,
	}
	var masked strings.Builder
	for token := range tokens(text, p.limits.QueryTokens) {
		placeholder, hasText := placeholders[token.Kind]
		switch {
		case token.Kind == lexer.Invalid:
			if slices.Contains(original.Locations, gqlerror.Location{Line: token.Pos.Line, Column: token.Pos.Column}) {
				return err
			}
		case token.Kind == lexer.Name && slices.Contains(keywords, token.Value):
			masked.WriteString(token.Value + " ")
		case hasText:
			masked.WriteString(placeholder + " ")
		default:
			masked.WriteString(token.Kind.String() + " ")
		}
	}
	if _, again := p.parse(masked.String()); again != nil {
		err.Message = quotedPlaceholders.Replace(again.Message)
	}
	return err
}

// redactViolations returns the violations of doc with messages that hold no literal. It overwrites doc's literals.
func redactViolations(schema *ast.Schema, doc *ast.QueryDocument, found []violation) []violation {
	paths := valuePaths(schema, doc)
	maskLiterals(paths)
	redacted := validate(schema, doc, func(v violation) bool { return !v.isWrongType() })
	for _, v := range found {
		// Both type rules may report one value.
		if v.isWrongType() && !slices.ContainsFunc(redacted, func(other violation) bool { return other.value == v.value }) {
			v.err = &gqlerror.Error{Message: wrongTypeMessage(paths[v.value], v.value), Locations: v.err.Locations}
			redacted = append(redacted, v)
		}
	}
	if len(redacted) == 0 {
		v := found[0]
		v.err = &gqlerror.Error{Message: "The document breaks the validation rule " + v.rule + withheld, Locations: v.err.Locations}
		return []violation{v}
	}
	return redacted[:min(len(redacted), maxViolations)]
}

// isWrongType reports whether the violation is about a literal, and not about the field names of an input object.
func (v violation) isWrongType() bool {
	return v.value != nil && (v.value.Kind != ast.ObjectValue || v.value.Definition.Kind != ast.InputObject)
}

func wrongTypeMessage(path string, value *ast.Value) string {
	if value.Kind == ast.NullValue {
		return fmt.Sprintf("%s: %s cannot be null", path, value.ExpectedType)
	}
	return fmt.Sprintf("%s: %s must be %s%s", path, value.Definition.Name, coerce.Expected(value.Definition), withheld)
}

// valuePaths returns every value in doc with its path, such as "argument input.names[0]".
// A path goes only as deep as the schema's types do, so it has no key of a JSON value or a map.
func valuePaths(schema *ast.Schema, doc *ast.QueryDocument) map[*ast.Value]string {
	paths := map[*ast.Value]string{}
	var add func(path string, value *ast.Value)
	add = func(path string, value *ast.Value) {
		paths[value] = path
		for i, child := range value.Children {
			switch {
			case child.Value.Definition == nil:
				add(path, child.Value)
			case value.Kind == ast.ListValue:
				add(fmt.Sprintf("%s[%d]", path, i), child.Value)
			default:
				add(path+"."+child.Name, child.Value)
			}
		}
	}
	addArguments := func(arguments ast.ArgumentList) {
		for _, argument := range arguments {
			add("argument "+argument.Name, argument.Value)
		}
	}
	var events core.Events
	events.OnField(func(_ *core.Walker, field *ast.Field) { addArguments(field.Arguments) })
	events.OnDirective(func(_ *core.Walker, directive *ast.Directive) { addArguments(directive.Arguments) })
	events.OnOperation(func(_ *core.Walker, op *ast.OperationDefinition) {
		for _, variable := range op.VariableDefinitions {
			if variable.DefaultValue != nil {
				add("default of $"+variable.Variable, variable.DefaultValue)
			}
		}
	})
	core.Walk(schema, doc, &events)
	return paths
}

// maskLiterals replaces the text of strings, numbers and enum values by serial numbers.
// Equal texts get the same number, so fields whose arguments conflict still do.
func maskLiterals(values map[*ast.Value]string) {
	serials := map[string]string{}
	for value := range values {
		switch value.Kind {
		case ast.Variable, ast.BooleanValue, ast.NullValue, ast.ListValue, ast.ObjectValue:
		default:
			if serials[value.Raw] == "" {
				serials[value.Raw] = strconv.Itoa(len(serials))
			}
			value.Raw = serials[value.Raw]
		}
	}
}
