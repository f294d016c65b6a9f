package registry

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"github.com/fleetgraph/fleetgraph/internal/code"
)

// Register adds a cluster, whether or not it answers. By names who asked, for the log.
func (r *Registry) Register(ctx context.Context, by, name string, in ClusterInput) error {
	var f Faults
	if f.checkLength("name", name, maxName); !clusterName.MatchString(name) {
		f.bad("name", "a name starts with a letter or digit, and has only those and . _ : @ -")
	}
	c := r.edited(ctx, Cluster{ID: uuid.NewString(), Name: name, CreatedAt: now()}, in, &f)
	if len(f) > 0 {
		return f
	}
	err := r.change(ctx, func(s *State) error {
		switch {
		case s.cluster(name) >= 0:
			return fault("name", code.Conflict, "a cluster %q is already registered", name)
		case r.fleet.Reserves(name):
			return fault("name", code.Conflict, "the name %q belongs to a cluster of the gateway's own configuration", name)
		case len(s.Clusters) >= maxClusters:
			return fault("", code.LimitExceeded, "at most %d clusters can be registered", maxClusters)
		}
		s.Clusters = append(s.Clusters, c)
		return nil
	})
	if err == nil {
		r.opts.Logger.Info("registry: cluster registered", "by", by, "cluster", name, "host", c.Host)
	}
	return err
}

// Update changes a registered cluster.
func (r *Registry) Update(ctx context.Context, by, name string, in ClusterInput) error {
	var c *Cluster
	err := r.change(ctx, func(s *State) error {
		i, err := r.find(s, name)
		if err != nil {
			return err
		}
		var f Faults
		c = r.edited(ctx, *s.Clusters[i], in, &f)
		s.Clusters[i] = c
		return f.orNil()
	})
	if err == nil {
		r.opts.Logger.Info("registry: cluster updated", "by", by, "cluster", name, "host", c.Host, "credentials", in.Credentials != nil)
	}
	return err
}

// Remove forgets a registered cluster, and takes it out of its groups.
func (r *Registry) Remove(ctx context.Context, by, name string) error {
	err := r.remove(ctx, func(s *State) error {
		i, err := r.find(s, name)
		if err != nil {
			return err
		}
		s.Clusters = slices.Delete(s.Clusters, i, i+1)
		// If a kubeconfig has taken the name, the groups' member is that cluster.
		if !r.fleet.Reserves(name) {
			s.dropMember(name)
		}
		return nil
	})
	if err == nil {
		r.opts.Logger.Info("registry: cluster removed", "by", by, "cluster", name)
	}
	return err
}

// Draft returns what Update would store or, without a name, Register. It stores nothing.
func (r *Registry) Draft(ctx context.Context, name *string, in ClusterInput) (*Cluster, error) {
	var base Cluster
	if name != nil {
		s := r.State()
		i, err := r.find(s, *name)
		if err != nil {
			return nil, err
		}
		base = *s.Clusters[i]
	}
	var f Faults
	return r.edited(ctx, base, in, &f), f.orNil()
}

func (r *Registry) find(s *State, name string) (int, error) {
	switch i := s.cluster(name); {
	case i >= 0:
		return i, nil
	case r.fleet.Serves(name):
		return 0, fault("name", code.BadUserInput, "cluster %q comes from the gateway's own configuration, and can be changed only there", name)
	case s.Unread:
		return 0, fault("", code.Unavailable, "the registry has not been read from Redis yet")
	default:
		return 0, fault("name", code.NotFound, "no cluster %.100q is registered", name)
	}
}

// edited returns old with the input applied, checked and sealed. It is of no use if faults were added.
func (r *Registry) edited(ctx context.Context, old Cluster, in ClusterInput, f *Faults) *Cluster {
	c := old
	c.connect(in, f)
	c.describe(in, f)
	if old.Sealed != nil && c.Host == old.Host && c.access == old.access {
		return &c
	}
	if len(r.opts.Allow.rules) == 0 {
		f.add("", code.NotEnabled, "registering clusters is off: start the gateway with --allow-host, to say where they may be")
	}
	if r.opts.Key == nil {
		f.add("", code.NotEnabled, "there is no key to seal credentials with: start the gateway with --state-key-file")
	}
	if len(*f) == 0 {
		r.checkAllowed(ctx, &c, f)
	}
	if len(*f) == 0 {
		if err := r.opts.Key.seal(&c); err != nil {
			f.add("", code.Unavailable, "the credentials cannot be sealed")
		}
	}
	return &c
}

// checkAllowed takes a cluster whose URLs are known to parse.
func (r *Registry) checkAllowed(ctx context.Context, c *Cluster, f *Faults) {
	note := func(field string, err error) {
		if err != nil {
			f.add(field, code.HostNotAllowed, "%v", err)
		}
	}
	host, _ := parseHost(c.Host)
	if c.access.Proxy == "" {
		note("host", r.opts.Allow.check(ctx, host))
		return
	}
	proxy, _ := parseProxy(c.access.Proxy)
	note("host", r.opts.Allow.checkUnresolved(host))
	note("proxyUrl", r.opts.Allow.check(ctx, proxy))
}
