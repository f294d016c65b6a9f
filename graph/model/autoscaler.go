package model

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CurrentReplicas returns the replicas that the autoscaler last saw, or nil before its first pass.
func (m *HorizontalPodAutoscaler) CurrentReplicas() *int32 {
	return m.reported(m.src().Status.CurrentReplicas)
}

// DesiredReplicas returns the replicas that the autoscaler last worked out, or nil before its first pass.
func (m *HorizontalPodAutoscaler) DesiredReplicas() *int32 {
	return m.reported(m.src().Status.DesiredReplicas)
}

// reported tells a count of zero from an empty status: every pass sets a condition.
func (m *HorizontalPodAutoscaler) reported(n int32) *int32 {
	if len(m.src().Status.Conditions) == 0 {
		return optional(n)
	}
	return &n
}

// AutoscalerMetric is a metric's target beside its last reading.
type AutoscalerMetric struct {
	Type, Name      string
	Container       *string
	DescribedObject *CrossVersionObjectReference
	Selector        *LabelSelector
	Target, Current *MetricValue
}

// MetricValue is a metric's target or reading.
type MetricValue struct {
	Value, AverageValue *Quantity
	AverageUtilization  *int32
}

// Metrics pairs targets with readings by their position, as kubectl does.
func (m *HorizontalPodAutoscaler) Metrics() []*AutoscalerMetric {
	readings := m.src().Status.CurrentMetrics
	metrics := each(m.src().Spec.Metrics, m.metric)
	for i, metric := range metrics[:min(len(metrics), len(readings))] {
		// Just after an edit, the reading in this position may be another metric's.
		if name, now := reading(&readings[i]); now != nil && name == metric.Name && string(readings[i].Type) == metric.Type {
			metric.Current = &MetricValue{newQuantity(nil, now.Value), newQuantity(nil, now.AverageValue), now.AverageUtilization}
		}
	}
	return metrics
}

func (m *HorizontalPodAutoscaler) metric(spec *autoscalingv2.MetricSpec) *AutoscalerMetric {
	metric := &AutoscalerMetric{Type: string(spec.Type)}
	var target autoscalingv2.MetricTarget
	var series *metav1.LabelSelector
	switch {
	case spec.Resource != nil:
		metric.Name, target = string(spec.Resource.Name), spec.Resource.Target
	case spec.ContainerResource != nil:
		metric.Name, target = string(spec.ContainerResource.Name), spec.ContainerResource.Target
		metric.Container = &spec.ContainerResource.Container
	case spec.Pods != nil:
		metric.Name, series, target = spec.Pods.Metric.Name, spec.Pods.Metric.Selector, spec.Pods.Target
	case spec.Object != nil:
		metric.Name, series, target = spec.Object.Metric.Name, spec.Object.Metric.Selector, spec.Object.Target
		metric.DescribedObject = newCrossVersionObjectReference(&m.resource, &spec.Object.DescribedObject)
	case spec.External != nil:
		metric.Name, series, target = spec.External.Metric.Name, spec.External.Metric.Selector, spec.External.Target
	}
	metric.Selector = newLabelSelector(&m.resource, series)
	metric.Target = &MetricValue{newQuantity(nil, target.Value), newQuantity(nil, target.AverageValue), target.AverageUtilization}
	return metric
}

func reading(status *autoscalingv2.MetricStatus) (name string, value *autoscalingv2.MetricValueStatus) {
	switch {
	case status.Resource != nil:
		return string(status.Resource.Name), &status.Resource.Current
	case status.ContainerResource != nil:
		return string(status.ContainerResource.Name), &status.ContainerResource.Current
	case status.Pods != nil:
		return status.Pods.Metric.Name, &status.Pods.Current
	case status.Object != nil:
		return status.Object.Metric.Name, &status.Object.Current
	case status.External != nil:
		return status.External.Metric.Name, &status.External.Current
	default:
		return "", nil
	}
}
