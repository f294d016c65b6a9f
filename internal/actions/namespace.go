package actions

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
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
	if !w.Writes {
		return nil, nil, w.refuse(ctx, namespaceAction, namespace, errWritesOff)
	}
	r := w.connect(ctx, opts.Cluster)
	defer r.close()
	if len(opts.Quota) == 0 {
		w.conclude(ctx, namespaceAction, namespace, r.createNamespace(ctx, namespace, opts))
		w.awaitCache(ctx, namespace)
		return namespace, nil, nil
	}

	quota = quotaResult(opts.Cluster, opts.Name, opts.DryRun)
	// No quota can be tried in a namespace that is yet to be made, so it is tried in one that is always there.
	trial := quotaResult(opts.Cluster, metav1.NamespaceDefault, true)
	trialErr := r.createQuota(ctx, trial, opts.Quota)
	// Only a fault in its spec counts, since a policy may refuse whatever goes to that namespace.
	if trialErr != nil && strings.HasPrefix(problemsOf(trialErr, trial.Ref)[0].Field, "spec.") {
		w.conclude(ctx, namespaceAction, quota, trialErr)
		return nil, quota, nil
	}
	err := r.createNamespace(ctx, namespace, opts)
	if w.conclude(ctx, namespaceAction, namespace, err); err != nil {
		return namespace, nil, nil
	}
	// Having begun, finish: a client that hangs up must not leave a namespace without limits.
	err = r.createQuota(context.WithoutCancel(ctx), quota, opts.Quota)
	if opts.DryRun && apierrors.IsNotFound(err) {
		// The caller's rights have passed, and only the namespace is missing.
		err = adoptTrial(quota, trial, trialErr)
	}
	w.conclude(ctx, namespaceAction, quota, err)
	w.awaitCache(ctx, namespace, quota)
	return namespace, quota, nil
}

func quotaResult(cluster, namespace string, dryRun bool) *Result {
	return &Result{DryRun: dryRun, Ref: view.Ref{Cluster: cluster, Kind: kinds.ResourceQuota.GroupKind, Key: cache.Key{Namespace: namespace, Name: quotaName}}}
}

// adoptTrial makes the trial of a quota the result of its dry run.
func adoptTrial(quota, trial *Result, trialErr error) error {
	// The server validates an object before it finds the name taken.
	if trialErr != nil && !apierrors.IsAlreadyExists(trialErr) {
		return unchecked("its namespace")
	}
	if quota.Created, quota.answer = true, trial.answer; quota.answer != nil {
		quota.answer.SetNamespace(quota.Ref.Namespace)
	}
	return nil
}

func (r *remote) createNamespace(ctx context.Context, result *Result, opts NamespaceOptions) error {
	annotations := map[string]string{kinds.DisplayNameAnnotation: opts.DisplayName, kinds.DescriptionAnnotation: opts.Description}
	maps.DeleteFunc(annotations, func(_, text string) bool { return text == "" })
	return r.create(ctx, result, metav1.ObjectMeta{Labels: opts.Labels, Annotations: annotations}, fields{})
}

func (r *remote) createQuota(ctx context.Context, result *Result, hard map[string]string) error {
	// The server would refuse a malformed quantity without saying which.
	for _, name := range slices.Sorted(maps.Keys(hard)) {
		if !expression.IsQuantity(hard[name]) {
			return invalid("spec.hard["+name+"]", "%.100q is not a quantity, such as 500m, 4 or 16Gi", hard[name])
		}
	}
	return r.create(ctx, result, metav1.ObjectMeta{Annotations: map[string]string{}}, fields{"hard": hard})
}

// create makes an object of a core kind, with its creator among the annotations.
func (r *remote) create(ctx context.Context, result *Result, metadata metav1.ObjectMeta, spec fields) error {
	h, err := r.open(ctx, corev1.SchemeGroupVersion.Version, result)
	if err != nil {
		return err
	}
	if name, known := h.creatorName(ctx); known {
		metadata.Annotations[kinds.CreatorAnnotation] = name
	}
	metadata.Name = result.Ref.Name
	body := fields{"apiVersion": h.at.Version, "kind": result.Ref.Kind.Kind, "metadata": metadata, "spec": spec}
	return h.write(ctx, http.MethodPost, runtime.ContentTypeJSON, body, nil)
}
