package writes

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/actions/audit"
	"github.com/fleetgraph/fleetgraph/internal/actions/manifest"
	"github.com/fleetgraph/fleetgraph/internal/actions/remote"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/filters"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

const (
	applyAction = "resourcesApply"
	// maxApplies bounds the objects of a manifest times the clusters that it goes to.
	maxApplies         = 10_000
	concurrentClusters = 16
	// crdTimeout is how long objects wait for a CRD in the same manifest to be served.
	crdTimeout, crdPollInterval = 10 * time.Second, 100 * time.Millisecond
)

var crdKind = cache.Kind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// ApplyOptions say what to apply, and where.
type ApplyOptions struct {
	Manifest string
	// Clusters must narrow the fleet in some way.
	Clusters filters.Filter
	// DefaultNamespace is for the namespaced objects that name none.
	DefaultNamespace string
	// Force takes over fields that others manage.
	Force, DryRun bool
}

// Applied is the outcome for one object of a manifest in one cluster.
type Applied struct {
	*Result
	// Document counts from 1, and starts at Line.
	Document, Line int
}

// Apply makes a server-side apply of each object in each cluster. Results are ordered by cluster
// and then as in the manifest. If it returns user errors, nothing was sent.
func (w *Writer) Apply(ctx context.Context, opts ApplyOptions) ([]Applied, code.UserErrors, error) {
	if !w.Enabled {
		return nil, nil, w.refuse(ctx, applyAction, view.Ref{}, opts.DryRun)
	}
	clusters, documents, err := planApply(view.FromContext(ctx).Fresh(), opts)
	if err != nil {
		errs := remote.UserErrors(err)
		audit.Log(ctx, w.Audit, applyAction, view.Ref{}, opts.DryRun, errs[0].Code)
		return nil, errs, nil
	}
	// Stop sending before the operation times out, which would lose the results so far.
	sending := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		sending, cancel = context.WithTimeout(ctx, time.Until(deadline)*4/5)
		defer cancel()
	}
	applied, results := make([]Applied, len(clusters)*len(documents)), make([]*Result, len(clusters)*len(documents))
	var group errgroup.Group
	group.SetLimit(concurrentClusters)
	for i, cluster := range clusters {
		group.Go(func() error {
			a := &applier{client: w.connect(ctx, cluster), opts: opts, crdDeadlines: map[cache.Kind]time.Time{}}
			defer a.client.Close()
			for j, d := range documents {
				result := &Result{Ref: view.Ref{Cluster: cluster}, DryRun: opts.DryRun}
				w.finish(ctx, applyAction, result, a.apply(sending, d.Object.DeepCopy(), result))
				at := i*len(documents) + j
				applied[at], results[at] = Applied{result, d.Number, d.Line}, result
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are in the results.
	w.waitForCache(ctx, results...)
	return applied, nil, nil
}

func planApply(v *view.View, opts ApplyOptions) ([]string, []manifest.Document, error) {
	clusters, err := pickClusters(v, opts.Clusters)
	if err != nil {
		return nil, nil, err
	}
	documents, err := manifest.Parse(opts.Manifest)
	if len(clusters)*len(documents) > maxApplies {
		return nil, nil, view.OverLimit("%d objects in %d clusters are more than the %d writes that one apply may make", len(documents), len(clusters), maxApplies)
	}
	return clusters, documents, err
}

// pickClusters fails where a list would only report a gap, since a write to the wrong set of clusters is costly.
func pickClusters(v *view.View, filter filters.Filter) (names []string, _ error) {
	switch {
	case filter.ClusterSelector != nil && strings.TrimSpace(*filter.ClusterSelector) == "":
		return nil, remote.Invalid("clusterSelector", "an empty selector would match every cluster")
	case filter.Clusters == nil && filter.ClusterSelector == nil && filter.ResourceGroups == nil:
		return nil, remote.Invalid("clusters", "no target clusters: give clusters, clusterSelector or resourceGroup")
	}
	for _, name := range filter.Clusters {
		if _, ok := v.Cluster(name); !ok {
			return nil, remote.UnknownCluster(v, "clusters", name)
		}
	}
	if err := v.ClustersUnread(); err != nil && len(filter.Clusters) == 0 {
		// The selector would pick from a part of the fleet.
		return nil, code.NewUserError("clusterSelector", code.Unavailable, "%s", err)
	}
	list, err := listing.New(v, listing.Request{Scope: scopes.Clusters(), Filter: &filter})
	if err != nil {
		return nil, err
	}
	for _, gap := range list.Coverage().Gaps {
		if gap.Reason == view.GapUnknownCluster {
			return nil, code.NewUserError("resourceGroup", code.NotFound, "the group's cluster %.100q is not in the fleet", gap.Cluster)
		}
	}
	for cluster := range list.All() {
		names = append(names, cluster.Name)
	}
	if len(names) == 0 {
		return nil, code.NewUserError("clusters", code.NotFound, "no cluster matches")
	}
	slices.Sort(names)
	return names, v.Err()
}

// applier applies a manifest's objects to one cluster, in order.
type applier struct {
	client *remote.Client
	opts   ApplyOptions
	// crdDeadlines holds the kinds of the CRDs applied so far, and until when to wait for each.
	crdDeadlines map[cache.Kind]time.Time
	// namespaces are those applied so far.
	namespaces []string
}

func (a *applier) apply(ctx context.Context, o *unstructured.Unstructured, result *Result) error {
	kind := o.GroupVersionKind()
	result.Ref.Kind, result.Ref.Key = kind.GroupKind(), cache.Key{Namespace: o.GetNamespace(), Name: o.GetName()}
	mapping, err := a.waitForMapping(ctx, kind)
	if ctx.Err() != nil {
		return remote.ErrOutOfTime
	}
	if err != nil {
		return err
	}
	result.Ref.Namespace = ""
	if mapping.Namespaced {
		result.Ref.Namespace = cmp.Or(o.GetNamespace(), a.opts.DefaultNamespace)
	}
	o.SetNamespace(result.Ref.Namespace)
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations", kinds.CreatorAnnotation)
	object, err := a.client.Object(ctx, result.Ref, kind.Version)
	if err != nil {
		return err
	}
	t := target{object, result}
	err = t.send(ctx, remote.Write{Method: http.MethodPatch, ContentType: string(types.ApplyYAMLPatchType), Body: o.Object, Force: a.opts.Force})
	switch {
	case a.opts.DryRun && apierrors.IsNotFound(err) && slices.Contains(a.namespaces, result.Ref.Namespace):
		return unchecked("its namespace")
	case err != nil:
		return err
	case result.Created:
		a.recordCreator(context.WithoutCancel(ctx), t)
	}

	// Later objects may depend on this one.
	switch result.Ref.Kind {
	case kinds.Namespace.GroupKind:
		a.namespaces = append(a.namespaces, o.GetName())
	case crdKind:
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		name, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		a.crdDeadlines[cache.Kind{Group: group, Kind: name}] = time.Now().Add(crdTimeout)
	}
	return nil
}

// waitForMapping maps a kind, and polls for one that the manifest has just defined.
func (a *applier) waitForMapping(ctx context.Context, kind schema.GroupVersionKind) (mapping remote.Mapping, err error) {
	deadline, defined := a.crdDeadlines[kind.GroupKind()]
	// If ctx ends, the last attempt's error stands.
	_ = wait.PollUntilContextCancel(ctx, crdPollInterval, true, func(ctx context.Context) (done bool, _ error) {
		mapping, err = a.client.Map(ctx, kind)
		switch {
		case err == nil || !defined || remote.UserErrors(err)[0].Code != code.NotServed:
		case a.opts.DryRun:
			err = unchecked("its CustomResourceDefinition")
		case time.Now().Before(deadline):
			a.client.Invalidate(kind.GroupVersion())
			return false, nil
		}
		return true, nil
	})
	return mapping, err
}

// recordCreator annotates an object that an apply has just created, which only the response reveals.
// The annotation is not part of the applied configuration, so no later apply removes it.
func (a *applier) recordCreator(ctx context.Context, t target) {
	name := creator(ctx, a.client, t.Result)
	if name == "" {
		return
	}
	if t.DryRun {
		// Annotations that the server accepted are a map, or absent.
		_ = unstructured.SetNestedField(t.response.Object, name, "metadata", "annotations", kinds.CreatorAnnotation)
		return
	}
	// The UID keeps the patch off a new object of the same name.
	metadata := fields{"uid": t.response.GetUID(), "annotations": fields{kinds.CreatorAnnotation: name}}
	warnings := t.Warnings
	err := t.patch(ctx, types.MergePatchType, fields{"metadata": metadata})
	t.Warnings = warnings // The patch repeats those of the apply.
	if err != nil {
		t.warn("the object was created, but recording its creator failed: %s", remote.UserErrors(err))
	}
}
