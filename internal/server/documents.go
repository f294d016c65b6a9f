package server

import (
	"context"
	"slices"

	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/vektah/gqlparser/v2/ast"
)

// Together these bound the memory of the document cache.
const (
	cachedDocuments     = 512
	cachedDocumentBytes = 32 << 10
)

// documentCache keeps parsed and validated documents by their text.
type documentCache struct {
	*lru.LRU[*ast.QueryDocument]
}

func newDocumentCache() documentCache {
	return documentCache{lru.New[*ast.QueryDocument](cachedDocuments)}
}

// Add is called once a document is valid and before anything else sees it,
// which makes it the one moment at which the document may be edited.
func (c documentCache) Add(ctx context.Context, text string, doc *ast.QueryDocument) {
	for _, op := range doc.Operations {
		dropDefer(op.SelectionSet)
	}
	for _, fragment := range doc.Fragments {
		dropDefer(fragment.SelectionSet)
	}
	if len(text) <= cachedDocumentBytes {
		c.LRU.Add(ctx, text, doc)
	}
}

// dropDefer makes deferred fragments part of the first answer, as a server may.
// gqlgen always offers @defer, and would hold them back for a second response
// that a plain request never gets.
func dropDefer(set ast.SelectionSet) {
	isDefer := func(d *ast.Directive) bool { return d.Name == "defer" }
	for _, selection := range set {
		switch selection := selection.(type) {
		case *ast.Field:
			dropDefer(selection.SelectionSet)
		case *ast.InlineFragment:
			selection.Directives = slices.DeleteFunc(selection.Directives, isDefer)
			dropDefer(selection.SelectionSet)
		case *ast.FragmentSpread:
			selection.Directives = slices.DeleteFunc(selection.Directives, isDefer)
		}
	}
}
