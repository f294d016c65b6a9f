//go:build !windows

package registry

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// replace leaves either the old or the new content at path, whenever the machine stops. The new file has mode 0600.
func replace(path string, content []byte) error {
	// The lock allows one fixed directory, so each write also removes what a crash has left of an earlier one.
	scratch := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tmp")
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	file, err := renameio.TempFile(scratch, path)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return errors.Join(err, file.Cleanup())
	}
	// renameio syncs the file, but not the rename.
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
