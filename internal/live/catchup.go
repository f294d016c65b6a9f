package live

import (
	"context"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// catchUp returns the changes from a mark to the feed's present moment, merged
// per object. Where it cannot be sure of them, ok is false and the subscriber
// has to start over.
func (f *feed) catchUp(ctx context.Context, list *view.List, at moment, from view.Mark) (changes *changeSet, ok bool) {
	logs, ok := list.Since(from)
	if !ok {
		return nil, false
	}
	deleted := history{}
	touched, earliest, ok := f.digest(logs, deleted)
	if !ok {
		return nil, false
	}
	touched[cache.TimeTopic()] = struct{}{} // A mark does not say what time it was.
	for _, cluster := range at.snapshot.Clusters {
		// History is in no log, so it may have moved.
		touched[cache.HistoryTopic(cluster.Name)] = struct{}{}
	}

	changes = &changeSet{}
	for ref, record := range earliest {
		now := f.tracker.entries[ref]
		was, err := f.examine(ctx, list, at, ref, record)
		if err != nil || ctx.Err() != nil || touched.hasAny(was.deciding) {
			return nil, false // whether it matched back then depended on what has changed since
		}
		matches := now.held() != nil
		differs := matches && (was.fingerprint != now.fingerprint || touched.hasAny(was.shown))
		changes.add(list, fate{ref, was.held(), deleted[ref], matches, differs})
	}

	affected := map[view.Ref]struct{}{}
	f.tracker.affected(affected, touched)
	for ref := range affected {
		if _, done := earliest[ref]; done {
			continue
		}
		e := f.tracker.entries[ref]
		if touched.hasAny(e.deciding) {
			return nil, false
		}
		// What it looked like is not known, so it may be sent again unchanged.
		changes.add(list, fate{ref, e.held(), nil, e.matches, true})
	}
	return changes, list.Err() == nil
}

// digest returns the topics that the logs touch, and the earliest record of
// each object that changed in the list's ranges, nil if it did not exist. If
// the ranges themselves may have changed, ok is false.
func (f *feed) digest(logs map[string][]cache.Change, deleted history) (touched topicSet, earliest map[view.Ref]*cache.Record, ok bool) {
	touched, earliest = topicSet{}, map[view.Ref]*cache.Record{}
	for cluster, log := range logs {
		for _, change := range log {
			for topic := range change.Topics(cluster) {
				touched[topic] = struct{}{}
				// A cluster's status only picks clusters, and the mark has the same ones.
				if change.Subject != cache.ClusterStatusChanged && f.shape.has(topic) {
					return nil, nil, false
				}
				if change.Subject != cache.RecordChanged || !f.ranges.has(topic) {
					continue
				}
				// An earlier change outside the ranges needs no note: the object
				// was outside them before this one as well.
				ref := view.Ref{Cluster: cluster, Kind: change.Kind, Key: change.Key()}
				deleted.note(ref, change)
				if _, seen := earliest[ref]; !seen {
					earliest[ref] = change.Old
				}
			}
		}
	}
	return touched, earliest, true
}
