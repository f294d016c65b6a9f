// Package cache holds a fleet's objects as immutable snapshots.
//
// A [Store] publishes one [Snapshot] at a time. A snapshot is a set of clusters. A [Cluster] has one [Table] per
// kind and a bounded log of recent changes. A table holds [Record]s with their index, their totals and the latest
// usage samples. Nothing reachable from a snapshot ever changes, so a reader takes no lock and may keep a snapshot
// for as long as it likes.
//
// Each cluster has one [Writer]. It edits private tables, which readers see only once it commits. Writers never
// wait for readers: [Cluster.Since] tells a reader that it has fallen behind the log.
//
// An [Exporter] and an [Importer] replicate a cluster to another process, as a flat map of fields and the [Op]s
// that edit it.
//
// The package knows nothing of particular kinds or of GraphQL, and is not a stable API.
package cache
