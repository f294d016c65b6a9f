package actions

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

// fieldManager is one for all callers, as kubectl's is, so that a colleague's apply is no conflict.
const fieldManager = "fleetgraph"

var errOutOfTime = Problem{Code: code.LimitExceeded, Message: "the operation ran out of time before this write was sent"}

// fields is a JSON object.
type fields = map[string]any

// nest returns the object that has value at a path, and nothing else.
func nest(value any, path ...string) any {
	for i := len(path) - 1; i >= 0; i-- {
		value = fields{path[i]: value}
	}
	return value
}

// handle is one object's place on an API server, and the result of the write to it.
type handle struct {
	*remote
	*Result
	at endpoint
}

// open locates the object that a result is about. The version may be empty.
func (r *remote) open(ctx context.Context, version string, result *Result) (*handle, error) {
	ref := result.Ref
	at, err := r.locate(ctx, ref.Kind.WithVersion(version))
	switch {
	case err != nil:
		return nil, err
	case ref.Name == "" || rest.IsValidPathSegmentName(ref.Name) != nil:
		return nil, invalid("metadata.name", "%.300q cannot be an object's name", ref.Name)
	case rest.IsValidPathSegmentName(ref.Namespace) != nil:
		return nil, invalid("metadata.namespace", "%.300q cannot be a namespace's name", ref.Namespace)
	case at.namespaced && ref.Namespace == "":
		return nil, invalid("metadata.namespace", "a %s needs a namespace", ref.Kind)
	case !at.namespaced && ref.Namespace != "":
		return nil, invalid("metadata.namespace", "a %s has no namespace", ref.Kind)
	}
	return &handle{r, result, at}, nil
}

// collection points a request at a resource of the object's group, in its namespace.
func (h *handle) collection(request *rest.Request, resource string) *rest.Request {
	return request.AbsPath(apiPath(h.at.GroupVersion())).NamespaceIfScoped(h.Ref.Namespace, h.at.namespaced).Resource(resource)
}

// read returns the object as the API server has it.
func (h *handle) read(ctx context.Context) (*unstructured.Unstructured, error) {
	o := &unstructured.Unstructured{}
	_, err := h.send(ctx, http.MethodGet, &o.Object, func(request *rest.Request) { h.collection(request, h.at.Resource).Name(h.Ref.Name) })
	return o, h.explainRouting(err)
}

// write sends a body as JSON, and keeps the answer in the result. Adjust may be nil.
func (h *handle) write(ctx context.Context, method, contentType string, body any, adjust func(*rest.Request)) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		panic(err) // bodies are decoded JSON, or Kubernetes' own types
	}
	if ctx.Err() != nil {
		return errOutOfTime
	}
	answer := &unstructured.Unstructured{}
	reply, err := h.send(ctx, method, &answer.Object, func(request *rest.Request) {
		h.collection(request, h.at.Resource).SetHeader("Content-Type", contentType).Body(encoded)
		if method != http.MethodPost {
			request.Name(h.Ref.Name)
		}
		if method != http.MethodDelete {
			request.Param("fieldManager", fieldManager).Param("fieldValidation", metav1.FieldValidationStrict)
		}
		if h.DryRun {
			request.Param("dryRun", metav1.DryRunAll)
		}
		if adjust != nil {
			adjust(request)
		}
	})
	if h.Ref.Kind != kinds.Secret.GroupKind {
		h.Warnings = append(h.Warnings, reply.warnings...)
	} else if len(reply.warnings) > 0 {
		h.warn("the API server gave a warning%s", withheld)
	}
	switch {
	case err == nil:
		h.answer, h.Created = answer, h.Created || reply.created
	case reply.sent && !h.DryRun && !isRefusal(err):
		return unknownOutcome{err}
	}
	return h.explainRouting(err)
}

func (h *handle) patch(ctx context.Context, kind types.PatchType, body any) error {
	return h.write(ctx, http.MethodPatch, string(kind), body, nil)
}

// misrouted reports whether the API server takes the object's path,
// /apis/GROUP/VERSION/namespaces/NAME, for that of something in the namespace NAME.
func (h *handle) misrouted() bool {
	return h.at.Group != "" && h.at.Resource == "namespaces" && !h.at.namespaced
}

// explainRouting keeps an object that exists from being reported as missing.
// The request is still tried, since an aggregated API may route it.
func (h *handle) explainRouting(err error) error {
	if h.misrouted() && apierrors.IsNotFound(err) {
		return h.unroutable()
	}
	return err
}

func (h *handle) unroutable() error {
	return Problem{Code: code.Unroutable, Message: fmt.Sprintf(
		"the API server cannot route a request for one %s by name: its plural is \"namespaces\", so %s/namespaces/%s "+
			"is read as a path inside a namespace; nothing was changed", h.Ref.Kind, apiPath(h.at.GroupVersion()), h.Ref.Name)}
}
