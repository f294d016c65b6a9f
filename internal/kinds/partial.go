package kinds

import (
	"fmt"
	"reflect"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
)

// neverStored is what [Kind.Scrub] removes from every kind.
var neverStored = wire.Fields{reflect.TypeFor[metav1.ObjectMeta](): {"ManagedFields"}}

// unusedByRules is the bulk of what no hot field, term or health depends on. Decoding
// it would be most of the work of a sync. A test packs random objects both ways.
var unusedByRules = wire.Fields{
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

// The numbers of the fields that are read without a decoder.
const (
	fieldMetadata = 1

	fieldName, fieldNamespace, fieldUID, fieldResourceVersion, fieldCreated = 1, 3, 5, 6, 8
)

// masks leave an object's body, and of that what its hot fields are worked out from.
type masks struct{ body, hot wire.Mask }

func masksOf(message reflect.Type) masks {
	// Cutting the mask short leaves the metadata of a nested template as it is.
	return masks{wire.MaskOf(message, neverStored)[:fieldMetadata+1], wire.MaskOf(message, unusedByRules)}
}

// Partial is an object of which only the identity is decoded. It is good for one call of [Kind.Pack] alone.
type Partial struct {
	metav1.PartialObjectMetadata
	kind *Kind
	// body lies in buffer, which is from the pool.
	body   []byte
	buffer *[]byte
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// DecodePartial reads an object of the kind from protobuf, of which it keeps nothing. It returns
// nil for one that must be decoded whole: a Secret, a watch's bookmark, or a broken one.
func (k *Kind) DecodePartial(encoded []byte) *Partial {
	if k.Codec != Protobuf || k.rules.Scrub != nil {
		return nil
	}
	s, r := &Partial{kind: k}, wire.Reader{}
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
	s.buffer = buffers.Get().(*[]byte)
	var err error
	if s.body, err = k.masks().body.Apply((*s.buffer)[:0], encoded); err != nil || r.Err != nil || s.Name == "" {
		return nil
	}
	return s
}

// Release gives up all but the identity. Packing does so too.
func (s *Partial) Release() {
	if s.buffer != nil {
		*s.buffer = s.body
		buffers.Put(s.buffer)
	}
	s.body, s.buffer = nil, nil
}

func (k *Kind) encodePartial(compressor *cache.Compressor, s *Partial) (r *cache.Record, err error) {
	if s.buffer == nil {
		return nil, fmt.Errorf("%s %s has been released", k.Kind, s.Name)
	}
	if k.rules.encodePartial != nil {
		r, err = k.rules.encodePartial(k, compressor, s)
	} else {
		r, err = k.encodeMasked(compressor, s, k.New())
	}
	if s.Release(); err != nil {
		return nil, fmt.Errorf("decode %s %s: %w", k.Kind, s.Name, err)
	}
	return r, nil
}

func (k *Kind) encodeMasked(compressor *cache.Compressor, s *Partial, into Object) (*cache.Record, error) {
	if err := withMasked(k.masks().hot, s.body, func(left []byte) error { return k.Codec.unmarshal(left, into) }); err != nil {
		return nil, err
	}
	return k.newRecord(compressor, into, s.body), nil
}

// withMasked lends what a mask leaves of a message.
func withMasked(mask wire.Mask, message []byte, use func(left []byte) error) (err error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	if *buffer, err = mask.Apply((*buffer)[:0], message); err != nil {
		return err
	}
	return use(*buffer)
}
