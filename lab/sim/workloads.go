package sim

import (
	"maps"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// workload is what the kinds that hold a pod template have in common.
type workload struct {
	*template
	meta           metav1.ObjectMeta
	selector       *metav1.LabelSelector
	podTemplate    corev1.PodTemplateSpec
	desired, ready int32
}

func helmAnnotations(a *app) map[string]string {
	return map[string]string{"meta.helm.sh/release-name": a.name, "meta.helm.sh/release-namespace": a.namespace}
}

// workloadOf returns an app's workload. Its template lacks the labels named, which its controller adds to pods.
func (c *cluster) workloadOf(index int, added ...string) *workload {
	t, d := c.templateOf(index), c.roll(forWorkload, index)
	for _, label := range added {
		delete(t.labels, label)
	}
	w := &workload{
		template: t, desired: int32(t.pods), selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": t.name}},
		podTemplate: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: t.labels, Annotations: t.annotations}, Spec: t.spec},
		meta: metav1.ObjectMeta{
			Namespace: t.namespace, Name: t.name, UID: t.uid, ResourceVersion: oldVersion(&d), Generation: 1,
			CreationTimestamp: c.at(t.created), Labels: t.labels, Annotations: helmAnnotations(t.app),
		},
	}
	for slot := t.first; slot < t.first+t.pods; slot++ {
		if c.behaviorOf(index, slot) == running {
			w.ready++
		}
	}
	return w
}

// sign returns the metadata with its managedFields, given the members that own the rest of the spec, and the status.
func (w *workload) sign(manager, apiVersion, spec, status string) metav1.ObjectMeta {
	var owner types.UID
	if len(w.meta.OwnerReferences) > 0 {
		owner = w.meta.OwnerReferences[0].UID
	}
	fields := newFieldSet().add(`{`).metadata(w.meta.Annotations, w.meta.Labels, false, owner).add(`,"f:spec":{`, spec, `,"f:template":{`).
		metadata(w.annotations, w.labels, false, "").add(`,`).podSpec(&w.spec, false).add(`}}}`)
	w.meta.ManagedFields = []metav1.ManagedFieldsEntry{
		managed(manager, apiVersion, "", w.meta.CreationTimestamp, fields),
		managed("kube-controller-manager", apiVersion, "status", w.meta.CreationTimestamp, fieldSet{}.add(`{"f:status":{`, status, `}}`)),
	}
	return w.meta
}

const revisionAnnotation = "deployment.kubernetes.io/revision"

var (
	deploymentFields = leaves("progressDeadlineSeconds replicas revisionHistoryLimit selector") +
		`,"f:strategy":{"f:rollingUpdate":{".":{},` + leaves("maxSurge maxUnavailable") + `},"f:type":{}}`
	deploymentStatusFields = leaves("availableReplicas observedGeneration readyReplicas replicas updatedReplicas") + `,` +
		conditionFields("Available Progressing", "lastTransitionTime lastUpdateTime message reason status type")
	replicaSetFields       = leaves("replicas selector")
	replicaSetStatusFields = leaves("availableReplicas fullyLabeledReplicas observedGeneration readyReplicas replicas")
)

// deployment changes as when a delivery tool syncs it again, which rolls nothing out.
func (c *cluster) deployment(index int, state podState) object {
	if c.apps[index].kind != deployment {
		return nil
	}
	w := c.workloadOf(index, appsv1.DefaultDeploymentUniqueLabelKey)
	w.meta.Annotations[revisionAnnotation] = "1"
	if state.change > 0 {
		w.meta.ResourceVersion = version(int(state.change))
		w.meta.Annotations["example.com/synced-at"] = c.at(int(state.changed)).UTC().Format(time.RFC3339)
	}
	at, quarter := w.meta.CreationTimestamp, new(intstr.FromString("25%"))
	available := appsv1.DeploymentCondition{
		Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue, LastUpdateTime: at, LastTransitionTime: at,
		Reason: "MinimumReplicasAvailable", Message: "Deployment has minimum availability.",
	}
	if w.desired-w.ready > w.desired/4 {
		available.Status, available.Reason = corev1.ConditionFalse, "MinimumReplicasUnavailable"
		available.Message = "Deployment does not have minimum availability."
	}
	return &appsv1.Deployment{
		ObjectMeta: w.sign("helm", "apps/v1", deploymentFields, deploymentStatusFields),
		Spec: appsv1.DeploymentSpec{
			Replicas: &w.desired, Selector: w.selector, Template: w.podTemplate,
			RevisionHistoryLimit: new(int32(10)), ProgressDeadlineSeconds: new(int32(600)),
			Strategy: appsv1.DeploymentStrategy{
				Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: quarter, MaxUnavailable: quarter},
			},
		},
		Status: appsv1.DeploymentStatus{
			ObservedGeneration: 1, Replicas: w.desired, UpdatedReplicas: w.desired,
			ReadyReplicas: w.ready, AvailableReplicas: w.ready, UnavailableReplicas: w.desired - w.ready,
			Conditions: []appsv1.DeploymentCondition{available, {
				Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, LastUpdateTime: at, LastTransitionTime: at,
				Reason: "NewReplicaSetAvailable", Message: `ReplicaSet "` + w.name + "-" + w.revision + `" has successfully progressed.`,
			}},
		},
	}
}

func (c *cluster) replicaSet(index int) object {
	w := c.workloadOf(index)
	w.meta.Name, w.meta.UID, w.meta.OwnerReferences = w.name+"-"+w.revision, w.ownerUID, ownedBy("apps/v1", "Deployment", w.name, w.uid)
	maps.Copy(w.meta.Annotations, map[string]string{
		revisionAnnotation:                          "1",
		"deployment.kubernetes.io/desired-replicas": strconv.Itoa(w.pods),
		"deployment.kubernetes.io/max-replicas":     strconv.Itoa(w.pods + (w.pods+3)/4),
	})
	w.selector.MatchLabels[appsv1.DefaultDeploymentUniqueLabelKey] = w.revision
	return &appsv1.ReplicaSet{
		ObjectMeta: w.sign("kube-controller-manager", "apps/v1", replicaSetFields, replicaSetStatusFields),
		Spec:       appsv1.ReplicaSetSpec{Replicas: &w.desired, Selector: w.selector, Template: w.podTemplate},
		Status: appsv1.ReplicaSetStatus{
			ObservedGeneration: 1, Replicas: w.desired, FullyLabeledReplicas: w.desired, ReadyReplicas: w.ready, AvailableReplicas: w.ready,
		},
	}
}

func (c *cluster) statefulSet(index int) object {
	w := c.workloadOf(index, appsv1.ControllerRevisionHashLabelKey)
	const retain = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
	return &appsv1.StatefulSet{
		ObjectMeta: w.sign("helm", "apps/v1",
			leaves("persistentVolumeClaimRetentionPolicy podManagementPolicy replicas revisionHistoryLimit selector serviceName updateStrategy"),
			leaves("availableReplicas currentReplicas currentRevision observedGeneration readyReplicas replicas updateRevision updatedReplicas")),
		Spec: appsv1.StatefulSetSpec{
			Replicas: &w.desired, Selector: w.selector, Template: w.podTemplate, ServiceName: w.name,
			PodManagementPolicy: appsv1.ParallelPodManagement, RevisionHistoryLimit: new(int32(10)),
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},

			PersistentVolumeClaimRetentionPolicy: &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: retain, WhenScaled: retain},
		},
		Status: appsv1.StatefulSetStatus{
			ObservedGeneration: 1, Replicas: w.desired, CurrentReplicas: w.desired, UpdatedReplicas: w.desired,
			ReadyReplicas: w.ready, AvailableReplicas: w.ready, CurrentRevision: w.prefix + w.revision, UpdateRevision: w.prefix + w.revision,
		},
	}
}

func (c *cluster) daemonSet(index int) object {
	w := c.workloadOf(index, appsv1.ControllerRevisionHashLabelKey, "pod-template-generation")
	w.meta.Annotations[appsv1.DeprecatedTemplateGeneration] = "1"
	return &appsv1.DaemonSet{
		ObjectMeta: w.sign("helm", "apps/v1", leaves("revisionHistoryLimit selector updateStrategy"),
			leaves("currentNumberScheduled desiredNumberScheduled numberAvailable numberReady observedGeneration updatedNumberScheduled")),
		Spec: appsv1.DaemonSetSpec{
			Selector: w.selector, Template: w.podTemplate, RevisionHistoryLimit: new(int32(10)),
			UpdateStrategy: appsv1.DaemonSetUpdateStrategy{Type: appsv1.RollingUpdateDaemonSetStrategyType, RollingUpdate: &appsv1.RollingUpdateDaemonSet{
				MaxUnavailable: new(intstr.FromInt32(1)), MaxSurge: new(intstr.FromInt32(0)),
			}},
		},
		Status: appsv1.DaemonSetStatus{
			ObservedGeneration: 1, DesiredNumberScheduled: w.desired, CurrentNumberScheduled: w.desired, UpdatedNumberScheduled: w.desired,
			NumberReady: w.ready, NumberAvailable: w.ready, NumberUnavailable: w.desired - w.ready,
		},
	}
}

func (c *cluster) job(index int) object {
	w := c.workloadOf(index)
	status := batchv1.JobStatus{StartTime: &w.meta.CreationTimestamp, Active: w.ready, Ready: &w.ready}
	statusFields := leaves("active ready startTime")
	if c.behaviorOf(index, w.first) == completed {
		status.Succeeded, status.CompletionTime = w.desired, new(c.at(w.created+300))
		statusFields = leaves("completionTime conditions ready startTime succeeded")
		for _, condition := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete} {
			status.Conditions = append(status.Conditions, batchv1.JobCondition{
				Type: condition, Status: corev1.ConditionTrue, LastProbeTime: *status.CompletionTime, LastTransitionTime: *status.CompletionTime,
				Reason: batchv1.JobReasonCompletionsReached, Message: "Reached expected number of succeeded pods",
			})
		}
	}
	return &batchv1.Job{
		ObjectMeta: w.sign("helm", "batch/v1",
			leaves("backoffLimit completionMode completions manualSelector parallelism podReplacementPolicy selector suspend"), statusFields),
		Spec: batchv1.JobSpec{
			Parallelism: &w.desired, Completions: &w.desired, BackoffLimit: new(int32(6)), Template: w.podTemplate, Suspend: new(false),
			ManualSelector: new(true), Selector: &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: string(w.uid)}},
			CompletionMode: new(batchv1.NonIndexedCompletion), PodReplacementPolicy: new(batchv1.TerminatingOrFailed),
		},
		Status: status,
	}
}

var serviceFields = `,"f:spec":{"f:ports":{".":{},"k:{\"port\":80,\"protocol\":\"TCP\"}":{".":{},` + leaves("name port protocol targetPort") + `}},` +
	leaves("clusterIP clusterIPs internalTrafficPolicy ipFamilies ipFamilyPolicy selector sessionAffinity type") + `}}`

func (c *cluster) service(index int) object {
	id, d := c.identityOf(index), c.roll(forService, index)
	meta := metav1.ObjectMeta{
		Namespace: id.namespace, Name: id.name, UID: d.uid(), ResourceVersion: oldVersion(&d), CreationTimestamp: c.at(id.created),
		Labels: map[string]string{"app": id.name, "team": id.labels["team"]}, Annotations: helmAnnotations(id.app),
	}
	fields := make(fieldSet, 0, 768).add(`{`).metadata(meta.Annotations, meta.Labels, false, "").add(serviceFields)
	meta.ManagedFields = []metav1.ManagedFieldsEntry{managed("helm", "v1", "", meta.CreationTimestamp, fields)}
	ip := address(10<<24 | 96<<16 + 10 + index)
	if id.kind == statefulSet {
		ip = corev1.ClusterIPNone
	}
	return &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeClusterIP, Selector: map[string]string{"app": id.name}, ClusterIP: ip, ClusterIPs: []string{ip},
		Ports:           []corev1.ServicePort{{Name: "http", Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromInt32(c.portOf(index, 0))}},
		SessionAffinity: corev1.ServiceAffinityNone, InternalTrafficPolicy: new(corev1.ServiceInternalTrafficPolicyCluster),
		IPFamilies: []corev1.IPFamily{corev1.IPv4Protocol}, IPFamilyPolicy: new(corev1.IPFamilyPolicySingleStack),
	}}
}
