package registry

import (
	"errors"
	"os"
)

// replace writes a new file and renames it to path. renameio does not build on Windows.
func replace(path string, content []byte) error {
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

// syncDir does nothing, because Windows cannot flush a directory.
func syncDir(string) error { return nil }
