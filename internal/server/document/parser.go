// Package document turns a request's text into a valid GraphQL document. It enforces the limits on a document's
// size and shape before validation, caches valid documents, and keeps the literals of mutations out of errors.
package document

import (
	"context"
	"crypto/sha256"
	"fmt"
	"iter"
	"strings"

	"github.com/99designs/gqlgen/graphql/errcode"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/fleetgraph/fleetgraph/internal/admission"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/gqlerr"
	"github.com/fleetgraph/fleetgraph/internal/server/bytecache"
)

const (
	// The cache's size is in bytes of text, and a parsed document takes up to a hundred times that.
	// It is at most maxCacheBytes, and at most the memory limit divided by cacheDivisor.
	maxCacheBytes, cacheDivisor = 1 << 20, 2000
	maxCachedDocumentBytes      = 32 << 10
	// maxNameBytes bounds a name, since an unknown one is compared with every known one to make a suggestion.
	maxNameBytes = 255
	// nodeBytes estimates the memory of a name or a value in a parsed document.
	nodeBytes = 400
)

// Parser parses and validates documents for one schema. It is safe for concurrent use.
// The documents that it returns are shared, and must not be changed.
type Parser struct {
	schema *ast.Schema
	limits admission.Limits
	cache  *bytecache.Cache[*ast.QueryDocument]
}

// NewParser returns a Parser whose cache suits a process with the given memory limit.
func NewParser(schema *ast.Schema, limits admission.Limits, memoryLimit int64) *Parser {
	return &Parser{schema: schema, limits: limits, cache: bytecache.New[*ast.QueryDocument](int(min(maxCacheBytes, memoryLimit/cacheDivisor)))}
}

// Load is [Parser.Parse] through the cache, and charges the document's memory to the request in ctx.
// A cached document is charged too, since its request or stream may outlive the cache entry.
func (p *Parser) Load(ctx context.Context, text string) (*ast.QueryDocument, gqlerror.List) {
	if ticket := admission.FromContext(ctx); ticket != nil {
		if err := ticket.Reserve(ctx, p.estimateMemory(text)); err != nil {
			return nil, gqlerr.From(err)
		}
	}
	if doc, ok := p.cache.Get(text); ok {
		return doc, nil
	}
	doc, errs := p.Parse(text)
	if errs == nil && len(text) <= maxCachedDocumentBytes {
		p.cache.Add(text, doc, len(text))
	}
	return doc, errs
}

// estimateMemory returns about what a document takes once it is parsed and validated.
func (p *Parser) estimateMemory(text string) int64 {
	nodes, inName := 0, false
	for i := range len(text) {
		c := text[i]
		letter := c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if letter && !inName || c == '{' || c == '[' || c == '"' {
			nodes++
		}
		inName = letter
	}
	return int64(len(text) + nodeBytes*min(nodes, p.limits.QueryTokens))
}

// Parse returns a valid document, or else errors that each have a code.
func (p *Parser) Parse(text string) (*ast.QueryDocument, gqlerror.List) {
	doc, err := p.parse(text)
	if err != nil && maybeMutation(text) {
		err = p.redactSyntaxError(text, err)
	}
	switch {
	case err != nil && strings.HasPrefix(err.Message, "exceeded "): // Too many tokens, or nested too deeply.
		return nil, gqlerror.List{gqlerr.WithCode(err, code.LimitExceeded)}
	case err != nil:
		return nil, gqlerror.List{gqlerr.WithCode(err, errcode.ParseFailed)}
	case len(doc.Operations) == 0:
		return nil, gqlerr.List(errcode.ValidationFailed, "no operation provided")
	case hasLongName(text):
		return nil, gqlerr.List(code.LimitExceeded, "a name in the document is longer than the limit of %d characters", maxNameBytes)
	}
	if errs := checkShape(doc, &p.limits); errs != nil {
		return nil, errs
	}
	violations := validate(p.schema, doc, func(violation) bool { return true })
	if violations == nil {
		return doc, nil
	}
	if maybeMutation(text) {
		violations = redactViolations(p.schema, doc, violations)
	}
	return nil, errorsOf(violations)
}

func (p *Parser) parse(text string) (*ast.QueryDocument, *gqlerror.Error) {
	doc, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: text}, p.limits.QueryTokens)
	return doc, gqlerror.WrapIfUnwrapped(err)
}

// tokens yields the tokens of a text. The last is [lexer.EOF] or [lexer.Invalid], unless the text has more than limit.
func tokens(text string, limit int) iter.Seq[lexer.Token] {
	return func(yield func(lexer.Token) bool) {
		source := lexer.New(&ast.Source{Input: text})
		for range limit + 1 {
			token, _ := source.ReadToken() // An error comes with an invalid token.
			if !yield(token) || token.Kind == lexer.EOF || token.Kind == lexer.Invalid {
				return
			}
		}
	}
}

func hasLongName(text string) bool {
	for token := range tokens(text, len(text)) {
		if token.Kind == lexer.Name && len(token.Value) > maxNameBytes {
			return true
		}
	}
	return false
}

// Fingerprint is equal for texts that differ only in spacing, commas and comments.
// It reads at most one token more than a valid document can have.
func (p *Parser) Fingerprint(text string) [sha256.Size]byte {
	var canonical []byte
	for token := range tokens(text, p.limits.QueryTokens) {
		if token.Kind != lexer.Comment {
			canonical = fmt.Appendf(canonical, "%d %d %s", token.Kind, len(token.Value), token.Value)
		}
	}
	return sha256.Sum256(canonical)
}
