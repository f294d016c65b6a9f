package kinds

import (
	"bytes"
	"slices"
	"strings"

	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
)

// Serializer returns the serializer for a REST client that lists and watches [Protobuf] kinds.
// It is client-go's, except that it yields a [Partial] for each object that need not be decoded
// whole. wrapFramer wraps the framer of protobuf watches, so that the caller can buffer them.
func Serializer(wrapFramer func(runtime.Framer) runtime.Framer) runtime.NegotiatedSerializer {
	media := slices.Clone(scheme.Codecs.SupportedMediaTypes())
	for i := range media {
		if media[i].MediaType == runtime.ContentTypeProtobuf {
			stream := *media[i].StreamSerializer
			stream.Serializer, stream.Framer = eventDecoder{stream.Serializer}, wrapFramer(stream.Framer)
			media[i].Serializer, media[i].StreamSerializer = partialDecoder{media[i].Serializer}, &stream
		}
	}
	return withMediaTypes{scheme.Codecs.WithoutConversion(), media}
}

type withMediaTypes struct {
	runtime.NegotiatedSerializer
	media []runtime.SerializerInfo
}

// SupportedMediaTypes implements [runtime.NegotiatedSerializer].
func (w withMediaTypes) SupportedMediaTypes() []runtime.SerializerInfo { return w.media }

// partialDecoder yields a [Partial] for each object of a watch or a list. It leaves all
// other input, and the reporting of malformed input, to the serializer that it wraps.
type partialDecoder struct{ runtime.Serializer }

// Decode implements [runtime.Decoder].
func (d partialDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	if envelope, ok := bytes.CutPrefix(data, []byte(wire.EnvelopePrefix)); ok && into == nil {
		if o, kind := decodeEnvelope(envelope); o != nil {
			return o, &kind, nil
		}
	}
	return d.Serializer.Decode(data, defaults, into)
}

// decodeEnvelope returns a [Partial], a list of them, or nil.
func decodeEnvelope(envelope []byte) (runtime.Object, schema.GroupVersionKind) {
	var r wire.Reader
	var meta runtime.TypeMeta
	r.Check(meta.Unmarshal(r.Field(envelope, wire.EnvelopeTypeMeta)))
	encoded, gvk := r.Field(envelope, wire.EnvelopeRaw), meta.GroupVersionKind()
	name, isList := strings.CutSuffix(gvk.Kind, "List")
	kind := Lookup(cache.Kind{Group: gvk.Group, Kind: name})
	if r.Err != nil || kind == nil || kind.Version != gvk.Version {
		return nil, gvk
	}
	if isList {
		return kind.decodePartialList(encoded), gvk
	}
	if o := kind.DecodePartial(encoded); o != nil {
		return o, gvk
	}
	return nil, gvk
}

// decodePartialList returns nil unless every item can be a [Partial].
func (k *Kind) decodePartialList(encoded []byte) runtime.Object {
	var r wire.Reader
	list := &metainternal.List{}
	for number, value := range r.Fields(encoded) {
		switch number {
		case wire.ListMeta:
			r.Check(list.ListMeta.Unmarshal(value))
		case wire.ListItems:
			item := k.DecodePartial(value)
			if item == nil {
				return nil
			}
			list.Items = append(list.Items, item)
		}
	}
	if r.Err != nil {
		return nil
	}
	return list
}

// eventDecoder decodes a watch event without copying its object. That is safe because
// client-go decodes the object before it reads the next event into the same buffer.
type eventDecoder struct{ runtime.Serializer }

// Decode implements [runtime.Decoder].
func (d eventDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	event, ok := into.(*metav1.WatchEvent)
	if !ok {
		return d.Serializer.Decode(data, defaults, into)
	}
	const fieldType, fieldObject, fieldRaw = 1, 2, 1
	var r wire.Reader
	event.Type, event.Object.Raw = string(r.Field(data, fieldType)), r.Field(r.Field(data, fieldObject), fieldRaw)
	return event, nil, r.Err
}
