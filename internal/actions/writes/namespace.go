package writes

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/actions/remote"
	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const (
	namespaceAction = "namespaceCreate"
	quotaName       = "default"
)

// NamespaceOptions describe a new namespace.
type NamespaceOptions struct {
	Cluster, Name            string
	DisplayName, Description string
	Labels                   map[string]string
	// Quota is the hard limits of a ResourceQuota. Without any, none is made.
	Quota  map[string]string
	DryRun bool
}

// CreateNamespace creates a namespace, and then its quota. A result is nil
// where nothing was tried. A namespace stays even if its quota then fails.
func (w *Writer) CreateNamespace(ctx context.Context, opts NamespaceOptions) (namespace, quota *Result, _ error) {
	namespace = &Result{DryRun: opts.DryRun, Ref: view.Ref{Cluster: opts.Cluster, Kind: kinds.Namespace.GroupKind, Key: cache.Key{Name: opts.Name}}}
	if !w.Enabled {
		return nil, nil, w.refuse(ctx, namespaceAction, namespace.Ref, opts.DryRun)
	}
	client := w.connect(ctx, opts.Cluster)
	defer client.Close()
	if len(opts.Quota) == 0 {
		w.finish(ctx, namespaceAction, namespace, createNamespace(ctx, client, namespace, opts))
		w.waitForCache(ctx, namespace)
		return namespace, nil, nil
	}

	// Validate the quota first, by a dry run in a namespace that always exists.
	// Only an error in its spec counts, since a policy may reject everything in that namespace.
	quota = quotaResult(opts.Cluster, opts.Name, opts.DryRun)
	validation := quotaResult(opts.Cluster, metav1.NamespaceDefault, true)
	validationErr := createQuota(ctx, client, validation, opts.Quota)
	if validationErr != nil && strings.HasPrefix(remote.UserErrors(validationErr)[0].Field, "spec.") {
		w.finish(ctx, namespaceAction, quota, validationErr)
		return nil, quota, nil
	}
	w.finish(ctx, namespaceAction, namespace, createNamespace(ctx, client, namespace, opts))
	if namespace.Errors != nil {
		return namespace, nil, nil
	}
	// A caller who disconnects now must not leave a namespace without its quota.
	err := createQuota(context.WithoutCancel(ctx), client, quota, opts.Quota)
	if opts.DryRun && apierrors.IsNotFound(err) {
		// The request was authorized, and only the namespace is missing.
		err = adoptValidation(quota, validation, validationErr)
	}
	w.finish(ctx, namespaceAction, quota, err)
	w.waitForCache(ctx, namespace, quota)
	return namespace, quota, nil
}

func quotaResult(cluster, namespace string, dryRun bool) *Result {
	return &Result{DryRun: dryRun, Ref: view.Ref{Cluster: cluster, Kind: kinds.ResourceQuota.GroupKind, Key: cache.Key{Namespace: namespace, Name: quotaName}}}
}

// adoptValidation makes the validation of a quota the result of its dry run.
func adoptValidation(quota, validation *Result, err error) error {
	// The server validates an object before it finds that the name is taken.
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return unchecked("its namespace")
	}
	quota.Created, quota.response = true, validation.response
	if quota.response != nil {
		quota.response.SetNamespace(quota.Ref.Namespace)
	}
	return nil
}

func createNamespace(ctx context.Context, client *remote.Client, result *Result, opts NamespaceOptions) error {
	annotations := map[string]string{kinds.DisplayNameAnnotation: opts.DisplayName, kinds.DescriptionAnnotation: opts.Description}
	maps.DeleteFunc(annotations, func(_, text string) bool { return text == "" })
	return create(ctx, client, result, metav1.ObjectMeta{Labels: opts.Labels, Annotations: annotations}, fields{})
}

func createQuota(ctx context.Context, client *remote.Client, result *Result, hard map[string]string) error {
	// The server would refuse a malformed quantity without saying which.
	for _, name := range slices.Sorted(maps.Keys(hard)) {
		if !expression.IsQuantity(hard[name]) {
			return remote.Invalid("spec.hard["+name+"]", "%.100q is not a quantity, such as 500m, 4 or 16Gi", hard[name])
		}
	}
	return create(ctx, client, result, metav1.ObjectMeta{Annotations: map[string]string{}}, fields{"hard": hard})
}

// create makes an object of a core kind, with its creator among the annotations.
func create(ctx context.Context, client *remote.Client, result *Result, metadata metav1.ObjectMeta, spec fields) error {
	object, err := client.Object(ctx, result.Ref, "v1")
	if err != nil {
		return err
	}
	if name := creator(ctx, client, result); name != "" {
		metadata.Annotations[kinds.CreatorAnnotation] = name
	}
	metadata.Name = result.Ref.Name
	body := fields{"apiVersion": object.Version, "kind": result.Ref.Kind.Kind, "metadata": metadata, "spec": spec}
	return target{object, result}.send(ctx, remote.Write{Method: http.MethodPost, ContentType: runtime.ContentTypeJSON, Body: body})
}
