package cache

import (
	"strconv"
	"time"
)

// Tick publishes a snapshot that differs from the last only in its Time, so
// that readers of the time move on while nothing else changes.
func (s *Store) Tick() {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.current.Load()
	s.supersede(old.Clusters, old.Groups, old.History)
}

// ClockTopic is touched when the snapshots' Time reaches this second. No [Change] yields it.
func ClockTopic(second time.Time) Topic {
	return topicParts{in: Range{Term: "clock"}, name: strconv.FormatInt(second.Unix(), 10)}.topic()
}

// TimeTopic marks a read that depends on the time. Nothing touches it, but
// whoever compares with a moment whose time is unknown must take it as touched.
func TimeTopic() Topic { return topicParts{in: Range{Term: "clock"}}.topic() }
