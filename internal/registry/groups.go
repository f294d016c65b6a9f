package registry

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// CreateGroup adds a resource group, and returns it.
func (r *Registry) CreateGroup(ctx context.Context, req Request, name string, in GroupInput) (*Group, error) {
	var g *Group
	err := r.change(ctx, func(s *State) (err error) {
		if len(s.Groups) >= maxGroups {
			return userError("", code.LimitExceeded, "there can be at most %d resource groups", maxGroups)
		}
		g, err = s.editedGroup(req, Group{ID: uuid.NewString(), CreatedAt: now()}, &name, in)
		s.Groups = append(s.Groups, g)
		return err
	})
	return r.logged(g, err, "created", req)
}

// UpdateGroup changes a resource group, and returns it. NewName may be nil.
func (r *Registry) UpdateGroup(ctx context.Context, req Request, name string, newName *string, in GroupInput) (*Group, error) {
	var g *Group
	err := r.change(ctx, func(s *State) error {
		i, err := s.findGroup(name)
		if err == nil {
			g, err = s.editedGroup(req, *s.Groups[i], newName, in)
			s.Groups[i] = g
		}
		return err
	})
	return r.logged(g, err, "updated", req)
}

// DeleteGroup deletes a resource group, and returns what it was. Its clusters stay.
func (r *Registry) DeleteGroup(ctx context.Context, req Request, name string) (*Group, error) {
	var g *Group
	err := r.remove(ctx, func(s *State) error {
		i, err := s.findGroup(name)
		if err == nil {
			g = s.Groups[i]
			s.Groups = slices.Delete(s.Groups, i, i+1)
		}
		return err
	})
	return r.logged(g, err, "deleted", req)
}

func (r *Registry) logged(g *Group, err error, action string, req Request) (*Group, error) {
	if err != nil {
		return nil, err
	}
	r.opts.Logger.Info("registry: resource group "+action, "by", req.User, "group", g.Name)
	return g, nil
}

func (s *State) findGroup(name string) (int, error) {
	if i := s.group(name); i >= 0 {
		return i, nil
	}
	return 0, userError("name", code.NotFound, "there is no resource group %.100q", name)
}

func (s *State) editedGroup(req Request, g Group, name *string, in GroupInput) (*Group, error) {
	set(&g.Name, name)
	set(&g.Environment, in.Environment)
	set(&g.Infrastructure, in.Infrastructure)
	set(&g.Description, in.Description)

	var errs code.UserErrors
	if i := s.group(g.Name); i >= 0 && s.Groups[i].ID != g.ID {
		errs.Add("name", code.Conflict, "there is already a resource group %q", g.Name)
	} else if g.Name == "" {
		errs.Add("name", code.BadUserInput, "a resource group needs a name")
	}
	checkLine(&errs, "name", g.Name)
	checkLine(&errs, "environment", g.Environment)
	checkLine(&errs, "infrastructure", g.Infrastructure)
	checkLength(&errs, "description", g.Description, maxDescription)
	g.Clusters = s.members(req, g.Clusters, in, &errs)
	return &g, errs.Err()
}

// members returns a group's clusters after the input. One that has left the fleet may stay in the group, but cannot be added.
func (s *State) members(req Request, old []string, in GroupInput, errs *code.UserErrors) []string {
	checkKnown := func(field string, names []string) {
		if i := slices.IndexFunc(names, func(name string) bool {
			return !req.Unregistered.Has(name) && s.cluster(name) < 0 && !slices.Contains(old, name)
		}); i >= 0 {
			errs.Add(field, code.NotFound, "there is no cluster %.100q", names[i])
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
		names = slices.Compact(names)
		if len(names) <= maxMembers {
			return names
		}
	}
	errs.Add("clusters", code.LimitExceeded, "a resource group may have at most %d clusters", maxMembers)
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
