package kinds

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
)

// unstored is what [Kind.Scrub] removes from every kind.
var unstored = wire.Fields{reflect.TypeFor[metav1.ObjectMeta](): {"ManagedFields"}}

// unread is the bulk of what no hot field, term or health depends on. Decoding
// it would be most of the work of a sync. A test packs random objects both ways.
var unread = wire.Fields{
	reflect.TypeFor[corev1.PodSpec](): {"Affinity", "Hostname", "NodeSelector", "SecurityContext", "Tolerations", "TopologySpreadConstraints"},
	reflect.TypeFor[corev1.Container](): {
		"Args", "Command", "Lifecycle", "LivenessProbe", "Ports", "ReadinessProbe", "SecurityContext", "StartupProbe", "VolumeMounts",
	},
	reflect.TypeFor[corev1.EnvVar]():                   {"Name", "Value"},
	reflect.TypeFor[corev1.EnvVarSource]():             {"FieldRef", "ResourceFieldRef"},
	reflect.TypeFor[corev1.VolumeProjection]():         {"DownwardAPI", "ServiceAccountToken"},
	reflect.TypeFor[corev1.ConfigMapProjection]():      {"Items"},
	reflect.TypeFor[corev1.PodStatus]():                {"HostIP", "HostIPs", "PodIP", "PodIPs", "StartTime"},
	reflect.TypeFor[corev1.PodCondition]():             {"LastProbeTime", "LastTransitionTime"},
	reflect.TypeFor[corev1.ContainerStatus]():          {"ContainerID", "Image", "ImageID", "User", "VolumeMounts"},
	reflect.TypeFor[corev1.ContainerStateRunning]():    {"StartedAt"},
	reflect.TypeFor[corev1.ContainerStateTerminated](): {"ContainerID", "FinishedAt", "StartedAt"},
	reflect.TypeFor[corev1.NodeStatus]():               {"Images"},
}

// personal is what else tells a pod from its siblings. Its gist is what is left without that.
var personal = wire.Fields{
	reflect.TypeFor[metav1.ObjectMeta](): {"Annotations", "CreationTimestamp", "Name", "ResourceVersion", "UID"},
	reflect.TypeFor[corev1.PodSpec]():    {"NodeName"},
	// Admission names the token's volume at random.
	reflect.TypeFor[corev1.Volume](): {"Name"},
}

// The numbers of the fields that are read without a decoder.
const (
	fieldMetadata, fieldSpec = 1, 2
	fieldNodeName            = 10

	fieldName, fieldNamespace, fieldUID, fieldResourceVersion, fieldCreated = 1, 3, 5, 6, 8
)

// masks leave an object's body, and of that the gist from which its hot fields are worked out.
type masks struct{ body, gist wire.Mask }

func masksOf(message reflect.Type) func() masks {
	return sync.OnceValue(func() masks {
		dropped := maps.Clone(unread)
		if message == reflect.TypeFor[corev1.Pod]() {
			for inner, names := range personal {
				dropped[inner] = slices.Concat(dropped[inner], names)
			}
		}
		// The metadata of a template within the object is stored as it is.
		return masks{wire.MaskOf(message, unstored)[:fieldMetadata+1], wire.MaskOf(message, dropped)}
	})
}

// Skimmed is an object of which only the identity is decoded. It is good for [Kind.Pack] alone.
type Skimmed struct {
	metav1.PartialObjectMetadata
	kind *Kind
	body []byte
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// Skim reads an object of the kind from protobuf, of which it keeps nothing. It returns
// nil for one that must be decoded whole: a Secret, a watch's bookmark, or a broken one.
func (k *Kind) Skim(encoded []byte) *Skimmed {
	if k.masks == nil || k.rules.scrub != nil {
		return nil
	}
	s, r := &Skimmed{kind: k}, wire.Reader{}
	for number, value := range r.Fields(r.Field(encoded, fieldMetadata)) {
		switch number {
		case fieldName:
			s.Name = string(value)
		case fieldNamespace:
			s.Namespace = string(value)
		case fieldUID:
			s.UID = types.UID(value)
		case fieldResourceVersion:
			s.ResourceVersion = string(value)
		case fieldCreated:
			r.Check(s.CreationTimestamp.Unmarshal(value))
		}
	}
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	var err error
	if *buffer, err = k.masks().body.Apply((*buffer)[:0], encoded); err != nil || r.Err != nil || s.Name == "" {
		return nil
	}
	s.body = bytes.Clone(*buffer)
	return s
}

func (k *Kind) packSkimmed(packer *cache.Packer, s *Skimmed) (r *cache.Record, err error) {
	gist := buffers.Get().(*[]byte)
	defer buffers.Put(gist)
	if *gist, err = k.masks().gist.Apply((*gist)[:0], s.body); err == nil {
		if k.GroupKind == Pod.GroupKind {
			r, err = packPod(packer, s, *gist)
		} else {
			r, err = k.decodeAndPack(packer, *gist, s.body)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("decode %s %s: %w", k.Kind, s.Name, err)
	}
	return r, nil
}

func (k *Kind) decodeAndPack(packer *cache.Packer, encoded, body []byte) (*cache.Record, error) {
	o := k.New()
	if err := k.unmarshal(encoded, o); err != nil {
		return nil, err
	}
	return k.record(packer, o, body), nil
}

// packPod decodes only the first of a run of pods that have one gist.
func packPod(packer *cache.Packer, s *Skimmed, gist []byte) (*cache.Record, error) {
	// The mask has been through these bytes, so they are well formed.
	var reader wire.Reader
	node := string(reader.Field(reader.Field(s.body, fieldSpec), fieldNodeName))
	// Health depends on whether there is a node, so only pods that have one are twins.
	if node != "" {
		if twin := packer.PackTwin(gist, s.body, func(r *cache.Record) { identify(r, s); r.Node = node }); twin != nil {
			return twin, nil
		}
	}
	var pod corev1.Pod
	if err := pod.Unmarshal(gist); err != nil {
		return nil, err
	}
	// Such a volume's claim is named after the pod and the volume.
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Ephemeral != nil }) {
		return s.kind.decodeAndPack(packer, s.body, s.body)
	}
	pod.Name, pod.UID, pod.ResourceVersion, pod.CreationTimestamp = s.Name, s.UID, s.ResourceVersion, s.CreationTimestamp
	pod.Spec.NodeName = node
	r := s.kind.record(packer, &pod, s.body)
	if node != "" {
		packer.Note(gist, r)
	}
	return r, nil
}
