package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/fleetgraph/fleetgraph/lab/sim"
)

// state maps each object's cluster, namespace and name to its UID and resourceVersion.
type state map[string]string

const stateFields = `cluster { name } namespaceName name uid resourceVersion`

func (s state) add(object gjson.Result) error {
	key := path.Join(object.Get("cluster.name").Str, object.Get("namespaceName").Str, object.Get("name").Str)
	if _, twice := s[key]; twice {
		return fmt.Errorf("%s is there twice", key)
	}
	s[key] = object.Get("uid").Str + " " + object.Get("resourceVersion").Str
	return nil
}

// differs returns an error that names the first few objects that are not as in the source.
func (s state) differs(source state) error {
	keys := maps.Clone(source)
	maps.Copy(keys, s)
	maps.DeleteFunc(keys, func(key, _ string) bool { return s[key] == source[key] })
	if len(keys) == 0 {
		return nil
	}
	var examples []string
	for _, key := range slices.Sorted(maps.Keys(keys))[:min(3, len(keys))] {
		examples = append(examples, fmt.Sprintf("%s is %q, not %q", key, s[key], source[key]))
	}
	return fmt.Errorf("%d differ from the source: %s", len(keys), strings.Join(examples, "; "))
}

// lists maps the gateway's lists to the API's paths, for every kind that the simulator fills.
var lists = map[string]string{
	"pods": "/api/v1/pods", "clusterNodes": "/api/v1/nodes", "namespaces": "/api/v1/namespaces", "services": "/api/v1/services",
	"deployments": "/apis/apps/v1/deployments", "replicaSets": "/apis/apps/v1/replicasets",
	"statefulSets": "/apis/apps/v1/statefulsets", "daemonSets": "/apis/apps/v1/daemonsets", "jobs": "/apis/batch/v1/jobs",
}

// settle stops the churn, and waits until the gateway and the verifiers hold what client-go lists.
func (r *run) settle(ctx context.Context, verifiers []*verifier) error {
	r.fleet.SetChurn(0)
	r.report.objects = 0
	for list, apiPath := range lists {
		source, err := r.listSource(ctx, apiPath)
		if err != nil {
			return err
		}
		r.report.objects += len(source)
		if err := eventually(ctx, func() error { return r.gateway.holds(ctx, list, source) }); err != nil {
			return fmt.Errorf("the gateway's %s: %w", list, err)
		}
		if list != "pods" {
			continue
		}
		for _, w := range verifiers {
			if err := eventually(ctx, func() error { return w.holds(source) }); err != nil {
				return fmt.Errorf("the pods of the subscriber over %s: %w", w.over, err)
			}
		}
	}
	return nil
}

func (r *run) listSource(ctx context.Context, apiPath string) (state, error) {
	source := state{}
	for i := range r.clusters {
		config := r.fleet.Config(i)
		config.ContentType = runtime.ContentTypeProtobuf
		client, err := kubernetes.NewForConfig(config)
		if err != nil {
			return nil, err
		}
		err = pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.CoreV1().RESTClient().Get().AbsPath(apiPath).VersionedParams(&options, metav1.ParameterCodec).Do(ctx).Get()
		}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			o := item.(metav1.Object)
			source[path.Join(sim.Name(i), o.GetNamespace(), o.GetName())] = string(o.GetUID()) + " " + o.GetResourceVersion()
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("list %s in %s: %w", apiPath, sim.Name(i), err)
		}
	}
	return source, nil
}

// holds returns an error unless a list is complete and equals the source.
func (g *gateway) holds(ctx context.Context, list string, source state) error {
	held := state{}
	op := operation{Variables: map[string]any{}, Query: `query ($after: String) { list: ` + list + `(first: 2000, after: $after) {
		coverage { complete gaps { cluster reason } } pageInfo { hasNextPage endCursor } items { ` + stateFields + ` } } }`}
	for {
		data, err := g.query(ctx, op)
		if err != nil {
			return err
		}
		if !data.Get("list.coverage.complete").Bool() {
			return fmt.Errorf("there are gaps: %s", data.Get("list.coverage.gaps").Raw)
		}
		for _, item := range data.Get("list.items").Array() {
			if err := held.add(item); err != nil {
				return err
			}
		}
		if !data.Get("list.pageInfo.hasNextPage").Bool() {
			return held.differs(source)
		}
		op.Variables["after"] = data.Get("list.pageInfo.endCursor").Str
	}
}

// verifier follows every pod from start to end, on one connection.
type verifier struct {
	over transport

	mu sync.Mutex
	// pods holds each object's JSON by its ID.
	pods map[string]string
	// err is why the stream ended.
	err error
}

func (r *run) verifier(ctx context.Context, over transport) *verifier {
	w := &verifier{over: over, pods: map[string]string{}}
	go func() {
		err := w.follow(ctx, r)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.err = err
	}()
	return w
}

func (w *verifier) follow(ctx context.Context, r *run) error {
	s, err := r.gateway.open(ctx, w.over, operation{Query: `subscription { pods { reset changes { type id object { ` + stateFields + ` } } } }`})
	if err != nil {
		return err
	}
	defer s.drop()
	for first := true; ; first = false {
		data, err := s.next()
		if err != nil {
			return err
		}
		// A reset would mend whatever went wrong before it, so the report counts them.
		if data.Get("pods.reset").Bool() && !first {
			r.report.resets.Add(1)
		}
		if err := w.apply(data.Get("pods")); err != nil {
			return err
		}
	}
}

func (w *verifier) apply(payload gjson.Result) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if payload.Get("reset").Bool() {
		clear(w.pods)
	}
	for _, change := range payload.Get("changes").Array() {
		// Copies let go of the payload.
		id, kind := strings.Clone(change.Get("id").Str), change.Get("type").Str
		if _, held := w.pods[id]; held == (kind == "ADDED") {
			return errors.New("a change does not fit what came before: " + change.Raw)
		}
		w.pods[id] = strings.Clone(change.Get("object").Raw)
		if kind == "DELETED" || kind == "LEFT" {
			delete(w.pods, id)
		}
	}
	return nil
}

func (w *verifier) holds(source state) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return fmt.Errorf("its stream ended: %w", w.err)
	}
	held := state{}
	for _, object := range w.pods {
		if err := held.add(gjson.Parse(object)); err != nil {
			return err
		}
	}
	return held.differs(source)
}
