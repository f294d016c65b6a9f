package model

import "github.com/fleetgraph/fleetgraph/internal/view"

// Problem is something that is unhealthy.
type Problem struct{ obj view.Object }

// NewProblem returns the model of one of [view.Problems].
func NewProblem(o view.Object) *Problem { return &Problem{o} }

// Object returns what is unhealthy.
func (m *Problem) Object() Resource { return NewResource(m.obj) }

// Workload returns the same, if it is a workload.
func (m *Problem) Workload() Workload {
	workload, _ := m.Object().(Workload)
	return workload
}

// Reason returns the cause in a word.
func (m *Problem) Reason() string {
	reason, _ := m.obj.Cause()
	return reason
}

// Message returns the cause in a line.
func (m *Problem) Message() string {
	_, message := m.obj.Cause()
	return message
}

func (m *Problem) podsScope() view.Scope       { return m.obj.FailingPods() }
func (m *Cluster) problemsScope() view.Scope   { return view.Problems().In(m.obj) }
func (m *Namespace) problemsScope() view.Scope { return view.Problems().In(m.obj) }
