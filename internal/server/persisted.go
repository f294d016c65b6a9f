package server

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
)

const (
	// persistedBytes bounds the default store, and persistedQueryBytes what is offered to any.
	persistedBytes      = 16 << 20
	persistedQueryBytes = 256 << 10
)

// QueryStore keeps automatic persisted queries by the SHA-256 of their text,
// in lower-case hex. It is a cache, and must bound itself: a miss or a failure
// only makes the client send the text. It must be safe for concurrent use.
type QueryStore interface {
	Get(ctx context.Context, hash string) (text string, ok bool)
	Put(ctx context.Context, hash, text string)
}

type memoryQueries struct{ texts *sizedCache[string] }

// newMemoryQueries returns the default QueryStore, which keeps the most recently used in memory.
func newMemoryQueries() QueryStore { return memoryQueries{newSizedCache[string](persistedBytes)} }

func (m memoryQueries) Get(_ context.Context, hash string) (string, bool) { return m.texts.get(hash) }
func (m memoryQueries) Put(_ context.Context, hash, text string)          { m.texts.add(hash, text, len(text)) }

func hashOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// persistedHash returns the hash that a request gives under Apollo's protocol, if any.
func persistedHash(params *graphql.RawParams) (string, gqlerror.List) {
	extension := params.Extensions["persistedQuery"]
	if extension == nil {
		return "", nil
	}
	fields, _ := extension.(map[string]any)
	hash, _ := fields["sha256Hash"].(string)
	switch {
	case hash == "":
		return "", errorList(codeBadRequest, `extensions.persistedQuery needs a "sha256Hash"`)
	case fields["version"] != json.Number("1"):
		return "", errorList(codeBadRequest, "Unsupported persisted query version")
	}
	return strings.ToLower(hash), nil
}

// notPersisted makes a client send the text. Some go by the message, and some by the code.
func notPersisted() gqlerror.List { return errorList(codeNotPersisted, "PersistedQueryNotFound") }

// document returns what a request asks to run, by hash or by text, and fills in its text.
func (s *Server) document(ctx context.Context, params *graphql.RawParams) (*ast.QueryDocument, gqlerror.List) {
	hash, errs := persistedHash(params)
	switch {
	case errs != nil:
		return nil, errs
	case s.allowed != nil:
		return s.allowed.find(hash, params)
	case hash == "":
		return s.loadDocument(ctx, params.Query)
	case params.Query == "":
		// A store may be shared, so what it returns is checked too.
		if params.Query, _ = s.persisted.Get(ctx, hash); hashOf(params.Query) != hash {
			return nil, notPersisted()
		}
		return s.loadDocument(ctx, params.Query)
	case hashOf(params.Query) != hash:
		return nil, errorList(codeBadRequest, "provided sha does not match query")
	}
	doc, errs := s.loadDocument(ctx, params.Query)
	// A mutation's text can hold credentials, or a Secret.
	mutates := func(op *ast.OperationDefinition) bool { return op.Operation == ast.Mutation }
	if errs == nil && len(params.Query) <= persistedQueryBytes && !slices.ContainsFunc(doc.Operations, mutates) {
		s.persisted.Put(ctx, hash, params.Query)
	}
	return doc, errs
}
