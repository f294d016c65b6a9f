package view

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
)

const (
	markVersion  = 1
	identitySize = 12
	epochSize    = 8
)

// Mark is a point in the history of one list: a position in the log of each
// of its clusters. The zero value is no point at all, and resumes nothing.
type Mark struct {
	// identity is a hash of the scope, the filter and the caller's rights.
	identity  [identitySize]byte
	positions []cache.Position
}

// Mark returns the point at which the list was read.
func (l *List) Cursor() Mark {
	// A cluster's or namespace's list is the root's with a narrower filter,
	// so a subscription can go on from either.
	filter := l.matcher.filter
	filter.Clusters, filter.Namespaces = l.names, confine(filter.Namespaces, l.scope.namespace)
	// The names stand for the groups. No log records a change to those, so any starts a stream over.
	filter.ResourceGroups = nil
	identity, err := json.Marshal([]any{l.scope.name, filter, l.v.Caller().Key(), l.granted(), l.v.snapshot.Groups.Digest[:]})
	if err != nil {
		panic(err) // strings and lists of them always encode
	}
	hash := sha256.Sum256(identity)
	m := Mark{identity: [identitySize]byte(hash[:identitySize])}
	for _, c := range l.clusters {
		m.positions = append(m.positions, c.data.Position)
	}
	return m
}

// granted says where the caller's rights let the list look.
func (l *List) granted() (places []string) {
	// Among aliases, where a list looks also depends on their states.
	if l.v.Caller().Local() && len(l.aliases) == 0 {
		return nil
	}
	for _, s := range l.sources {
		places = append(places, Ref{s.cluster.Name(), s.kind.GroupKind, cache.Key{Namespace: s.in.Namespace}}.path())
	}
	return asSet(places)
}

// String returns the mark as an opaque cursor.
func (m Mark) String() string {
	encoded := append([]byte{markVersion}, m.identity[:]...)
	for _, p := range m.positions {
		encoded = binary.AppendUvarint(binary.BigEndian.AppendUint64(encoded, p.Epoch), p.Sequence)
	}
	return opaque.EncodeToString(encoded)
}

// ParseMark reads what [Mark.String] wrote.
func ParseMark(cursor string) (Mark, error) {
	bad := BadInput("since: %.80q is not a cursor from a subscription or a changesCursor", cursor)
	encoded, err := opaque.DecodeString(cursor)
	if err != nil || len(encoded) < 1+identitySize || encoded[0] != markVersion {
		return Mark{}, bad
	}
	m := Mark{identity: [identitySize]byte(encoded[1:])}
	for rest := encoded[1+identitySize:]; len(rest) > 0; {
		if len(rest) <= epochSize {
			return Mark{}, bad
		}
		sequence, size := binary.Uvarint(rest[epochSize:])
		if size <= 0 {
			return Mark{}, bad
		}
		m.positions = append(m.positions, cache.Position{Epoch: binary.BigEndian.Uint64(rest), Sequence: sequence})
		rest = rest[epochSize+size:]
	}
	return m, nil
}

// Resumable reports whether the mark is a point at all.
func (m Mark) Resumable() bool { return m.identity != [identitySize]byte{} }

// Ahead reports whether the mark lies beyond a snapshot, as one from another replica may.
func (m Mark) Ahead(snapshot *cache.Snapshot) bool {
	return slices.ContainsFunc(snapshot.Clusters, func(c *cache.Cluster) bool { return slices.ContainsFunc(m.positions, c.Ahead) })
}

// Since returns the changes from a mark up to the list's own, by cluster. If
// the mark is another list's, or a log no longer reaches it, ok is false.
func (l *List) Since(from Mark) (changes map[string][]cache.Change, ok bool) {
	if from.identity != l.Cursor().identity || len(from.positions) != len(l.clusters) || l.hasFetched() {
		return nil, false
	}
	if l.matcher.readsClock() {
		return nil, false // A mark does not say what time it was, and so not what matched.
	}
	changes = make(map[string][]cache.Change, len(l.clusters))
	for i, c := range l.clusters {
		if changes[c.Name()], ok = c.data.Since(from.positions[i]); !ok {
			return nil, false
		}
		if !l.v.Caller().Local() && slices.ContainsFunc(changes[c.Name()], access.ChangesRights) {
			return nil, false
		}
		// The log does not say what a cluster's own object was before.
		if l.scope.name == Clusters().name && slices.ContainsFunc(changes[c.Name()], changesStatus) {
			return nil, false
		}
	}
	return changes, true
}

func changesStatus(c cache.Change) bool { return c.Subject == cache.ClusterStatusChanged }
