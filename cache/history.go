package cache

// History is what someone has kept of the clusters' past. It is immutable. It
// rides on snapshots, so that a reader sees one version of it, but is in no log.
type History interface {
	// Version changes whenever anything that can be read of a cluster's past does.
	Version(cluster string) uint64
}

// SetHistory publishes a history in place of the last.
func (s *Store) SetHistory(history History) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.current.Load()
	s.supersede(old.Clusters, old.Groups, history)
}

// HistoryMoved reports whether a cluster's history differs from that in an earlier snapshot.
func (s *Snapshot) HistoryMoved(since *Snapshot, cluster string) bool {
	if s.History == nil || since.History == nil {
		return s.History != since.History
	}
	return s.History.Version(cluster) != since.History.Version(cluster)
}

// HistoryTopic is touched when a cluster's history moves. No [Change] yields it: ask [Snapshot.HistoryMoved].
func HistoryTopic(cluster string) Topic { return SubjectTopic(cluster, SamplesChanged, Kind{}) }
