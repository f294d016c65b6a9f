package sim

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
)

// encoding appends the parts of an answer in one media type. Kubernetes' own serializers want a list
// whole, and copy a watch event three times.
type encoding interface {
	contentType(stream bool) string
	object(to []byte, kind schema.GroupVersionKind, m message) []byte
	event(to []byte, what watch.EventType, kind schema.GroupVersionKind, m message) []byte
	// item adds to the items of a list.
	item(items []byte, m message) []byte
	// list returns what goes before and after that many bytes of items.
	list(kind schema.GroupVersionKind, meta *metav1.ListMeta, items int) (head, tail []byte)
}

// negotiate returns the first acceptable encoding, or nil. It offers no conversion, such as to a Table.
func negotiate(r *http.Request) encoding {
	for offer := range strings.SplitSeq(r.Header.Get("Accept"), ",") {
		switch media, parameters, _ := strings.Cut(strings.TrimSpace(offer), ";"); {
		case strings.Contains(parameters, "as="):
		case media == runtime.ContentTypeProtobuf:
			return asProtobuf{}
		case media == runtime.ContentTypeJSON, media == "*/*", media == "application/*", media == "":
			return asJSON{}
		}
	}
	return nil
}

// must is for encoding the simulator's own objects, which only a bug makes fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type asJSON struct{}

func (asJSON) contentType(bool) string { return runtime.ContentTypeJSON }

func (asJSON) object(to []byte, kind schema.GroupVersionKind, m message) []byte {
	m.GetObjectKind().SetGroupVersionKind(kind)
	return append(to, must(json.Marshal(m))...)
}

func (e asJSON) event(to []byte, what watch.EventType, kind schema.GroupVersionKind, m message) []byte {
	return append(e.object(fmt.Appendf(to, `{"type":%q,"object":`, what), kind, m), "}\n"...)
}

func (asJSON) item(items []byte, m message) []byte {
	if len(items) > 0 {
		items = append(items, ',')
	}
	return append(items, must(json.Marshal(m))...)
}

func (asJSON) list(kind schema.GroupVersionKind, meta *metav1.ListMeta, _ int) (head, tail []byte) {
	return fmt.Appendf(nil, `{"kind":"%sList","apiVersion":%q,"metadata":%s,"items":[`, kind.Kind, kind.GroupVersion(), must(json.Marshal(meta))), []byte("]}\n")
}

type asProtobuf struct{}

func (asProtobuf) contentType(stream bool) string {
	if stream {
		return runtime.ContentTypeProtobuf + ";stream=watch"
	}
	return runtime.ContentTypeProtobuf
}

// opening appends the start of a protobuf field that holds that many bytes.
func opening(to []byte, field byte, size int) []byte {
	return binary.AppendUvarint(append(to, field<<3|2), uint64(size))
}

func text(to []byte, field byte, s string) []byte { return append(opening(to, field, len(s)), s...) }

// scratch is several times the size of the largest object.
type scratch [64 << 10]byte

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// marshal lends m's encoding to use. Generated code fills a buffer from its end, so a roomy one
// spares the pass that measures m.
func marshal(m message, use func(encoded []byte) []byte) []byte {
	buffer := scratches.Get().(*scratch)
	defer scratches.Put(buffer)
	return use(buffer[len(buffer)-must(m.MarshalToSizedBuffer(buffer[:])):])
}

// envelope appends the magic number, and a runtime.Unknown up to its payload of that many bytes.
func envelope(to []byte, kind schema.GroupVersionKind, size int) []byte {
	typeMeta := text(text(make([]byte, 0, 96), 1, kind.GroupVersion().String()), 2, kind.Kind)
	return opening(append(opening(append(to, "k8s\x00"...), 1, len(typeMeta)), typeMeta...), 2, size)
}

func (asProtobuf) object(to []byte, kind schema.GroupVersionKind, m message) []byte {
	return marshal(m, func(encoded []byte) []byte { return append(envelope(to, kind, len(encoded)), encoded...) })
}

// event appends a frame: its length, and a WatchEvent whose RawExtension holds the object in its envelope.
func (asProtobuf) event(to []byte, what watch.EventType, kind schema.GroupVersionKind, m message) []byte {
	return marshal(m, func(encoded []byte) []byte {
		wrapper := envelope(make([]byte, 0, 128), kind, len(encoded))
		size := len(wrapper) + len(encoded)
		raw := opening(make([]byte, 0, 16), 1, size)
		head := opening(text(make([]byte, 0, 32), 1, string(what)), 2, len(raw)+size)
		to = binary.BigEndian.AppendUint32(to, uint32(len(head)+len(raw)+size))
		return append(append(append(append(to, head...), raw...), wrapper...), encoded...)
	})
}

func (asProtobuf) item(items []byte, m message) []byte {
	return marshal(m, func(encoded []byte) []byte { return append(opening(items, 2, len(encoded)), encoded...) })
}

func (asProtobuf) list(kind schema.GroupVersionKind, meta *metav1.ListMeta, items int) (head, tail []byte) {
	kind.Kind += "List"
	first := text(nil, 1, string(must(meta.Marshal())))
	return append(envelope(nil, kind, len(first)+items), first...), nil
}
