package sim

import (
	"errors"
	"fmt"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// buffers spare each page of a list the growing of a few megabytes.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// continueFormat holds the moment of a paged list, and the index of its next object.
const continueFormat = "%d-%d"

func (q *request) get(w http.ResponseWriter) error {
	moment, err := q.current()
	if err != nil {
		return err
	}
	var body []byte
	err = q.each(moment, 0, func(_ int, o object) bool {
		if o.GetName() == q.name {
			body = q.as.object(nil, q.kind.groupVersionKind(), o)
		}
		return body == nil
	})
	if err != nil {
		return err
	}
	if body == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: q.kind.groupVersionKind().Group, Resource: q.kind.resource}, q.name)
	}
	w.Header().Set("Content-Type", q.as.contentType(false))
	_, _ = w.Write(body)
	return nil
}

// position returns the moment that a list shows, and the index that it starts at.
func (q *request) position() (moment, start int, err error) {
	moment, err = q.current()
	switch {
	case q.Continue != "" && q.versioned:
		return 0, 0, errors.New("specifying resource version is not allowed when using continue")
	case q.Continue != "":
		if _, err := fmt.Sscanf(q.Continue, continueFormat, &moment, &start); err != nil {
			return 0, 0, fmt.Errorf("continue key is not valid: %w", err)
		}
	case q.ResourceVersionMatch == metav1.ResourceVersionMatchExact, q.versioned && q.ResourceVersionMatch == "" && q.Limit > 0:
		moment = q.since
	}
	return moment, start, err
}

func (q *request) list(w http.ResponseWriter) error {
	moment, start, err := q.position()
	if err != nil {
		return err
	}
	var meta metav1.ListMeta
	if q.kind.stored() {
		meta.ResourceVersion = version(moment)
	}
	// An API server answers version 0 from its cache, and metrics-server everything, in one piece.
	paged := q.Limit > 0 && q.kind.stored() && q.ResourceVersion != "0"
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	items, count := (*buffer)[:0], int64(0)
	err = q.each(moment, start, func(index int, o object) bool {
		if paged && count == q.Limit {
			meta.Continue = fmt.Sprintf(continueFormat, moment, index)
			return false
		}
		items, count = q.as.item(items, o), count+1
		return true
	})
	*buffer = items
	if err != nil {
		return err
	}
	head, tail := q.as.list(q.kind.groupVersionKind(), &meta, len(items))
	w.Header().Set("Content-Type", q.as.contentType(false))
	for _, part := range [][]byte{head, items, tail} {
		_, _ = w.Write(part) // The client has left if this fails.
	}
	return nil
}
