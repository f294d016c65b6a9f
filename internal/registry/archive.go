package registry

import (
	"context"
	"errors"
	"fmt"

	"github.com/fleetgraph/fleetgraph/internal/terminal"
)

// ErrNotEmpty says that an import would replace what is stored.
var ErrNotEmpty = errors.New("it is not empty")

// Archive is what users stored, with its credentials still sealed. Encoded, it
// is a state file that may also hold persisted queries.
type Archive struct {
	State *State
	// Queries holds the texts of persisted queries by their hashes.
	Queries map[string]string

	version uint64
}

// ImportTarget is a storage that can be imported into.
type ImportTarget interface {
	Storage
	// Discard deletes a document that is too damaged to be swapped.
	Discard(ctx context.Context) error
}

// Export returns what a storage holds. It needs no key.
func Export(ctx context.Context, from Storage) (*Archive, error) {
	document, version, err := from.Load(ctx)
	if err != nil {
		return nil, err
	}
	state, err := parse(document)
	return &Archive{State: state, version: version}, err
}

// Encode returns the archive as a file's content.
func (a *Archive) Encode() ([]byte, error) {
	document, err := a.State.encode()
	if err != nil {
		return nil, err
	}
	// An export may go to a terminal. The checksum is of the document as it is written.
	content, err := (&envelope{Version: a.version, Document: []byte(terminal.Lines(string(document))), Queries: a.Queries}).encode()
	return []byte(terminal.Lines(string(content))), err
}

// DecodeArchive reads an export or a state file.
func DecodeArchive(content []byte) (*Archive, error) {
	e, err := decodeEnvelope(content)
	if err != nil {
		return nil, err
	}
	state, err := parse(e.Document)
	return &Archive{State: state, Queries: e.Queries, version: e.Version}, err
}

// CheckKey fails unless the key, which may be nil, opens all of the archive's credentials.
func (a *Archive) CheckKey(key *Key) error { return a.State.open(key) }

// Import makes the archive's clusters and groups those of a target. Only with
// force does it replace any, or a damaged document.
func (a *Archive) Import(ctx context.Context, to ImportTarget, force bool) error {
	document, err := a.State.encode()
	if err != nil {
		return err
	}
	if shared, ok := to.(Shared); ok {
		if err := shared.CheckDurable(ctx); err != nil {
			return err
		}
	}
	old, err := Export(ctx, to)
	if errors.Is(err, errDamaged) && force {
		old, err = &Archive{State: &State{}}, to.Discard(ctx)
	}
	if err != nil {
		return err
	}
	if clusters, groups := len(old.State.Clusters), len(old.State.Groups); clusters+groups > 0 && !force {
		return fmt.Errorf("%w (clusters: %d, resource groups: %d)", ErrNotEmpty, clusters, groups)
	}
	_, err = to.Swap(ctx, old.version, document)
	return err
}
