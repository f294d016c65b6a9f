package lab

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
)

// sqlShells holds the conda-forge package of each SQL shell.
var sqlShells = map[string]string{"duckdb": "duckdb-cli", "sqlite3": "sqlite"}

// InstallSQLShell returns the path of duckdb or sqlite3. It takes it from the directory in BinVariable, else from PATH,
// else from conda-forge by micromamba, which is cached.
func InstallSQLShell(ctx context.Context, name string, progress io.Writer) (string, error) {
	pkg, known := sqlShells[name]
	if !known {
		return "", fmt.Errorf("no SQL shell is called %q; there are duckdb and sqlite3", name)
	}
	in, err := newInstaller(progress)
	if err != nil {
		return "", err
	}
	if own, ok := in.given(name); ok {
		return filepath.Abs(own)
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	prefix := filepath.Join(in.cache, "conda-"+name)
	err = in.once(ctx, prefix, "fetching "+name+" from conda-forge", func(partial string) error { return fetchConda(ctx, partial, pkg) })
	if err != nil {
		return "", fmt.Errorf("install %s (or put it on PATH, or in the directory that %s names): %w", name, BinVariable, err)
	}
	return filepath.Join(prefix, "bin", name), nil
}
