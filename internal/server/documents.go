package server

import (
	"context"
	"strings"

	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/core"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/coerce"
)

const (
	// The cache's size is in bytes of text. A parsed document is up to a hundred times that.
	cachedBytes         = 1 << 20
	cachedDocumentBytes = 32 << 10
	// maxNameBytes bounds a name, since a wrong one is compared with every right one for a suggestion.
	maxNameBytes = 255
	// maxFaults is how many of a document's faults are reported.
	maxFaults = 20
)

// documents turns text into valid documents, and keeps the latest.
type documents struct {
	schema *ast.Schema
	limits *Limits
	cache  *sizedCache[*ast.QueryDocument]
}

func (d *documents) load(text string) (*ast.QueryDocument, gqlerror.List) {
	if doc, ok := d.cache.get(text); ok {
		return doc, nil
	}
	doc, errs := d.check(text)
	if errs == nil && len(text) <= cachedDocumentBytes {
		d.cache.add(text, doc, len(text))
	}
	return doc, errs
}

// check parses and validates a document, which nothing may edit afterwards.
func (d *documents) check(text string) (*ast.QueryDocument, gqlerror.List) {
	source := &ast.Source{Input: text}
	doc, err := parser.ParseQueryWithTokenLimit(source, d.limits.QueryTokens)
	if err != nil {
		fault := gqlerror.WrapIfUnwrapped(err)
		if strings.HasPrefix(fault.Message, "exceeded ") { // Too many tokens, or nested too deeply.
			return nil, gqlerror.List{withCode(fault, code.LimitExceeded)}
		}
		return nil, gqlerror.List{withCode(fault, errcode.ParseFailed)}
	}
	if len(doc.Operations) == 0 {
		return nil, errorList(errcode.ValidationFailed, "no operation provided")
	}
	if hasLongName(source) {
		return nil, errorList(code.LimitExceeded, "a name in the document is longer than the limit of %d characters", maxNameBytes)
	}
	if errs := checkShape(doc, d.limits); errs != nil {
		return nil, errs
	}
	if errs := validate(d.schema, doc); errs != nil {
		return nil, errs
	}
	return doc, nil
}

func hasLongName(source *ast.Source) bool {
	for tokens := lexer.New(source); ; {
		token, err := tokens.ReadToken()
		if err != nil || token.Kind == lexer.EOF {
			return false
		}
		if token.Kind == lexer.Name && len(token.Value) > maxNameBytes {
			return true
		}
	}
}

// enoughFaults is panicked with, which is the only way out of the validator.
type enoughFaults struct{}

// validate applies the standard rules and that for literals, and stops at maxFaults.
func validate(schema *ast.Schema, doc *ast.QueryDocument) (errs gqlerror.List) {
	defer func() {
		if value := recover(); value != nil && value != (enoughFaults{}) {
			panic(value)
		}
	}()
	bounded := rules.NewRules()
	all := rules.NewDefaultRules()
	all.AddRule(coerce.Literals.Name, coerce.Literals.RuleFunc)
	for name, rule := range all.GetInner() {
		reason := errcode.ValidationFailed
		if name == rules.MaxIntrospectionDepth.Name {
			reason = code.LimitExceeded
		}
		bounded.AddRule(name, func(events *core.Events, _ core.AddErrFunc) {
			rule(events, func(options ...core.ErrorOption) {
				fault := &gqlerror.Error{}
				for _, option := range options {
					option(fault)
				}
				if errs = append(errs, withCode(fault, reason)); len(errs) == maxFaults {
					panic(enoughFaults{})
				}
			})
		})
	}
	var values []*ast.Value
	bounded.AddRule("CollectVariables", func(events *core.Events, _ core.AddErrFunc) {
		events.OnValue(func(_ *core.Walker, value *ast.Value) {
			if value.Kind == ast.Variable {
				values = append(values, value)
			}
		})
	})
	_ = validator.ValidateWithRules(schema, doc, bounded) // The rules report to errs.
	// The validator links a variable in a fragment to the last operation that spreads it,
	// and gqlparser would take that one's default in every other.
	for _, value := range values {
		value.VariableDefinition = nil
	}
	return errs
}

func invalid(at *ast.Position, format string, args ...any) gqlerror.List {
	return gqlerror.List{withCode(gqlerror.ErrorPosf(at, format, args...), errcode.ValidationFailed)}
}

type documentKey struct{}

// checkedDocument stands in for gqlgen's cache, to hand it the document that the request's context carries.
type checkedDocument struct{}

func (checkedDocument) Add(context.Context, string, *ast.QueryDocument) {}

func (checkedDocument) Get(ctx context.Context, _ string) (*ast.QueryDocument, bool) {
	return ctx.Value(documentKey{}).(*ast.QueryDocument), true
}
