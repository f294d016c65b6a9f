package redis

// Role is how a replica keeps one cluster current.
type Role uint8

// The roles.
const (
	// Follower reads what another replica publishes, or waits for that.
	Follower Role = iota
	// Leader holds the lease: it watches the cluster and publishes.
	Leader
	// Direct watches the cluster for itself alone.
	Direct
)

// Roles returns the replica's role in each cluster, by name.
func (r *Replica) Roles() map[string]Role {
	roles := map[string]Role{}
	for share, role := range r.roles.Range {
		roles[share.(*Share).cluster.Name] = role.(Role)
	}
	return roles
}

// Disconnected reports whether Redis cannot be used, for some cluster at least.
func (r *Replica) Disconnected() bool { return r.cutOff.Load() > 0 }

func (r *role) current() Role {
	switch {
	case r.publishing != nil && !r.away:
		return Leader
	case r.watching != nil:
		return Direct
	default:
		return Follower
	}
}
