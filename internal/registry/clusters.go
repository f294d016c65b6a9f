package registry

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// Register adds a cluster, whether or not it answers.
func (r *Registry) Register(ctx context.Context, req Request, name string, in ClusterInput) error {
	var errs code.UserErrors
	checkLength(&errs, "name", name, maxName)
	if !clusterName.MatchString(name) {
		errs.Add("name", code.BadUserInput, "a name must start with a letter or digit, and have only those and . _ : @ -")
	}
	c, err := r.edited(ctx, Cluster{ID: uuid.NewString(), Name: name, CreatedAt: now()}, in, errs)
	if err != nil {
		return err
	}
	err = r.change(ctx, func(s *State) error {
		switch {
		case s.cluster(name) >= 0:
			return userError("name", code.Conflict, "a cluster %q is already registered", name)
		case req.Reserved.Has(name):
			return userError("name", code.Conflict, "the name %q belongs to a cluster of the gateway's own configuration", name)
		case len(s.Clusters) >= maxClusters:
			return userError("", code.LimitExceeded, "at most %d clusters can be registered", maxClusters)
		}
		s.Clusters = append(s.Clusters, c)
		return nil
	})
	if err == nil {
		r.opts.Logger.Info("registry: cluster registered", "by", req.User, "cluster", name, "host", c.Host)
	}
	return err
}

// Update changes a registered cluster.
func (r *Registry) Update(ctx context.Context, req Request, name string, in ClusterInput) error {
	var c *Cluster
	err := r.change(ctx, func(s *State) error {
		i, err := s.findCluster(req, name)
		if err != nil {
			return err
		}
		c, err = r.edited(ctx, *s.Clusters[i], in, nil)
		s.Clusters[i] = c
		return err
	})
	if err == nil {
		r.opts.Logger.Info("registry: cluster updated", "by", req.User, "cluster", name, "host", c.Host, "credentials", in.Credentials != nil)
	}
	return err
}

// Remove deletes a registered cluster, and takes it out of its groups.
func (r *Registry) Remove(ctx context.Context, req Request, name string) error {
	err := r.remove(ctx, func(s *State) error {
		i, err := s.findCluster(req, name)
		if err != nil {
			return err
		}
		s.Clusters = slices.Delete(s.Clusters, i, i+1)
		// If a kubeconfig has taken the name, the groups now refer to that cluster.
		if !req.Reserved.Has(name) {
			s.dropMember(name)
		}
		return nil
	})
	if err == nil {
		r.opts.Logger.Info("registry: cluster removed", "by", req.User, "cluster", name)
	}
	return err
}

// Draft returns what Update would store or, without a name, Register. It stores nothing.
func (r *Registry) Draft(ctx context.Context, req Request, name *string, in ClusterInput) (*Cluster, error) {
	var base Cluster
	if name != nil {
		s := r.State()
		i, err := s.findCluster(req, *name)
		if err != nil {
			return nil, err
		}
		base = *s.Clusters[i]
	}
	return r.edited(ctx, base, in, nil)
}

func (s *State) findCluster(req Request, name string) (int, error) {
	switch i := s.cluster(name); {
	case i >= 0:
		return i, nil
	case req.Unregistered.Has(name):
		return 0, userError("name", code.BadUserInput, "cluster %q comes from the gateway's own configuration, and can be changed only there", name)
	case s.Unread:
		return 0, userError("", code.Unavailable, "the registry has not been read from Redis yet")
	default:
		return 0, userError("name", code.NotFound, "no cluster %.100q is registered", name)
	}
}

// edited returns old with the input applied, validated and sealed. It fails with errs and any that it finds.
func (r *Registry) edited(ctx context.Context, old Cluster, in ClusterInput, errs code.UserErrors) (*Cluster, error) {
	c := old
	errs = append(errs, c.applyConnection(in)...)
	c.applyMetadata(in, &errs)
	if old.Sealed != nil && c.Host == old.Host && c.settings == old.settings {
		return &c, errs.Err()
	}
	if r.opts.Allow.IsEmpty() {
		errs.Add("", code.NotEnabled, "registering clusters is disabled: start the gateway with --allow-host, to say where they may be")
	}
	if r.opts.Key == nil {
		errs.Add("", code.NotEnabled, "there is no key to seal credentials with: start the gateway with --state-key-file")
	}
	if len(errs) == 0 {
		errs = c.settings.CheckAllowed(ctx, c.Host, r.opts.Allow)
	}
	if len(errs) == 0 {
		r.opts.Key.seal(&c)
	}
	return &c, errs.Err()
}
