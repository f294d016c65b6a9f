package redis

import (
	"cmp"

	"github.com/fleetgraph/fleetgraph/cache"
)

// identityReport is what a replica stores in Redis about the cluster that it finds at an address.
type identityReport struct {
	Origin
	// Since is when its fleet first used Redis, in microseconds on the Redis clock. Replicas that agree adopt the earliest.
	Since int64 `json:"since"`
	// Confirmations counts the probes that returned the identity.
	Confirmations uint64 `json:"confirmations"`
}

// sameCluster reports whether two reports are known to be of one cluster, both by UID or both by CA certificate.
func (r identityReport) sameCluster(other identityReport) bool {
	return cache.HasUID(r.Identity) == cache.HasUID(other.Identity) && cache.SameIdentity(r.Identity, other.Identity)
}

// mayBeRotation reports whether two reports may differ only because a cluster is rotating its CA certificate.
// Its clients then trust both the old and the new one, while its API servers switch one by one.
func (r identityReport) mayBeRotation(other identityReport) bool {
	return r.Authority != "" && r.Authority == other.Authority && (!cache.HasUID(r.Identity) || !cache.HasUID(other.Identity))
}

// conflict is a disagreement with the report of an older fleet.
//
// That alone does not prove two fleets: the cluster may have been rebuilt, and one side not have noticed yet.
// It is proof if new connections to one address keep returning both identities in turn.
type conflict struct {
	own, other identityReport
	// ownAfterOther is this replica's count of confirmations at the time when the other confirmed its identity again, or zero.
	ownAfterOther uint64
}

// confirm updates the conflict, and reports whether both identities have now been confirmed in turn.
func (c *conflict) confirm(own, other identityReport) bool {
	if own.Identity != c.own.Identity || other.Identity != c.other.Identity {
		*c = conflict{own: own, other: other}
	}
	// Wait for two confirmations, because the first may come from a probe that was already in progress.
	if c.ownAfterOther == 0 && other.Confirmations >= c.other.Confirmations+2 {
		c.ownAfterOther = own.Confirmations
	}
	return c.ownAfterOther > 0 && own.Confirmations >= c.ownAfterOther+2
}

// conflictDetector decides from the reports on one address whether this replica may use what Redis holds for it.
type conflictDetector struct {
	since     int64
	conflicts map[string]*conflict
	// excludedBy is the Since of an older fleet that was proved to have another cluster, or zero. It remains
	// after that fleet's reports have expired, because a fleet that restarts must find its registry untouched.
	excludedBy int64
}

// evaluate reports whether any report disagrees with own. The result is nil, [ErrUnverified] or [ErrOtherFleet].
func (d *conflictDetector) evaluate(own identityReport, others map[string]identityReport) (conflicting bool, result error) {
	for _, other := range others {
		if other.sameCluster(own) {
			d.since = min(d.since, other.Since)
		}
	}
	if d.since <= d.excludedBy {
		// The older fleet now finds the same cluster, for example because the address was moved.
		d.excludedBy = 0
	}
	before := d.conflicts
	d.conflicts = map[string]*conflict{}
	for id, other := range others {
		if own.Compatible(other.Origin) {
			continue
		}
		conflicting = true
		if other.Since >= d.since {
			continue
		}
		d.conflicts[id] = cmp.Or(before[id], &conflict{})
		if d.conflicts[id].confirm(own, other) && !own.mayBeRotation(other) {
			d.excludedBy = other.Since
		}
	}
	switch {
	case d.excludedBy != 0:
		return conflicting, ErrOtherFleet
	case len(d.conflicts) > 0:
		return conflicting, ErrUnverified
	default:
		return conflicting, nil
	}
}
