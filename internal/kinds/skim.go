package kinds

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// fieldsByType names fields of Kubernetes' Go types.
type fieldsByType map[reflect.Type][]string

// unstored is what [Kind.Scrub] removes from every kind.
var unstored = fieldsByType{reflect.TypeFor[metav1.ObjectMeta](): {"ManagedFields"}}

// unread is the bulk of what no hot field, term or health depends on. Decoding
// it would be most of the work of a sync. A test packs random objects both ways.
var unread = fieldsByType{
	reflect.TypeFor[metav1.ObjectMeta](): {"ManagedFields"},
	reflect.TypeFor[corev1.PodSpec]():    {"Affinity", "NodeSelector", "SecurityContext", "Tolerations", "TopologySpreadConstraints"},
	reflect.TypeFor[corev1.Container](): {
		"Args", "Command", "Lifecycle", "LivenessProbe", "Ports", "ReadinessProbe", "SecurityContext", "StartupProbe", "VolumeMounts",
	},
	reflect.TypeFor[corev1.EnvVar]():              {"Name", "Value"},
	reflect.TypeFor[corev1.EnvVarSource]():        {"FieldRef", "ResourceFieldRef"},
	reflect.TypeFor[corev1.VolumeProjection]():    {"DownwardAPI", "ServiceAccountToken"},
	reflect.TypeFor[corev1.ConfigMapProjection](): {"Items"},
	reflect.TypeFor[corev1.PodStatus]():           {"HostIPs", "PodIPs"},
	reflect.TypeFor[corev1.ContainerStatus]():     {"ContainerID", "Image", "ImageID", "User", "VolumeMounts"},
	reflect.TypeFor[corev1.NodeStatus]():          {"Images"},
}

// Skimmed is an object that was decoded only as far as [Kind.Pack] reads it,
// together with its whole encoding. It is good for nothing else.
type Skimmed struct {
	Object
	body []byte
}

var skims = sync.Pool{New: func() any { return new([]byte) }}

// Skim reads an object of the kind from protobuf, of which it keeps nothing.
// It returns nil for a kind that must be decoded whole.
func (k *Kind) Skim(encoded []byte) (*Skimmed, error) {
	if k.masks == nil || k.rules.scrub != nil {
		return nil, nil
	}
	masks, buffer := k.masks(), skims.Get().(*[]byte)
	defer skims.Put(buffer)
	body, err := masks.stored.apply((*buffer)[:0], encoded)
	s := &Skimmed{Object: k.New(), body: append([]byte(nil), body...)}
	if err == nil {
		*buffer, err = masks.read.apply(body[:0], s.body)
	}
	if err == nil {
		err = k.unmarshal(*buffer, s.Object)
	}
	if err != nil {
		return nil, fmt.Errorf("decode a %s: %w", k.Kind, err)
	}
	return s, nil
}

type masks struct{ stored, read mask }

func masksOf(message reflect.Type) func() masks {
	// An object's own metadata is its first field. That of a template in it is stored as it is.
	const throughMetadata = 2
	return sync.OnceValue(func() masks { return masks{maskOf(message, unstored)[:throughMetadata], maskOf(message, unread)} })
}

// mask takes fields out of a protobuf message. It is indexed by their numbers, and if empty takes none.
type mask []struct {
	drop bool
	// inner applies to a field that is a message itself.
	inner mask
}

func maskOf(message reflect.Type, dropped fieldsByType) (m mask) {
	for message.Kind() == reflect.Pointer || message.Kind() == reflect.Slice {
		message = message.Elem()
	}
	if message.Kind() != reflect.Struct {
		return nil
	}
	for field := range message.Fields() {
		// A tag reads bytes,17,rep,name=managedFields.
		_, rest, _ := strings.Cut(field.Tag.Get("protobuf"), ",")
		digits, _, _ := strings.Cut(rest, ",")
		number, err := strconv.Atoi(digits)
		if err != nil {
			continue
		}
		drop, inner := slices.Contains(dropped[message], field.Name), maskOf(field.Type, dropped)
		if drop || inner != nil {
			m = append(m, make(mask, max(0, number+1-len(m)))...)
			m[number].drop, m[number].inner = drop, inner
		}
	}
	return m
}

// lengthBytes is the size of each length that apply writes. A varint may be
// padded, which saves moving a message once its length is known.
const lengthBytes = 4

var errTooLong = errors.New("a field is longer than 256 MiB")

// apply appends to dst what the mask leaves of a message.
func (m mask) apply(dst, message []byte) ([]byte, error) {
	// The first kept bytes of message are yet to be appended.
	for kept := 0; ; {
		if kept == len(message) {
			return append(dst, message...), nil
		}
		number, kind, tag := protowire.ConsumeTag(message[kept:])
		if tag < 0 {
			return nil, protowire.ParseError(tag)
		}
		value := message[kept+tag:]
		size := protowire.ConsumeFieldValue(number, kind, value)
		switch {
		case size < 0:
			return nil, protowire.ParseError(size)
		case int(number) >= len(m) || !m[number].drop && (m[number].inner == nil || kind != protowire.BytesType):
			kept += tag + size
			continue
		case m[number].drop:
			dst = append(dst, message[:kept]...)
		default:
			inner, _ := protowire.ConsumeBytes(value)
			var err error
			if dst, err = m[number].inner.applyWithLength(append(dst, message[:kept+tag]...), inner); err != nil {
				return nil, err
			}
		}
		message, kept = value[size:], 0
	}
}

func (m mask) applyWithLength(dst, message []byte) ([]byte, error) {
	start := len(dst) + lengthBytes
	dst, err := m.apply(append(dst, make([]byte, lengthBytes)...), message)
	if err != nil {
		return nil, err
	}
	n := len(dst) - start
	if n >= 1<<(7*lengthBytes) {
		return nil, errTooLong
	}
	copy(dst[start-lengthBytes:], []byte{byte(n) | 0x80, byte(n>>7) | 0x80, byte(n>>14) | 0x80, byte(n >> 21)})
	return dst, nil
}
