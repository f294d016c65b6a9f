package model

import (
	"slices"
	"strings"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// An edge to a kind is the same from every kind that has it, so most are
// written once here. The schema says which types offer which.

func (m *resource) eventsScope() view.Scope { return m.obj.Linked(kinds.Event) }

func (m *resource) configMapsScope() view.Scope { return m.obj.Linked(kinds.ConfigMap) }
func (m *resource) secretsScope() view.Scope    { return m.obj.Linked(kinds.Secret) }
func (m *resource) servicesScope() view.Scope   { return m.obj.Linked(kinds.Service) }
func (m *resource) ingressesScope() view.Scope  { return m.obj.Linked(kinds.Ingress) }

func (m *resource) serviceAccountsScope() view.Scope   { return m.obj.Linked(kinds.ServiceAccount) }
func (m *resource) endpointSlicesScope() view.Scope    { return m.obj.Linked(kinds.EndpointSlice) }
func (m *resource) networkPoliciesScope() view.Scope   { return m.obj.Linked(kinds.NetworkPolicy) }
func (m *resource) persistentVolumesScope() view.Scope { return m.obj.Linked(kinds.PersistentVolume) }

func (m *resource) persistentVolumeClaimsScope() view.Scope {
	return m.obj.Linked(kinds.PersistentVolumeClaim)
}

func (m *resource) podDisruptionBudgetsScope() view.Scope {
	return m.obj.Linked(kinds.PodDisruptionBudget)
}

func (m *resource) horizontalPodAutoscalersScope() view.Scope {
	return m.obj.Linked(kinds.HorizontalPodAutoscaler)
}

func (m *resource) podsScope() view.Scope      { return m.obj.Linked(kinds.Pod) }
func (m *resource) workloadsScope() view.Scope { return m.obj.LinkedWorkloads() }

func (m *resource) Children(filter *view.Filter, order *view.Order, first *int, after *string, last *int, before *string) (*ResourceConnection, error) {
	paging := view.Paging{First: first, After: after, Last: last, Before: before}
	return List(m.obj.View(), m.obj.Children(filter), filter, order, paging, NewResource)
}

func (m *workload) ServiceAccount() (*ServiceAccount, error) {
	return Maybe(NewServiceAccount)(m.obj.Follow(kinds.ServiceAccount))
}

// ServiceAccount returns the account that the pod runs as.
func (m *Pod) ServiceAccount() (*ServiceAccount, error) {
	return Maybe(NewServiceAccount)(m.obj.Follow(kinds.ServiceAccount))
}

// Service returns the service that the slice belongs to.
func (m *EndpointSlice) Service() (*Service, error) {
	return Maybe(NewService)(m.obj.Follow(kinds.Service))
}

// PersistentVolume returns the volume that the claim is bound to.
func (m *PersistentVolumeClaim) PersistentVolume() (*PersistentVolume, error) {
	return Maybe(NewPersistentVolume)(m.obj.Follow(kinds.PersistentVolume))
}

// StorageClass returns the class that the claim asks for.
func (m *PersistentVolumeClaim) StorageClass() (*StorageClass, error) {
	return Maybe(NewStorageClass)(m.obj.Follow(kinds.StorageClass))
}

// StorageClass returns the class that the volume belongs to.
func (m *PersistentVolume) StorageClass() (*StorageClass, error) {
	return Maybe(NewStorageClass)(m.obj.Follow(kinds.StorageClass))
}

// PersistentVolumeClaim returns the claim that the volume is reserved for.
func (m *PersistentVolume) PersistentVolumeClaim() (*PersistentVolumeClaim, error) {
	claim := m.src().Spec.ClaimRef
	if claim == nil {
		return nil, nil
	}
	return Maybe(NewPersistentVolumeClaim)(view.Reference{From: m.obj, Ref: kinds.Ref{
		Kind: kinds.PersistentVolumeClaim.GroupKind, Key: cache.Key{Namespace: claim.Namespace, Name: claim.Name}, UID: string(claim.UID),
	}}.Object())
}

// Object returns what the event is about.
func (m *Event) Object() (Resource, error) { return Maybe(NewResource)(m.obj.Follow(nil)) }

// Target returns what the autoscaler scales.
func (m *HorizontalPodAutoscaler) Target() (Resource, error) {
	return Maybe(NewResource)(m.obj.Follow(nil))
}

// Workload returns what the autoscaler scales, if that is a workload.
func (m *HorizontalPodAutoscaler) Workload() (Workload, error) {
	target, err := m.Target()
	workload, _ := target.(Workload)
	return workload, err
}

func (m *resource) References(kind *string) []*Reference {
	references := m.obj.References()
	if kind != nil {
		references = slices.DeleteFunc(references, func(r view.Reference) bool { return !strings.EqualFold(r.Kind.Kind, *kind) })
	}
	return each(references, newReference)
}

func (m *resource) Related(depth int, relations []kinds.Relation, customKinds []string) (*Topology, error) {
	t, err := m.obj.Related(depth, relations, customKinds)
	if err != nil {
		return nil, err
	}
	objects := each(t.Objects, func(o *view.Object) Resource { return NewResource(*o) })
	return &Topology{Objects: objects, Edges: each(t.Edges, newReference), Truncated: t.Truncated, Coverage: t.Coverage}, nil
}

// Topology is the result of a walk.
type Topology struct {
	Objects   []Resource
	Edges     []*Reference
	Truncated bool
	Coverage  view.Coverage
}

// Reference is an edge, whose target need not exist.
type Reference struct {
	Relation          kinds.Relation
	Group, Kind, Name string
	NamespaceName     *string
	Optional          bool

	edge *view.Reference
}

func newReference(r *view.Reference) *Reference {
	return &Reference{r.Relation, r.Kind.Group, r.Kind.Kind, r.Name, optional(r.Namespace), r.Optional, r}
}

// From returns the object that the edge starts from.
func (m *Reference) From() Resource { return NewResource(m.edge.From) }

// FromID returns that object's ID.
func (m *Reference) FromID() string { return m.edge.From.ID() }

// ToID returns the ID that the target has, or would have.
func (m *Reference) ToID() string { return m.edge.To().ID() }

// Missing reports whether the target does not exist, or is nil if that cannot be known.
func (m *Reference) Missing() *bool { return m.edge.Missing() }

// Object returns the target.
func (m *Reference) Object() (Resource, error) { return Maybe(NewResource)(m.edge.Object()) }
