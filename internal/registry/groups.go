package registry

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// CreateGroup adds a resource group, and returns it.
func (r *Registry) CreateGroup(ctx context.Context, by, name string, in GroupInput) (*Group, error) {
	var g *Group
	err := r.change(ctx, func(s *State) (err error) {
		if len(s.Groups) >= maxGroups {
			return fault("", code.LimitExceeded, "there can be at most %d resource groups", maxGroups)
		}
		g, err = r.editedGroup(s, Group{ID: uuid.NewString(), CreatedAt: now()}, &name, in)
		s.Groups = append(s.Groups, g)
		return err
	})
	return r.logged(g, err, "created", by)
}

// UpdateGroup changes a resource group, and returns it. NewName may be nil.
func (r *Registry) UpdateGroup(ctx context.Context, by, name string, newName *string, in GroupInput) (*Group, error) {
	var g *Group
	err := r.change(ctx, func(s *State) error {
		i, err := s.findGroup(name)
		if err == nil {
			g, err = r.editedGroup(s, *s.Groups[i], newName, in)
			s.Groups[i] = g
		}
		return err
	})
	return r.logged(g, err, "updated", by)
}

// DeleteGroup deletes a resource group, and returns what it was. Its clusters stay.
func (r *Registry) DeleteGroup(ctx context.Context, by, name string) (*Group, error) {
	var g *Group
	err := r.remove(ctx, func(s *State) error {
		i, err := s.findGroup(name)
		if err == nil {
			g = s.Groups[i]
			s.Groups = slices.Delete(s.Groups, i, i+1)
		}
		return err
	})
	return r.logged(g, err, "deleted", by)
}

func (r *Registry) logged(g *Group, err error, action, by string) (*Group, error) {
	if err != nil {
		return nil, err
	}
	r.opts.Logger.Info("registry: resource group "+action, "by", by, "group", g.Name)
	return g, nil
}

func (s *State) findGroup(name string) (int, error) {
	if i := s.group(name); i >= 0 {
		return i, nil
	}
	return 0, fault("name", code.NotFound, "there is no resource group %.100q", name)
}

func (r *Registry) editedGroup(s *State, g Group, name *string, in GroupInput) (*Group, error) {
	set(&g.Name, name)
	set(&g.Environment, in.Environment)
	set(&g.Infrastructure, in.Infrastructure)
	set(&g.Description, in.Description)

	var f Faults
	if i := s.group(g.Name); i >= 0 && s.Groups[i].ID != g.ID {
		f.add("name", code.Conflict, "there is already a resource group %q", g.Name)
	} else if g.Name == "" {
		f.bad("name", "a resource group needs a name")
	}
	f.checkLine("name", g.Name)
	f.checkLine("environment", g.Environment)
	f.checkLine("infrastructure", g.Infrastructure)
	f.checkLength("description", g.Description, maxDescription)
	g.Clusters = r.members(s, g.Clusters, in, &f)
	return &g, f.orNil()
}

// members returns a group's clusters after the input. One that has left the fleet may stay, but not join.
func (r *Registry) members(s *State, old []string, in GroupInput, f *Faults) []string {
	checkKnown := func(field string, names []string) {
		if i := slices.IndexFunc(names, func(name string) bool {
			return !r.fleet.Serves(name) && s.cluster(name) < 0 && !slices.Contains(old, name)
		}); i >= 0 {
			f.add(field, code.NotFound, "there is no cluster %.100q", names[i])
		}
	}
	names := in.Clusters
	if names == nil {
		names = old
	}
	if max(len(in.Clusters), len(in.AddClusters), len(in.RemoveClusters)) <= maxMembers {
		checkKnown("clusters", in.Clusters)
		checkKnown("addClusters", in.AddClusters)
		checkKnown("removeClusters", in.RemoveClusters)
		names = slices.DeleteFunc(slices.Concat(names, in.AddClusters), func(name string) bool { return slices.Contains(in.RemoveClusters, name) })
		slices.Sort(names)
		if names = slices.Compact(names); len(names) <= maxMembers {
			return names
		}
	}
	f.add("clusters", code.LimitExceeded, "a resource group may have at most %d clusters", maxMembers)
	return nil
}

func (s *State) dropMember(name string) {
	for i, old := range s.Groups {
		if at := slices.Index(old.Clusters, name); at >= 0 {
			g := *old
			g.Clusters = slices.Concat(old.Clusters[:at], old.Clusters[at+1:])
			s.Groups[i] = &g
		}
	}
}
