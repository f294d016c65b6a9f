package sim

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// This file makes the objects that come with an app, and that a gateway watches only once it is asked for them.

// companionMeta returns the metadata of an object that was installed with an app.
func (c *cluster) companionMeta(d *random, id *identity, suffix string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: id.namespace, Name: id.name + suffix, UID: d.uid(), ResourceVersion: oldVersion(d), CreationTimestamp: c.at(id.created),
		Labels: map[string]string{"app": id.name, "team": id.labels["team"]},
	}
}

// budget returns the disruption budget that three apps in five have. Its status ignores pods that are not ready.
func (c *cluster) budget(index int) object {
	d := c.roll(forBudget, index)
	if !d.percent(60) {
		return nil
	}
	id := c.identityOf(index)
	pods := int32(id.pods)
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: c.companionMeta(&d, &id, ""),
		Spec: policyv1.PodDisruptionBudgetSpec{
			MaxUnavailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": id.name}},
		},
		Status: policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: 1, CurrentHealthy: pods, DesiredHealthy: pods - 1, ExpectedPods: pods},
	}
}

// configMapsIn has two indexes for each app.
func configMapsIn(p *plan, namespace string) (from, to int) {
	from, to = p.appsIn(namespace)
	return 2 * from, 2 * to
}

// configMap returns the one that an app's pods mount, or at an odd index the one that a tenth of the apps left behind.
func (c *cluster) configMap(index int) object {
	d, suffix := c.roll(forConfigMap, index), "-config"
	if index%2 == 1 {
		if !d.percent(10) {
			return nil
		}
		suffix = "-config-old"
	}
	id := c.identityOf(index / 2)
	return &corev1.ConfigMap{
		ObjectMeta: c.companionMeta(&d, &id, suffix),
		Data:       map[string]string{"config.yaml": "workers: " + strconv.Itoa(1+d.intn(32)) + d.hex("\nsalt: ", 32) + "\n"},
	}
}

// event returns the scaling that three Deployments in ten had in the two hours before the start.
func (c *cluster) event(index int) object {
	d := c.roll(forEvent, index)
	if !d.percent(30) {
		return nil
	}
	id, at := c.identityOf(index), c.at(-d.intn(day/12))
	meta := c.companionMeta(&d, &id, d.hex(".", 16))
	meta.CreationTimestamp, meta.Labels = at, nil
	return &corev1.Event{
		ObjectMeta: meta, Type: corev1.EventTypeNormal, Reason: "ScalingReplicaSet", Count: 1, FirstTimestamp: at, LastTimestamp: at,
		Message:        "Scaled up replica set " + id.name + "-" + id.revision + " to " + strconv.Itoa(id.pods),
		Source:         corev1.EventSource{Component: "deployment-controller"},
		InvolvedObject: corev1.ObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Namespace: id.namespace, Name: id.name, UID: id.uid},
	}
}
