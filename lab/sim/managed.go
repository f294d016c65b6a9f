package sim

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// This file writes managedFields as an API server would. They are two fifths of a real pod.

// leaves returns the members of a field set that own the fields named, which spaces separate.
func leaves(names string) string {
	return `"f:` + strings.ReplaceAll(names, " ", `":{},"f:`) + `":{}`
}

// conditionFields returns the member that owns these fields of each of these conditions.
func conditionFields(conditions, names string) string {
	text := `"f:conditions":{".":{}`
	for condition := range strings.FieldsSeq(conditions) {
		text += `,"k:{\"type\":\"` + condition + `\"}":{".":{},` + leaves(names) + `}`
	}
	return text + `}`
}

func managed(manager, apiVersion, subresource string, at metav1.Time, fields []byte) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: apiVersion, Time: &at,
		FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{Raw: fields}, Subresource: subresource,
	}
}

// fieldSet is the JSON text of a set of fields, in the making.
type fieldSet []byte

func newFieldSet() fieldSet { return make(fieldSet, 0, 3072) }

func (f fieldSet) add(parts ...string) fieldSet {
	for _, part := range parts {
		f = append(f, part...)
	}
	return f
}

func (f fieldSet) addIf(present bool, text string) fieldSet {
	if present {
		return append(f, text...)
	}
	return f
}

func (f fieldSet) keys(name string, of map[string]string) fieldSet {
	f = f.add(`"f:`, name, `":{".":{}`)
	keys := slices.AppendSeq(make([]string, 0, 16), maps.Keys(of))
	slices.Sort(keys)
	for _, key := range keys {
		f = f.add(`,"f:`, key, `":{}`)
	}
	return f.add(`}`)
}

// metadata adds the member of that name. The owner is empty for none.
func (f fieldSet) metadata(annotations, labels map[string]string, generated bool, owner types.UID) fieldSet {
	f = f.add(`"f:metadata":{`)
	if len(annotations) > 0 {
		f = f.keys("annotations", annotations).add(`,`)
	}
	f = f.addIf(generated, `"f:generateName":{},`).keys("labels", labels)
	if owner != "" {
		f = f.add(`,"f:ownerReferences":{".":{},"k:{\"uid\":\"`, string(owner), `\"}":{}}`)
	}
	return f.add(`}`)
}

// podSpec adds the member "spec", for a template or for a pod.
func (f fieldSet) podSpec(spec *corev1.PodSpec, ofPod bool) fieldSet {
	f = f.add(`"f:spec":{"f:containers":{`)
	for i := range spec.Containers {
		f = f.addIf(i > 0, `,`).container(&spec.Containers[i])
	}
	for i := range spec.InitContainers {
		f = f.addIf(i == 0, `},"f:initContainers":{`).addIf(i > 0, `,`).container(&spec.InitContainers[i])
	}
	return f.add(`},"f:dnsPolicy":{},`).addIf(ofPod, `"f:enableServiceLinks":{},`).addIf(spec.NodeSelector != nil, `"f:nodeSelector":{},`).add(
		`"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{`).
		addIf(spec.SecurityContext.FSGroup != nil, `".":{},"f:fsGroup":{},"f:runAsNonRoot":{}`).add(
		`},"f:serviceAccount":{},"f:serviceAccountName":{},`,
		`"f:terminationGracePeriodSeconds":{},"f:volumes":{".":{},"k:{\"name\":\"config\"}":{".":{},`,
		`"f:configMap":{".":{},"f:defaultMode":{},"f:name":{}},"f:name":{}}}}`)
}

const probeFields = `{".":{},"f:failureThreshold":{},"f:httpGet":{".":{},"f:path":{},"f:port":{},"f:scheme":{}},` +
	`"f:periodSeconds":{},"f:successThreshold":{},"f:timeoutSeconds":{}},`

func (f fieldSet) container(c *corev1.Container) fieldSet {
	f = f.add(`"k:{\"name\":\"`, c.Name, `\"}":{".":{},`).addIf(c.Args != nil, `"f:args":{},`).add(`"f:env":{".":{}`)
	for _, v := range c.Env {
		f = f.add(`,"k:{\"name\":\"`, v.Name, `\"}":{".":{},"f:name":{},`).
			addIf(v.ValueFrom == nil, `"f:value":{}}`).addIf(v.ValueFrom != nil, `"f:valueFrom":{".":{},"f:fieldRef":{}}}`)
	}
	f = f.add(`},"f:image":{},"f:imagePullPolicy":{},`).addIf(c.LivenessProbe != nil, `"f:livenessProbe":`+probeFields).
		add(`"f:name":{},"f:ports":{".":{},"k:{\"containerPort\":`, strconv.Itoa(int(c.Ports[0].ContainerPort)),
			`,\"protocol\":\"TCP\"}":{".":{},"f:containerPort":{},"f:protocol":{}}},`).
		addIf(c.ReadinessProbe != nil, `"f:readinessProbe":`+probeFields).
		add(`"f:resources":{".":{},"f:limits":{".":{},`).addIf(len(c.Resources.Limits) > 1, `"f:cpu":{},`).
		add(`"f:memory":{}},"f:requests":{".":{},"f:cpu":{},"f:memory":{}}},`).
		addIf(c.SecurityContext != nil, `"f:securityContext":{".":{},"f:allowPrivilegeEscalation":{},"f:runAsUser":{}},`).
		add(`"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}`)
	for _, mount := range c.VolumeMounts {
		f = f.add(`,"f:volumeMounts":{".":{},"k:{\"mountPath\":\"`, mount.MountPath, `\"}":{".":{},"f:mountPath":{},"f:name":{},"f:readOnly":{}}}`)
	}
	return f.add(`}`)
}

var (
	// kubeletFields lacks the pod's address, and kubeletFieldsEnd.
	kubeletFields = `{"f:status":{` +
		conditionFields("ContainersReady Initialized PodReadyToStartContainers Ready", "lastProbeTime lastTransitionTime status type") +
		`,` + leaves("containerStatuses hostIP hostIPs phase podIP") + `,"f:podIPs":{".":{},"k:{\"ip\":\"`
	schedulerFields = []byte(`{"f:status":{` + conditionFields("PodScheduled", "lastProbeTime lastTransitionTime message reason status type") + `}}`)
)

const kubeletFieldsEnd = `\"}":{".":{},"f:ip":{}}},"f:startTime":{}}}`
