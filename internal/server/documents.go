package server

import (
	"context"

	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"
)

// Together these bound the memory of the document cache.
const (
	cachedDocuments     = 512
	cachedDocumentBytes = 32 << 10
)

// maxRepeats bounds how often one name appears in a document. Validation
// compares every pair of fields that share a name, and cannot be cancelled: a
// document that spent all its tokens on one would hold a core for half a minute.
const maxRepeats = 1000

// checkRepeats leaves syntax errors, and whatever is over maxTokens, to the parser.
func checkRepeats(text string, maxTokens int) gqlerror.List {
	if len(text) <= 2*maxRepeats {
		return nil
	}
	counts := map[string]int{}
	tokens := lexer.New(&ast.Source{Input: text})
	for range maxTokens {
		token, _ := tokens.ReadToken() // An error comes with an invalid token.
		if token.Kind == lexer.Invalid || token.Kind == lexer.EOF {
			break
		}
		if token.Kind != lexer.Name {
			continue
		}
		if counts[token.Value]++; counts[token.Value] > maxRepeats {
			return errorList(codeLimitExceeded, "the name %q appears more than the limit of %d times; use a fragment or a variable", token.Value, maxRepeats)
		}
	}
	return nil
}

// documentCache keeps parsed and validated documents by their text.
type documentCache struct {
	*lru.LRU[*ast.QueryDocument]
}

func newDocumentCache() documentCache {
	return documentCache{lru.New[*ast.QueryDocument](cachedDocuments)}
}

// Add keeps a document, unless it is large.
func (c documentCache) Add(ctx context.Context, text string, doc *ast.QueryDocument) {
	if len(text) <= cachedDocumentBytes {
		c.LRU.Add(ctx, text, doc)
	}
}
