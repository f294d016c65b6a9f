package lab

import (
	"context"
	"os"
)

// Backup is a copy of a cluster's etcd data. It lasts as long as the cluster that it is from.
type Backup struct{ dir string }

// Backup copies the cluster's data while it runs.
func (c *Cluster) Backup() (Backup, error) {
	dir, err := os.MkdirTemp(c.Dir, "backup-")
	if err != nil {
		return Backup{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.processes {
		if p.name == etcd {
			// The copy is then what a crash would leave, which etcd recovers from.
			p.Pause()
			defer p.Resume()
		}
	}
	return Backup{dir}, os.CopyFS(dir, os.DirFS(c.path(etcd)))
}

// Restore restarts etcd and the API server on the data of a backup, which may be another cluster's.
// The URL and the credentials stay. The other programs keep running, and so keep their caches.
func (c *Cluster) Restore(ctx context.Context, from Backup) error {
	c.kill(func(p *Process) bool { return p.name == apiServer || p.name == etcd })
	if err := os.RemoveAll(c.path(etcd)); err != nil {
		return err
	}
	if from.dir != "" {
		if err := os.CopyFS(c.path(etcd), os.DirFS(from.dir)); err != nil {
			return err
		}
	}
	if err := c.startEtcd(ctx); err != nil {
		return err
	}
	return c.StartAPIServer(ctx)
}

// Rebuild is Restore without any data: a new cluster behind the same URL and credentials.
func (c *Cluster) Rebuild(ctx context.Context) error { return c.Restore(ctx, Backup{}) }
