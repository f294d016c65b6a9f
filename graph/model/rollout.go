package model

import (
	"time"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/edges"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// Revision is one version of a workload's template.
type Revision struct {
	Number      int64
	Current     bool
	ChangeCause *string
	CreatedAt   *time.Time
	Images      []string

	obj  view.Object
	pods scopes.Scope
}

func (m *workload) Revisions() ([]*Revision, error) {
	revisions, err := edges.Revisions(m.obj)
	if err != nil {
		return nil, err
	}
	return each(revisions, func(r *edges.Revision) *Revision {
		created := (&resource{obj: r.Object}).CreatedAt()
		return &Revision{r.Number, r.Current, optional(r.ChangeCause), created, r.Images, r.Object, r.Pods}
	}), nil
}

// Object returns the ReplicaSet or ControllerRevision that holds the revision.
func (m *Revision) Object() Resource { return NewResource(m.obj) }

func (m *Revision) podsScope() scopes.Scope { return m.pods }

// RolloutProgress is how far a rollout has come.
type RolloutProgress struct {
	DesiredReplicas, UpdatedReplicas int32
	Percent                          *float64
	Complete                         bool
}

func (m *workload) RolloutProgress() *RolloutProgress {
	status := m.RolloutStatus()
	if status == nil || m.obj.Kind == kinds.ReplicaSet {
		return nil
	}
	desired, updated := m.obj.Desired, *status.UpdatedReplicas
	progress := &RolloutProgress{DesiredReplicas: desired, UpdatedReplicas: updated}
	// Until the controller has seen the latest template, its counts are of the one before.
	if *orZero(status.ObservedGeneration) >= m.body().GetGeneration() {
		progress.Percent = percent(new(float64(min(updated, desired))), new(float64(desired)))
		progress.Complete = updated == desired && status.Replicas == desired && status.AvailableReplicas == desired
	}
	return progress
}
