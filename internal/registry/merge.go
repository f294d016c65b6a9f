package registry

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// stamp holds the versions in which a cluster or group was added and last edited.
//
// It makes tombstones unnecessary: a revision that descends from the
// version that added an entry, and lacks the entry, has removed it.
type stamp struct {
	Added  uint64 `json:"added"`
	Edited uint64 `json:"edited"`
}

// entries returns the encoding of each cluster and group in a document, by ID.
func entries(document []byte) (map[string][]byte, error) {
	state, err := parse(document)
	if err != nil {
		return nil, err
	}
	encoded := map[string][]byte{}
	for _, c := range state.Clusters {
		encoded[c.ID], _ = json.Marshal(c) // It has just been decoded.
	}
	for _, g := range state.Groups {
		encoded[g.ID], _ = json.Marshal(g) // So has this.
	}
	return encoded, nil
}

// stampOf returns an entry's stamp. One that has none is known to be as old as the revision at least.
func (r *revision) stampOf(id string) stamp {
	if s, found := r.stamps[id]; found {
		return s
	}
	return stamp{r.version(), r.version()}
}

// inheritStamps stamps each entry of a new revision by comparing it with those of its parents.
func (r *revision) inheritStamps(parents ...*revision) error {
	own, err := entries(r.document)
	if err != nil {
		return err
	}
	r.stamps = map[string]stamp{}
	for id := range own {
		r.stamps[id] = stamp{r.version(), r.version()}
	}
	for _, parent := range parents {
		// A document that cannot be read is being replaced, and passes nothing on.
		theirs, _ := entries(parent.document)
		for id, encoded := range theirs {
			s, kept := r.stamps[id]
			if !kept {
				continue
			}
			s.Added = min(s.Added, parent.stampOf(id).Added)
			if bytes.Equal(encoded, own[id]) {
				s.Edited = min(s.Edited, parent.stampOf(id).Edited)
			}
			r.stamps[id] = s
		}
	}
	return nil
}

// merge returns a revision with the changes of two that have diverged. A removal
// beats an edit. Of two edits to one entry, or two entries with one name, the later stays.
func (r *revision) merge(other *revision) (*revision, error) {
	ours, err := parse(r.document)
	if err != nil {
		return nil, err
	}
	theirs, err := parse(other.document)
	if err != nil {
		return nil, err
	}
	merged := &State{
		Clusters: mergeEntries(branch[*Cluster]{r, ours.Clusters}, branch[*Cluster]{other, theirs.Clusters}),
		Groups:   mergeEntries(branch[*Group]{r, ours.Groups}, branch[*Group]{other, theirs.Groups}),
	}
	for _, c := range slices.Concat(ours.Clusters, theirs.Clusters) {
		if merged.cluster(c.Name) < 0 {
			merged.dropMember(c.Name)
		}
	}
	document, err := merged.encode()
	if err != nil {
		return nil, err
	}
	return newRevision(document, r, other)
}

// entry is a cluster or a group.
type entry interface{ identify() (id, name string) }

func (c *Cluster) identify() (id, name string) { return c.ID, c.Name }
func (g *Group) identify() (id, name string)   { return g.ID, g.Name }

// branch is one side of a merge, with its entries of one sort.
type branch[E entry] struct {
	*revision
	entries []E
}

func (b branch[E]) byID() map[string]E {
	byID := map[string]E{}
	for _, e := range b.entries {
		id, _ := e.identify()
		byID[id] = e
	}
	return byID
}

// survivors returns the entries that the other branch has neither removed nor superseded, each with the version of its last edit.
func (b branch[E]) survivors(other branch[E]) map[string]edit[E] {
	kept, theirs := map[string]edit[E]{}, other.byID()
	for id, e := range b.byID() {
		_, shared := theirs[id]
		own, their := b.stampOf(id), other.stampOf(id)
		removed := !shared && other.includes(own.Added)
		superseded := shared && !b.includes(their.Edited) && (other.includes(own.Edited) || their.Edited > own.Edited)
		if !removed && !superseded {
			kept[id] = edit[E]{e, own.Edited}
		}
	}
	return kept
}

// edit is an entry as one version left it.
type edit[E entry] struct {
	entry   E
	version uint64
}

func mergeEntries[E entry](a, b branch[E]) (merged []E) {
	kept := a.survivors(b)
	maps.Copy(kept, b.survivors(a))
	byName := map[string]edit[E]{}
	for _, id := range slices.Sorted(maps.Keys(kept)) {
		if _, name := kept[id].entry.identify(); kept[id].version >= byName[name].version {
			byName[name] = kept[id]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		merged = append(merged, byName[name].entry)
	}
	return merged
}
