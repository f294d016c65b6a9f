package registry

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/fleetgraph/fleetgraph/internal/textfile"
)

const fileFormat = 1

// File is a [Storage] in one file, which only one process at a time may write.
type File struct {
	path string
	// lock is on a file of its own, since each write replaces the state file.
	lock *flock.Flock
}

// envelope is the content of the file.
type envelope struct {
	Format   int             `json:"format"`
	Version  uint64          `json:"version"`
	Checksum string          `json:"sha256"`
	Document json.RawMessage `json:"document"`
	// Queries is only in an export. Each has its hash for a checksum.
	Queries map[string]string `json:"persistedQueries,omitempty"`
}

// checksum leaves out white space, so that a copy with other line ends still opens.
func (e *envelope) checksum() (string, error) {
	content := bytes.NewBuffer(fmt.Appendf(nil, "%d\n", e.Version))
	err := json.Compact(content, e.Document)
	return fmt.Sprintf("%x", sha256.Sum256(content.Bytes())), err
}

func (e *envelope) encode() (_ []byte, err error) {
	e.Format = fileFormat
	e.Checksum, err = e.checksum()
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false) // Escaping would change what the checksum is of.
	encoder.SetIndent("", "  ")
	err = encoder.Encode(e)
	return content.Bytes(), err
}

func decodeEnvelope(content []byte) (*envelope, error) {
	content = textfile.TrimBOM(content)
	if err := checkFormat(content, fileFormat); err != nil {
		return nil, err
	}
	var e envelope
	if err := json.Unmarshal(content, &e); err != nil {
		return nil, damaged(err)
	}
	if sum, err := e.checksum(); err != nil || sum != e.Checksum {
		return nil, damaged(errors.New("its checksum does not match"))
	}
	return &e, nil
}

// NewFile returns the storage at a path. It creates nothing.
func NewFile(path string) *File {
	// Renaming onto a link would replace the link, and leave its target behind.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return &File{path: path, lock: flock.New(path + ".lock")}
}

// Lock makes this process the file's one writer until Close. The first Swap does so by itself.
func (f *File) Lock() error {
	if err := makeDir(filepath.Dir(f.path)); err != nil {
		return err
	}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		return errors.New("another process is using it: give each gateway a --state-file of its own")
	}
	return err
}

// Close releases the lock.
func (f *File) Close() error { return f.lock.Close() }

// Load implements [Storage].
func (f *File) Load(context.Context) ([]byte, uint64, error) {
	content, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, nil
	} else if err != nil {
		return nil, 0, err
	}
	e, err := decodeEnvelope(content)
	if err != nil {
		return nil, 0, err
	}
	return e.Document, e.Version, nil
}

// Exists reports whether there is a file, or may be one.
func (f *File) Exists() bool {
	_, err := os.Stat(f.path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Discard implements [ImportTarget].
func (f *File) Discard(context.Context) error {
	if err := f.Lock(); err != nil {
		return err
	}
	return os.Remove(f.path)
}

// Swap implements [Storage].
func (f *File) Swap(ctx context.Context, version uint64, document []byte) (uint64, error) {
	err := f.Lock()
	if err == nil {
		err = f.swap(ctx, version, document)
	}
	if err != nil {
		return 0, fmt.Errorf("state file %s: %w", f.path, err)
	}
	return version + 1, nil
}

func (f *File) swap(ctx context.Context, version uint64, document []byte) error {
	// Another process may have written before this one took the lock. A file
	// that was deleted is no conflict: writing it again loses nothing.
	stored, storedVersion, err := f.Load(ctx)
	if err != nil {
		return err
	}
	if stored != nil && storedVersion != version {
		return ErrConflict
	}
	content, err := (&envelope{Version: version + 1, Document: document}).encode()
	if err != nil {
		return err
	}
	return replace(f.path, content)
}

// makeDir is os.MkdirAll, but what it creates survives a crash.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(dir) == dir {
		return err
	}
	if err := makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return syncDir(filepath.Dir(dir))
}
