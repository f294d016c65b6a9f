package live

import (
	"maps"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
)

type topicSet map[cache.Topic]struct{}

func setOf(topics []cache.Topic) topicSet {
	s := make(topicSet, len(topics))
	for _, topic := range topics {
		s[topic] = struct{}{}
	}
	return s
}

func (s topicSet) list() []cache.Topic { return slices.Collect(maps.Keys(s)) }

func (s topicSet) has(topic cache.Topic) bool {
	_, ok := s[topic]
	return ok
}

func (s topicSet) hasAny(topics []cache.Topic) bool { return slices.ContainsFunc(topics, s.has) }

func (s topicSet) meets(other topicSet) bool { return other.hasAny(s.list()) }
