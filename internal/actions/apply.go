package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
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
	// definitionWait is how long the objects of a CRD in the same manifest wait for it to be served.
	definitionWait, definitionPace = 10 * time.Second, 100 * time.Millisecond
)

var definitionKind = cache.Kind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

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

// Applied is what became of one object of a manifest in one cluster.
type Applied struct {
	*Result
	// Document counts from 1, and starts at Line.
	Document, Line int
}

// Apply makes a server-side apply of each object in each cluster. Results go
// by cluster and then as the manifest does. With problems, nothing was sent.
func (w *Writer) Apply(ctx context.Context, opts ApplyOptions) ([]Applied, []Problem, error) {
	whole := &Result{DryRun: opts.DryRun}
	if !w.Writes {
		return nil, nil, w.refuse(ctx, applyAction, whole, errWritesOff)
	}
	clusters, documents, err := planApply(view.FromContext(ctx).Fresh(), opts)
	if err != nil {
		w.conclude(ctx, applyAction, whole, err)
		return nil, whole.Problems, nil
	}
	applied, results := make([]Applied, len(clusters)*len(documents)), make([]*Result, len(clusters)*len(documents))
	sending, cancel := leaveTimeToAnswer(ctx)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(concurrentClusters)
	for i, cluster := range clusters {
		group.Go(func() error {
			a := &applier{remote: w.connect(ctx, cluster), opts: opts, defined: map[cache.Kind]time.Time{}}
			defer a.close()
			for j, d := range documents {
				result := &Result{DryRun: opts.DryRun}
				w.conclude(ctx, applyAction, result, a.apply(sending, d.object.DeepCopy(), result))
				at := i*len(documents) + j
				applied[at], results[at] = Applied{result, d.number, d.line}, result
			}
			return nil
		})
	}
	_ = group.Wait() // Failures are in the results.
	w.awaitCache(ctx, results...)
	return applied, nil, nil
}

// leaveTimeToAnswer ends before the operation's time does, whose end would lose the results of what was sent.
func leaveTimeToAnswer(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(deadline)*4/5)
	}
	return context.WithCancel(ctx)
}

func planApply(v *view.View, opts ApplyOptions) (clusters []string, documents []document, err error) {
	if clusters, err = pickClusters(v, opts.Clusters); err != nil {
		return nil, nil, err
	}
	if documents, err = parseManifest(opts.Manifest); err != nil {
		return nil, nil, err
	}
	if len(clusters)*len(documents) > maxApplies {
		return nil, nil, view.OverLimit("%d objects in %d clusters are more than the %d writes that one apply may make", len(documents), len(clusters), maxApplies)
	}
	return clusters, documents, nil
}

// pickClusters refuses what a list would pass over, since a write to more or fewer clusters than were meant is costly.
func pickClusters(v *view.View, filter filters.Filter) (names []string, _ error) {
	switch {
	case filter.ClusterSelector != nil && strings.TrimSpace(*filter.ClusterSelector) == "":
		return nil, invalid("clusterSelector", "an empty selector would match every cluster")
	case filter.Clusters == nil && filter.ClusterSelector == nil && filter.ResourceGroups == nil:
		return nil, invalid("clusters", "say where to apply: give clusters, clusterSelector or resourceGroup")
	}
	for _, name := range filter.Clusters {
		if _, ok := v.Cluster(name); !ok {
			return nil, noCluster(v, "clusters", name)
		}
	}
	if err := v.ClustersUnread(); err != nil && len(filter.Clusters) == 0 {
		// The selector would pick from a part of the fleet.
		return nil, Problem{"clusterSelector", err.Error(), code.Unavailable}
	}
	list, err := listing.New(v, listing.Request{Scope: scopes.Clusters(), Filter: &filter})
	if err != nil {
		return nil, err
	}
	for _, gap := range list.Coverage().Gaps {
		if gap.Reason == view.GapUnknownCluster {
			return nil, Problem{"resourceGroup", fmt.Sprintf("the group's cluster %.100q is not in the fleet", gap.Cluster), code.NotFound}
		}
	}
	for cluster := range list.All() {
		names = append(names, cluster.Name)
	}
	if len(names) == 0 {
		return nil, Problem{"clusters", "no cluster matches", code.NotFound}
	}
	slices.Sort(names)
	return names, v.Err()
}

// applier applies a manifest's objects to one cluster, in turn.
type applier struct {
	*remote
	opts ApplyOptions
	// defined holds the kinds of the CRDs applied so far, and until when to wait for each.
	defined map[cache.Kind]time.Time
	// namespaces are those applied so far.
	namespaces []string
}

func (a *applier) apply(ctx context.Context, o *unstructured.Unstructured, result *Result) error {
	kind := o.GroupVersionKind()
	result.Ref = view.Ref{Cluster: a.cluster, Kind: kind.GroupKind(), Key: cache.Key{Namespace: o.GetNamespace(), Name: o.GetName()}}
	at, err := a.locateDefined(ctx, o)
	if ctx.Err() != nil {
		return errOutOfTime
	}
	if err != nil {
		return err
	}
	if result.Ref.Namespace = ""; at.namespaced {
		result.Ref.Namespace = cmp.Or(o.GetNamespace(), a.opts.DefaultNamespace)
	}
	o.SetNamespace(result.Ref.Namespace)
	unstructured.RemoveNestedField(o.Object, "metadata", "annotations", kinds.CreatorAnnotation)
	h, err := a.open(ctx, kind.Version, result)
	if err != nil {
		return err
	}
	err = h.write(ctx, http.MethodPatch, string(types.ApplyYAMLPatchType), o.Object, func(request *rest.Request) {
		request.Param("force", strconv.FormatBool(a.opts.Force))
	})
	switch {
	case a.opts.DryRun && apierrors.IsNotFound(err) && slices.Contains(a.namespaces, result.Ref.Namespace):
		return unchecked("its namespace")
	case err != nil:
		return err
	case result.Created:
		h.recordCreator(context.WithoutCancel(ctx))
	}
	a.note(o)
	return nil
}

func unchecked(what string) error {
	return Problem{Code: code.Unchecked, Message: "the API server cannot check this object, since a dry run does not create " + what}
}

// note remembers what later objects may depend on.
func (a *applier) note(o *unstructured.Unstructured) {
	switch o.GroupVersionKind().GroupKind() {
	case kinds.Namespace.GroupKind:
		a.namespaces = append(a.namespaces, o.GetName())
	case definitionKind:
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		a.defined[cache.Kind{Group: group, Kind: kind}] = time.Now().Add(definitionWait)
	}
}

// locateDefined finds an object's kind, and waits for one that the manifest has just defined.
func (a *applier) locateDefined(ctx context.Context, o *unstructured.Unstructured) (endpoint, error) {
	kind := o.GroupVersionKind()
	for {
		at, err := a.locate(ctx, kind)
		deadline, defined := a.defined[kind.GroupKind()]
		switch problem, _ := errors.AsType[Problem](err); {
		case problem.Code != code.NotServed || !defined:
			return at, err
		case a.opts.DryRun:
			return at, unchecked("its CustomResourceDefinition")
		case time.Now().After(deadline):
			return at, err
		}
		delete(a.discovered, kind.GroupVersion())
		select {
		case <-ctx.Done():
			return at, err
		case <-time.After(definitionPace):
		}
	}
}
