package cache

import (
	"hash/maphash"
	"iter"
)

// Topic names something that a reader can read and a change can touch, so that
// a reader can be woken for just what it read. It is a hash: a collision wakes
// a reader for nothing, and never hides a change.
type Topic uint64

type topicParts struct {
	cluster string
	subject Subject
	kind    Kind
	in      Range
	name    string
}

func (p topicParts) topic() Topic { return Topic(maphash.Comparable(hashSeed, p)) }

// SubjectTopic is touched by every change with this subject and kind, other
// than one to a record.
func SubjectTopic(cluster string, subject Subject, kind Kind) Topic {
	if subject == TableReloaded {
		// Whoever reads a table reads its status, so one topic does for both.
		subject = TableStatusChanged
	}
	return topicParts{cluster: cluster, subject: subject, kind: kind}.topic()
}

// LoadedKindsTopic is touched when a cluster loads or drops any kind.
func LoadedKindsTopic(cluster string) Topic { return SubjectTopic(cluster, TableReloaded, Kind{}) }

// RangeTopic is touched by a change to a record that is, or was, in the range.
func RangeTopic(cluster string, kind Kind, in Range) Topic {
	return topicParts{cluster: cluster, kind: kind, in: in}.topic()
}

// KeyTopic is touched when the object with this key changes, comes or goes.
func KeyTopic(cluster string, kind Kind, key Key) Topic {
	return topicParts{cluster: cluster, kind: kind, in: Range{Namespace: key.Namespace}, name: key.Name}.topic()
}

// Topics yields what a change in this cluster touches, some of it twice.
func (c Change) Topics(cluster string) iter.Seq[Topic] {
	return func(yield func(Topic) bool) {
		if c.Subject != RecordChanged {
			if yield(SubjectTopic(cluster, c.Subject, c.Kind)) && c.Subject == TableReloaded {
				yield(LoadedKindsTopic(cluster))
			}
			return
		}
		key := c.Key()
		touch := func(term string) bool {
			return yield(RangeTopic(cluster, c.Kind, Range{Term: term})) &&
				yield(RangeTopic(cluster, c.Kind, Range{Term: term, Namespace: key.Namespace}))
		}
		if !yield(KeyTopic(cluster, c.Kind, key)) || !touch("") {
			return
		}
		for _, r := range [...]*Record{c.Old, c.New} {
			for term := range r.allTerms {
				if !touch(term) {
					return
				}
			}
		}
	}
}
