package cache

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"
)

// ResourceGroup is a named set of clusters. It is immutable.
type ResourceGroup struct {
	ID, Name, Environment, Infrastructure, Description string
	CreatedAt                                          time.Time
	// Clusters holds names, sorted. Some may not be in the fleet.
	Clusters []string
}

// Unread says which sources of clusters and groups could not be read, so that the fleet may be incomplete.
type Unread struct {
	// Groups and Clusters mean that the registry could not be read, and may hold some.
	Groups, Clusters bool
	// Secrets means that some of the Secrets from which clusters are discovered have never been listed.
	Secrets bool
}

// ResourceGroups is all the groups of a snapshot. It is immutable.
type ResourceGroups struct {
	// Items is sorted by name.
	Items []*ResourceGroup
	// Unread says what may be missing from the snapshot.
	Unread Unread
	// Digest is equal for equal groups, in every process.
	Digest [sha256.Size]byte
}

// Named returns the group with this name, or nil.
func (g *ResourceGroups) Named(name string) *ResourceGroup {
	if i, found := slices.BinarySearchFunc(g.Items, name, func(g *ResourceGroup, name string) int { return cmp.Compare(g.Name, name) }); found {
		return g.Items[i]
	}
	return nil
}

// SetResourceGroups publishes the groups if they have changed. It takes ownership of items.
func (s *Store) SetResourceGroups(items []*ResourceGroup) { s.setGroups(items, Unread{}) }

// SetRegistryUnread publishes that the groups are unknown, until [Store.SetResourceGroups] is called.
func (s *Store) SetRegistryUnread(clustersToo bool) {
	s.setGroups(nil, Unread{Groups: true, Clusters: clustersToo})
}

// SetSecretsUnread publishes whether clusters may be missing because their Secrets have not been listed.
func (s *Store) SetSecretsUnread(unread bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if groups := s.current.Load().Groups; groups.Unread.Secrets != unread {
		groups.Unread.Secrets = unread
		s.publishGroups(groups.Items, groups.Unread)
	}
}

func (s *Store) setGroups(items []*ResourceGroup, unread Unread) {
	slices.SortFunc(items, func(a, b *ResourceGroup) int { return cmp.Compare(a.Name, b.Name) })
	s.mu.Lock()
	defer s.mu.Unlock()
	unread.Secrets = s.current.Load().Groups.Unread.Secrets
	s.publishGroups(items, unread)
}

// publishGroups is called with the lock held.
func (s *Store) publishGroups(items []*ResourceGroup, unread Unread) {
	var groups ResourceGroups
	if len(items) > 0 || unread != (Unread{}) {
		encoded, err := json.Marshal([]any{items, unread})
		if err != nil {
			panic(err) // strings and times always encode
		}
		groups = ResourceGroups{items, unread, sha256.Sum256(encoded)}
	}
	if old := s.current.Load(); old.Groups.Digest != groups.Digest {
		s.publishSnapshot(old.Clusters, groups, old.History)
	}
}
