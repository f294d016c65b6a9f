package cache

import "slices"

// Position is a place in one cluster's log.
type Position struct {
	// Epoch is random, and names one unbroken run of sequence numbers.
	Epoch uint64
	// Sequence counts the changes so far.
	Sequence uint64
}

func (p Position) leadsTo(later Position) bool {
	return p.Epoch == later.Epoch && p.Sequence <= later.Sequence
}

// Ahead reports whether a position lies further on in the cluster's present
// epoch, as one from another replica may.
func (c *Cluster) Ahead(p Position) bool {
	return p.Epoch == c.Position.Epoch && p.Sequence > c.Position.Sequence
}

// Subject says what a [Change] changed.
type Subject uint8

// The subjects of a change.
const (
	// RecordChanged is the creation, update or deletion of one object.
	RecordChanged Subject = iota
	// TableReloaded means that a kind was loaded or dropped as a whole,
	// with no entry for each record.
	TableReloaded
	TableStatusChanged
	SamplesChanged
	ClusterStatusChanged
	ContactChanged
	// CensusChanged means that a term under [CensusPrefix] gained its first record in a namespace, or lost its last.
	CensusChanged
)

// Change is one entry of a cluster's log.
type Change struct {
	Subject Subject
	// Kind is empty where the subject is the cluster itself.
	Kind Kind
	// Old and New are set for RecordChanged: Old is nil for a creation, and
	// New for a deletion.
	Old, New *Record
}

// Key returns the key of the record that changed.
func (c Change) Key() Key {
	if c.New != nil {
		return *c.New.Key
	}
	return *c.Old.Key
}

// Since returns the changes after from, oldest first. If the log no longer
// reaches back that far, or from is not a place in it, ok is false.
func (c *Cluster) Since(from Position) (changes []Change, ok bool) {
	if !from.leadsTo(c.Position) && !slices.ContainsFunc(c.ancestors, from.leadsTo) {
		return nil, false
	}
	behind := c.Position.Sequence - from.Sequence
	if behind > uint64(len(c.log)) {
		return nil, false
	}
	// Clipped, because the writer goes on appending to the same array.
	return slices.Clip(c.log[uint64(len(c.log))-behind:]), true
}
