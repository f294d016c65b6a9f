package cache

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// The defaults of [Options].
const (
	DefaultLogSize  = 4096
	DefaultLogBytes = 256 << 20
)

// Options configures a [Store].
type Options struct {
	// LogSize is how many changes each cluster's log reaches back, if they fit
	// in its bytes. It holds up to twice as many.
	LogSize int
	// LogBytes bounds the memory that the logs of all clusters together keep
	// alive, which is mostly old records. The largest log gives way first, and
	// no cluster's takes more than 32 MiB.
	LogBytes int64
	// Format names the way in which this process makes a kind's records: their encoding, and the
	// rules that their hot fields come from. Each table is exported with its format, and one in
	// another format is never imported. By default every format is the empty string.
	Format func(Kind) string
}

// Store publishes snapshots. It is safe for concurrent use.
type Store struct {
	logSize  int
	logBytes int64
	format   func(Kind) string
	current  atomic.Pointer[Snapshot]

	mu sync.Mutex
	// writers holds the one writer that may publish each cluster.
	writers map[string]*Writer
}

// NewStore returns a store without clusters.
func NewStore(opts Options) *Store {
	s := &Store{
		logSize: cmp.Or(opts.LogSize, DefaultLogSize), logBytes: cmp.Or(max(opts.LogBytes, 0), DefaultLogBytes),
		format: opts.Format, writers: map[string]*Writer{},
	}
	if s.format == nil {
		s.format = func(Kind) string { return "" }
	}
	s.current.Store(&Snapshot{Time: time.Now(), superseded: make(chan struct{})})
	return s
}

// Snapshot returns the latest snapshot.
func (s *Store) Snapshot() *Snapshot { return s.current.Load() }

// Add publishes an empty cluster and returns its writer. It replaces any
// cluster of that name, whose writer has no effect from then on.
func (s *Store) Add(name string, status ClusterStatus) *Writer {
	w := &Writer{
		store:   s,
		cluster: Cluster{Name: name, ClusterStatus: status, Position: Position{Epoch: rand.Uint64()}, Incarnation: rand.Uint64()},
		tables:  map[Kind]*Table{},
		edited:  map[Kind]bool{},
	}
	w.name, w.incarnation = name, w.cluster.Incarnation
	first := w.cluster
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writers[name] = w
	s.publish(name, &first)
	return w
}

// Remove takes a cluster out of the fleet. Its writer has no effect from then on.
func (s *Store) Remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.writers, name)
	s.publish(name, nil)
}

func (s *Store) commit(w *Writer, cluster *Cluster) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writers[cluster.Name] == w {
		s.publish(cluster.Name, cluster)
	}
}

// publish sets or, given nil, removes one cluster.
func (s *Store) publish(name string, cluster *Cluster) {
	old := s.current.Load()
	clusters := slices.Clone(old.Clusters)
	switch i, found := old.find(name); {
	case found && cluster != nil:
		clusters[i] = cluster
	case found:
		clusters = slices.Delete(clusters, i, i+1)
	case cluster != nil:
		clusters = slices.Insert(clusters, i, cluster)
	}
	s.supersede(clusters, old.Groups, old.History)
}

func (s *Store) supersede(clusters []*Cluster, groups ResourceGroups, history History) {
	old := s.current.Load()
	// Publish first and wake second, so that whoever wakes finds the new snapshot.
	s.current.Store(&Snapshot{Clusters: clusters, Groups: groups, History: history, Time: time.Now(), superseded: make(chan struct{})})
	close(old.superseded)
}
