package model

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/edges"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

// Workload is an object that runs pods.
type Workload interface {
	Resource
	isWorkload()
}

// NewWorkload returns the model of a workload of any kind.
func NewWorkload(o view.Object) Workload {
	if m, ok := newBuiltIn(o).(Workload); ok {
		return m
	}
	return &CustomWorkload{workload{resource{obj: o}}}
}

// workload has the fields of every workload.
type workload struct{ resource }

func (*workload) isWorkload() {}

func (m *workload) DesiredReplicas() *int32 { return count(m.obj.Desired) }
func (m *workload) ReadyReplicas() *int32   { return count(m.obj.Ready) }
func (m *workload) Usage() *usage.Usage     { return usage.Of(m.obj) }

func (m *workload) Controller() (Workload, error) {
	return Maybe(NewWorkload)(edges.Owner(m.obj, m.obj.WorkloadController()))
}

func (m *Deployment) replicaSetsScope() scopes.Scope {
	return edges.Controlled(m.obj, kinds.ReplicaSet)
}
func (m *CronJob) jobsScope() scopes.Scope { return edges.Controlled(m.obj, kinds.Job) }

// RolloutStrategy is how a workload replaces its pods.
type RolloutStrategy struct {
	Type                     string
	MaxSurge, MaxUnavailable *intstr.IntOrString
	Partition                *int32
}

func (m *workload) Strategy() *RolloutStrategy {
	switch w := m.body().(type) {
	case *appsv1.Deployment:
		rolling := orZero(w.Spec.Strategy.RollingUpdate)
		return &RolloutStrategy{Type: string(w.Spec.Strategy.Type), MaxSurge: rolling.MaxSurge, MaxUnavailable: rolling.MaxUnavailable}
	case *appsv1.DaemonSet:
		rolling := orZero(w.Spec.UpdateStrategy.RollingUpdate)
		return &RolloutStrategy{Type: string(w.Spec.UpdateStrategy.Type), MaxSurge: rolling.MaxSurge, MaxUnavailable: rolling.MaxUnavailable}
	case *appsv1.StatefulSet:
		rolling := orZero(w.Spec.UpdateStrategy.RollingUpdate)
		return &RolloutStrategy{Type: string(w.Spec.UpdateStrategy.Type), MaxUnavailable: rolling.MaxUnavailable, Partition: rolling.Partition}
	default:
		return nil
	}
}

// RolloutStatus is a workload's replicas as its controller last saw them.
type RolloutStatus struct {
	ObservedGeneration                                          *int64
	Replicas, ReadyReplicas, AvailableReplicas                  int32
	UnavailableReplicas, UpdatedReplicas, TerminatingReplicas   *int32
	CurrentReplicas, FullyLabeledReplicas, MisscheduledReplicas *int32
	CurrentRevision, UpdateRevision                             *string
	CollisionCount                                              *int32

	of *workload
}

// Conditions returns the workload's conditions.
func (m *RolloutStatus) Conditions() []*Condition { return m.of.Conditions() }

func (m *workload) RolloutStatus() *RolloutStatus {
	switch w := m.body().(type) {
	case *appsv1.Deployment:
		s := &w.Status
		return &RolloutStatus{
			of: m, ObservedGeneration: optional(s.ObservedGeneration), CollisionCount: s.CollisionCount,
			Replicas: s.Replicas, ReadyReplicas: s.ReadyReplicas, AvailableReplicas: s.AvailableReplicas,
			UnavailableReplicas: &s.UnavailableReplicas, UpdatedReplicas: &s.UpdatedReplicas, TerminatingReplicas: s.TerminatingReplicas,
		}
	case *appsv1.StatefulSet:
		s := &w.Status
		return &RolloutStatus{
			of: m, ObservedGeneration: optional(s.ObservedGeneration), CollisionCount: s.CollisionCount,
			Replicas: s.Replicas, ReadyReplicas: s.ReadyReplicas, AvailableReplicas: s.AvailableReplicas,
			UpdatedReplicas: &s.UpdatedReplicas, CurrentReplicas: &s.CurrentReplicas,
			CurrentRevision: optional(s.CurrentRevision), UpdateRevision: optional(s.UpdateRevision),
		}
	case *appsv1.DaemonSet:
		s := &w.Status
		return &RolloutStatus{
			of: m, ObservedGeneration: optional(s.ObservedGeneration), CollisionCount: s.CollisionCount,
			Replicas: s.CurrentNumberScheduled, ReadyReplicas: s.NumberReady, AvailableReplicas: s.NumberAvailable,
			UnavailableReplicas: &s.NumberUnavailable, UpdatedReplicas: &s.UpdatedNumberScheduled, MisscheduledReplicas: &s.NumberMisscheduled,
		}
	case *appsv1.ReplicaSet:
		s := &w.Status
		return &RolloutStatus{
			of: m, ObservedGeneration: optional(s.ObservedGeneration),
			Replicas: s.Replicas, ReadyReplicas: s.ReadyReplicas, AvailableReplicas: s.AvailableReplicas,
			FullyLabeledReplicas: &s.FullyLabeledReplicas, TerminatingReplicas: s.TerminatingReplicas,
		}
	default:
		return nil
	}
}

// CustomWorkload is an object of a custom kind that controls pods.
type CustomWorkload struct{ workload }

// Template returns spec.template, if that is a pod template.
func (m *CustomWorkload) Template() *PodTemplate {
	return newPodTemplate(&m.resource, m.obj.Kind.PodTemplate(m.body()))
}

// Selector returns spec.selector, if that is a label selector or, as in a
// ReplicationController, a plain set of labels.
func (m *CustomWorkload) Selector() *LabelSelector {
	content := m.body().(*unstructured.Unstructured).Object
	if labels, found, _ := unstructured.NestedStringMap(content, "spec", "selector"); found {
		return selectorOfLabels(&m.resource, labels)
	}
	var selector metav1.LabelSelector
	parts, found, _ := unstructured.NestedMap(content, "spec", "selector")
	if !found || runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(parts, &selector, true) != nil {
		return nil
	}
	return newLabelSelector(&m.resource, &selector)
}
