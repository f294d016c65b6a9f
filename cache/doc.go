// Package cache holds a fleet's objects as immutable snapshots.
//
// A [Store] publishes one [Snapshot] at a time. A snapshot is a set of
// clusters; a [Cluster] has one [Table] per kind and a bounded log of recent
// changes; a table holds [Record]s with their index, their totals and the
// latest usage samples. Nothing reachable from a snapshot ever changes, so a
// reader takes no lock and may keep one for as long as it likes.
//
// Each cluster has one [Writer]. It edits private tables, which
// readers see only once it commits. Writers never wait for readers: a reader
// that falls behind a cluster's log learns so from [Cluster.Since].
//
// The package serves the gateway alone and is not a stable API.
package cache
