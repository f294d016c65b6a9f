package actions

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const revealAction = "secretReveal"

var errSecretValuesOff = forbidden("Secret values are turned off on this gateway; --enable-secret-values turns them on")

// RevealOptions name a Secret by its ID, or else by the other three: where Secrets are not watched, no query gives an ID.
type RevealOptions struct {
	ID, Cluster, Namespace, Name string
	// Keys must all exist. Nil stands for every key.
	Keys []string
}

func (o RevealOptions) ref() (view.Ref, error) {
	named := view.Ref{Cluster: o.Cluster, Kind: kinds.Secret.GroupKind, Key: cache.Key{Namespace: o.Namespace, Name: o.Name}}
	switch {
	case o.ID != "" && o.Cluster+o.Namespace+o.Name == "":
		return parseTarget(o.ID, []*kinds.Kind{kinds.Secret})
	case o.ID != "" || o.Cluster == "" || o.Namespace == "" || o.Name == "":
		return named, invalid("id", "give either an id, or a cluster, a namespace and a name")
	}
	return named, nil
}

// Reveal returns a Secret's values by key, straight from its API server, and keeps none.
func (w *Writer) Reveal(ctx context.Context, opts RevealOptions) (values map[string][]byte, _ []Problem, _ error) {
	ref, err := opts.ref()
	result := &Result{Ref: ref}
	if !w.SecretValues {
		return nil, nil, w.refuse(ctx, revealAction, result, errSecretValuesOff)
	}
	if err == nil {
		err = w.withHandle(ctx, result, func(ctx context.Context, h *handle) (err error) {
			values, err = h.readValues(ctx, opts.Keys)
			return err
		})
	}
	w.conclude(ctx, revealAction, result, err)
	return values, result.Problems, nil
}

func (h *handle) readValues(ctx context.Context, keys []string) (map[string][]byte, error) {
	o, err := h.read(ctx)
	if err != nil {
		return nil, err
	}
	var secret corev1.Secret
	if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &secret) != nil {
		return nil, errOddAnswer
	}
	if keys == nil {
		keys = slices.Collect(maps.Keys(secret.Data))
	}
	values := map[string][]byte{}
	for _, key := range keys {
		value, ok := secret.Data[key]
		if !ok {
			return nil, Problem{"keys", fmt.Sprintf("the Secret has no key %.300q", key), code.NotFound}
		}
		values[key] = value
	}
	return values, nil
}
