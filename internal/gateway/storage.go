package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/fleetgraph/fleetgraph/internal/config"
	"github.com/fleetgraph/fleetgraph/internal/registry"
	"github.com/fleetgraph/fleetgraph/internal/server/persisted"
)

// Storage is the state file or the Redis in which a gateway keeps what its users have stored.
type Storage struct {
	io.Closer
	// Name describes the storage in messages.
	Name string

	registry registry.ImportTarget
	// key is nil if none was given.
	key *registry.Key
	// Exactly one of file and queries is set.
	file    *registry.File
	queries *persisted.Redis
}

// OpenStorage opens the storage that a gateway with these settings would use. The caller must close it.
func OpenStorage(cfg *config.Config) (*Storage, error) {
	if cfg.StateFile != "" && !cfg.Redis.URL.IsZero() {
		return nil, errBothStores
	}
	key, err := readStateKey(cfg)
	if err != nil {
		return nil, err
	}
	client, err := connectRedis(cfg)
	switch path := statePath(cfg); {
	case err != nil:
		return nil, err
	case client != nil:
		stored := registry.NewRedis(client, slog.Default())
		return &Storage{Closer: client, Name: stored.String(), registry: stored, key: key, queries: persisted.NewRedis(client)}, nil
	case path == "":
		return nil, errors.New("give --state-file or --redis-url")
	default:
		file := registry.NewFile(path)
		return &Storage{Closer: file, Name: "state file " + path, registry: file, key: key, file: file}, nil
	}
}

// KeepsQueries reports whether the storage can hold persisted queries. A state file cannot.
func (s *Storage) KeepsQueries() bool { return s.queries != nil }

// Export returns everything that is stored. It fails with [os.ErrNotExist] if nothing ever was.
func (s *Storage) Export(ctx context.Context) (*registry.Archive, error) {
	if s.file != nil && !s.file.Exists() {
		return nil, os.ErrNotExist
	}
	archive, err := registry.Export(ctx, s.registry)
	if err == nil && s.key != nil {
		err = archive.CheckKey(s.key)
	}
	if err != nil || s.queries == nil {
		return archive, err
	}
	archive.Queries, err = s.queries.Export(ctx)
	if err != nil || len(archive.Queries) > 0 {
		return archive, err
	}
	// An empty export must not replace the backup of a Redis that has lost everything.
	_, version, err := s.registry.Load(ctx)
	if err == nil && version == 0 {
		err = os.ErrNotExist
	}
	return archive, err
}

// Decode parses an export or a state file, and checks that the storage's key decrypts its credentials.
func (s *Storage) Decode(content []byte) (*registry.Archive, error) {
	archive, err := registry.DecodeArchive(content)
	if err != nil {
		return nil, err
	}
	return archive, errors.Join(archive.CheckKey(s.key), persisted.Check(archive.Queries))
}

// Import stores an archive. Without force, it refuses to replace a registry that is not empty.
func (s *Storage) Import(ctx context.Context, archive *registry.Archive, force bool) error {
	err := archive.Import(ctx, s.registry, force)
	if errors.Is(err, registry.ErrNotEmpty) {
		return fmt.Errorf("%w; --force replaces what it holds", err)
	}
	if err != nil || s.queries == nil {
		return err
	}
	if err := s.queries.Import(ctx, archive.Queries); err != nil {
		return fmt.Errorf("the registry was imported, but not all persisted queries: %w", err)
	}
	return nil
}
