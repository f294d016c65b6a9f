package fleet

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
)

// pageSize is how many whole objects a list holds at a time.
const pageSize = 500

// endpoint is a collection on an API server.
type endpoint struct {
	group, version, resource string
	// namespace is empty for the whole cluster.
	namespace string
	// selector, if not empty, picks objects by label.
	selector string
	// typed objects decode to their Go type, and others to unstructured ones.
	typed                 bool
	namespaced, watchable bool
}

func (c *connection) request(at endpoint, opts metav1.ListOptions) *rest.Request {
	client, root := c.untyped, "/apis"
	if at.typed {
		client = c.typed
	}
	if at.group == "" {
		root = "/api"
	}
	opts.LabelSelector = at.selector
	// client-go's own retries would hide a failure for ten seconds or more.
	return client.Get().MaxRetries(0).
		AbsPath(root, at.group, at.version).NamespaceIfScoped(at.namespace, at.namespace != "").Resource(at.resource).
		SpecificallyVersionedParams(&opts, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// page fetches one page of a list.
func (c *connection) page(ctx context.Context, at endpoint, opts metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result := c.request(at, opts).Do(ctx)
	if at.typed {
		return result.Get()
	}
	list := &unstructured.UnstructuredList{}
	return list, result.Into(list)
}

// list visits a collection's current objects a page at a time, and returns its
// resourceVersion. It never asks for version 0, as an informer would: the
// server then ignores the page size, and may answer from the past.
func (c *connection) list(ctx context.Context, at endpoint, visit func(runtime.Object) error) (string, error) {
	opts := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := c.page(ctx, at, opts)
		if err != nil {
			return "", err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return "", err
		}
		if err := meta.EachListItem(page, visit); err != nil {
			return "", err
		}
		if opts.Continue = position.GetContinue(); opts.Continue == "" {
			return position.GetResourceVersion(), nil
		}
	}
}

// find lists one object by name, which takes no more than the right to list. It returns the
// object, or nil if there is none, and the resourceVersion of the list.
func (c *connection) find(ctx context.Context, at endpoint, key cache.Key, opts metav1.ListOptions) (found runtime.Object, resourceVersion string, err error) {
	at.namespace, opts.FieldSelector = key.Namespace, fields.OneTermEqualSelector(metav1.ObjectNameField, key.Name).String()
	page, err := c.page(ctx, at, opts)
	if err != nil {
		return nil, "", err
	}
	position, err := meta.ListAccessor(page)
	if err != nil {
		return nil, "", err
	}
	err = meta.EachListItem(page, func(o runtime.Object) error {
		// An aggregated API may ignore the selector.
		object, err := meta.Accessor(o)
		if err == nil && keyOf(object) == key {
			found = o
		}
		return err
	})
	return found, position.GetResourceVersion(), err
}

func (c *connection) watch(ctx context.Context, at endpoint, opts metav1.ListOptions) (watch.Interface, error) {
	opts.Watch, opts.AllowWatchBookmarks = true, true
	return c.request(at, opts).Watch(ctx)
}
