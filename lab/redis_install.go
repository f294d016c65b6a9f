package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

const redisProgram = "redis-server"

// debianRedis is Redis and those of its libraries that a plain system lacks.
var debianRedis = []string{"redis-server", "redis-tools", "libatomic1", "libjemalloc2", "liblzf1"}

// debianLauncher runs the unpacked server with the libraries beside it.
const debianLauncher = `#!/bin/sh
root=${0%/bin/*}
for dir in "$root"/usr/lib/*-linux-*; do export LD_LIBRARY_PATH="$dir"; done
exec "$root/usr/bin/redis-server" "$@"
`

// InstallRedis returns the path of redis-server. It takes it from the directory in BinVariable, else from PATH,
// else from conda-forge if micromamba is installed, else from the system's apt sources. The last two are cached.
func InstallRedis(ctx context.Context, progress io.Writer) (string, error) {
	in, err := newInstaller(progress)
	if err != nil {
		return "", err
	}
	path, err := in.findRedis(ctx)
	if err != nil {
		return "", fmt.Errorf("install %s (or put it on PATH, or in the directory that %s names): %w", redisProgram, BinVariable, err)
	}
	return path, nil
}

func (in installer) findRedis(ctx context.Context) (string, error) {
	if own, ok := in.given(redisProgram); ok {
		return filepath.Abs(own)
	}
	if path, err := exec.LookPath(redisProgram); err == nil {
		return path, nil
	}
	sources := []struct {
		name, tool string
		fetch      func(ctx context.Context, prefix string) error
	}{{"conda", "micromamba", fetchCondaRedis}, {"debian", "apt-get", fetchDebianRedis}}
	for _, source := range sources {
		prefix := filepath.Join(in.cache, source.name+"-redis")
		if _, err := exec.LookPath(source.tool); err == nil || exists(prefix) {
			return filepath.Join(prefix, "bin", redisProgram), in.once(ctx, prefix, "fetching Redis with "+source.tool,
				func(partial string) error { return source.fetch(ctx, partial) })
		}
	}
	return "", errors.New("neither micromamba nor apt-get is here to fetch it")
}

func fetchCondaRedis(ctx context.Context, prefix string) error {
	return fetchConda(ctx, prefix, "redis-server>=7")
}

// fetchDebianRedis unpacks the packages. Installing them would need root, and would start a service.
func fetchDebianRedis(ctx context.Context, prefix string) error {
	if err := os.MkdirAll(filepath.Join(prefix, "bin"), 0o755); err != nil {
		return err
	}
	if os.Geteuid() == 0 { // Container images come without package lists.
		if _, err := output(ctx, "", "apt-get", "update"); err != nil {
			return err
		}
	}
	if _, err := output(ctx, prefix, "apt-get", append([]string{"download"}, debianRedis...)...); err != nil {
		return err
	}
	if _, err := output(ctx, prefix, "sh", "-ec", `for deb in *.deb; do dpkg -x "$deb" .; rm "$deb"; done`); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(prefix, "bin", redisProgram), []byte(debianLauncher), 0o755)
}
