package server

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/lexer"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

const manifestFormat = "apollo-persisted-query-manifest"

// allowList holds the only documents that may run. It does not change once it is read.
type allowList struct {
	documents *documents
	byHash    map[string]*listed
	byTokens  map[[sha256.Size]byte]*listed
}

type listed struct {
	text string
	doc  *ast.QueryDocument
}

// readAllowList reads a file, or those under a directory, and validates every document.
func readAllowList(path string, documents *documents) (*allowList, error) {
	a := &allowList{documents: documents, byHash: map[string]*listed{}, byTokens: map[[sha256.Size]byte]*listed{}}
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		err = a.readDirectory(path)
	default:
		err = a.readFile(path)
	}
	if err == nil && len(a.byTokens) == 0 {
		err = fmt.Errorf("%s holds no operations; want .graphql files or Apollo's manifest", path)
	}
	return a, err
}

func (a *allowList) readDirectory(dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
		case err != nil:
			return err
		case hidden && entry.IsDir(): // A mounted ConfigMap has each file in one of these too.
			return fs.SkipDir
		case hidden || entry.IsDir() || !slices.Contains([]string{".graphql", ".gql", ".json"}, strings.ToLower(filepath.Ext(name))):
			return nil
		}
		return a.readFile(filepath.Join(dir, name))
	})
}

func (a *allowList) readFile(path string) error {
	saved, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text := strings.TrimPrefix(string(saved), byteOrderMark)
	if strings.EqualFold(filepath.Ext(path), ".json") {
		err = a.addManifest(text)
	} else {
		clean := strings.ReplaceAll(text, "\r\n", "\n")
		err = a.add(clean, hashOf(string(saved)), hashOf(text), hashOf(strings.TrimSpace(clean)))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (a *allowList) addManifest(text string) error {
	var manifest struct {
		Format     string
		Version    int
		Operations []struct{ ID, Name, Body string }
	}
	if err := json.Unmarshal([]byte(text), &manifest); err != nil {
		return err
	}
	if manifest.Format != manifestFormat || manifest.Version != 1 {
		return fmt.Errorf(`want "format": %q and "version": 1`, manifestFormat)
	}
	for i, op := range manifest.Operations {
		if err := a.add(op.Body, strings.ToLower(op.ID)); err != nil {
			return fmt.Errorf("operation %d, %q: %w", i+1, op.Name, err)
		}
	}
	return nil
}

// add lists a document under its text's hash and any others.
func (a *allowList) add(text string, hashes ...string) error {
	doc, errs := a.documents.check(text)
	if errs != nil {
		if at := errs[0].Locations; len(at) > 0 {
			return fmt.Errorf("line %d: %s", at[0].Line, errs[0].Message)
		}
		return errors.New(errs[0].Message)
	}
	key := a.tokensOf(text)
	if a.byTokens[key] == nil {
		a.byTokens[key] = &listed{text, doc}
	}
	for _, hash := range append(hashes, hashOf(text)) {
		if other := a.byHash[hash]; other != nil && other != a.byTokens[key] {
			return fmt.Errorf("another document has the ID %q", hash)
		} else if hash != "" {
			a.byHash[hash] = a.byTokens[key]
		}
	}
	return nil
}

// tokensOf is equal for texts that differ only in spacing, commas and comments.
// It reads at most one token more than a listed document can have.
func (a *allowList) tokensOf(text string) [sha256.Size]byte {
	var canonical []byte
	tokens := lexer.New(&ast.Source{Input: text})
	for range a.documents.limits.QueryTokens + 1 {
		token, _ := tokens.ReadToken() // An error comes with an invalid token.
		if token.Kind != lexer.Comment {
			canonical = fmt.Appendf(canonical, "%d %d %s", token.Kind, len(token.Value), token.Value)
		}
		if token.Kind == lexer.Invalid || token.Kind == lexer.EOF {
			break
		}
	}
	return sha256.Sum256(canonical)
}

// find returns the listed document that a request means. What runs is always the list's own text.
func (a *allowList) find(hash string, params *graphql.RawParams) (*ast.QueryDocument, gqlerror.List) {
	entry := a.byHash[hash]
	if params.Query != "" {
		entry = a.byTokens[a.tokensOf(params.Query)]
	}
	switch {
	case entry != nil:
		params.Query = entry.text
		return entry.doc, nil
	case params.Query == "" && hash != "":
		return nil, notPersisted()
	default:
		return nil, errorList(code.Forbidden, "this gateway runs only the documents on its allow-list, and this is not one of them")
	}
}
