// Package writetoken gives read-your-writes across replicas. A mutation returns a [Token] that names
// its writes, and an operation that carries the token waits until they have reached this replica's cache.
package writetoken

import (
	"encoding/base64"
	"encoding/json"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	tokenFormat = 1
	// maxListed is how many writes a token lists individually. Beyond that it keeps only the
	// last for each kind and namespace, because a watch delivers those in order.
	maxListed = 16
)

// Token names the writes of a mutation. It grants nothing and is not signed,
// so whatever acts on one must use the caller's rights.
type Token struct {
	// Registry is a version of the registry, or 0.
	Registry uint64
	Writes   []view.Write
}

type encodedToken struct {
	Format   int         `json:"f"`
	Registry uint64      `json:"r,omitempty"`
	Writes   [][8]string `json:"w,omitempty"`
}

// Of returns the token for some writes.
func Of(writes []view.Write) Token {
	if len(writes) > maxListed {
		writes = lastWrites(writes)
	}
	return Token{Writes: writes}
}

func lastWrites(writes []view.Write) (kept []view.Write) {
	last := map[view.Ref]int{}
	for _, w := range writes {
		scope := w.Ref
		scope.Name = ""
		switch i, seen := last[scope]; {
		case seen && view.NotBefore(w.Version, kept[i].Version):
			kept[i] = w
		case !seen || !view.NotBefore(kept[i].Version, w.Version):
			last[scope], kept = len(kept), append(kept, w)
		}
	}
	return kept
}

// String returns the token's opaque form, which needs no escaping in a header or a URL.
func (t Token) String() string {
	e := encodedToken{Format: tokenFormat, Registry: t.Registry}
	for _, w := range t.Writes {
		e.Writes = append(e.Writes, [...]string{w.Cluster, w.Kind.Group, w.Kind.Kind, w.Namespace, w.Name, w.Version, w.Deleted, w.Before})
	}
	text, _ := json.Marshal(e) // Strings and numbers always encode.
	return base64.RawURLEncoding.EncodeToString(text)
}

// Parse reads what [Token.String] wrote, and nothing else.
func Parse(text string) (Token, error) {
	var e encodedToken
	decoded, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		err = json.Unmarshal(decoded, &e)
	}
	t := Token{Registry: e.Registry}
	for _, f := range e.Writes {
		ref := view.Ref{Cluster: f[0], Kind: cache.Kind{Group: f[1], Kind: f[2]}, Key: cache.Key{Namespace: f[3], Name: f[4]}}
		t.Writes = append(t.Writes, view.Write{Ref: ref, Version: f[5], Deleted: f[6], Before: f[7]})
	}
	incomplete := func(w view.Write) bool { return w.Cluster == "" || w.Kind.Kind == "" || w.Name == "" }
	if err != nil || t.String() != text || slices.ContainsFunc(t.Writes, incomplete) {
		// The text is not quoted: it may be a bearer token in the wrong place.
		return Token{}, view.BadInput("the write token is not a mutation's writeToken")
	}
	return t, nil
}
