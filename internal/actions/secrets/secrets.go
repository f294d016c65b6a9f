// Package secrets reads a Secret's values from its API server, as the caller. The cache never holds them.
package secrets

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/actions/audit"
	"github.com/fleetgraph/fleetgraph/internal/actions/remote"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

const action = "secretReveal"

// Reader reads Secrets. Its zero value refuses every request. It is safe for concurrent use.
type Reader struct {
	Enabled bool
	Configs remote.Configs
	// Store says which clusters exist.
	Store *cache.Store
	// Audit gets a line for each attempt. Nil logs nothing.
	Audit slog.Handler
}

// Request names a Secret by its ID, or else by the other three: where Secrets are not watched, no query gives an ID.
type Request struct {
	ID, Cluster, Namespace, Name string
	// Keys must all exist. Nil stands for every key.
	Keys []string
}

// Read returns a Secret's values by key. It returns an error only if the reader is disabled.
func (r *Reader) Read(ctx context.Context, request Request) (values map[string]secret.Value, _ code.UserErrors, _ error) {
	ref, err := request.ref()
	if !r.Enabled {
		audit.Log(ctx, r.Audit, action, ref, false, audit.Disabled)
		return nil, nil, code.Errorf(code.Forbidden, "Secret values are turned off on this gateway; --enable-secret-values turns them on")
	}
	if err == nil {
		values, err = r.read(ctx, ref, request.Keys)
	}
	if err != nil {
		errs := remote.UserErrors(err)
		audit.Log(ctx, r.Audit, action, ref, false, errs[0].Code)
		return nil, errs, nil
	}
	audit.Log(ctx, r.Audit, action, ref, false, audit.OK)
	return values, nil, nil
}

func (r Request) ref() (view.Ref, error) {
	named := view.Ref{Cluster: r.Cluster, Kind: kinds.Secret.GroupKind, Key: cache.Key{Namespace: r.Namespace, Name: r.Name}}
	switch {
	case r.ID != "" && r.Cluster+r.Namespace+r.Name == "":
		return remote.ParseID(r.ID, kinds.Secret)
	case r.ID != "" || r.Cluster == "" || r.Namespace == "" || r.Name == "":
		return named, remote.Invalid("id", "give either an id, or a cluster, a namespace and a name")
	}
	return named, nil
}

func (r *Reader) read(ctx context.Context, ref view.Ref, keys []string) (map[string]secret.Value, error) {
	client := remote.Connect(ctx, r.Store.Snapshot(), r.Configs, ref.Cluster)
	defer client.Close()
	object, err := client.Object(ctx, ref, "")
	if err != nil {
		return nil, err
	}
	content, err := object.Get(ctx)
	if err != nil {
		return nil, err
	}
	var stored corev1.Secret
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, &stored) != nil {
		return nil, remote.ErrMalformedResponse
	}
	if keys == nil {
		keys = slices.Collect(maps.Keys(stored.Data))
	}
	values := map[string]secret.Value{}
	for _, key := range keys {
		value, ok := stored.Data[key]
		if !ok {
			return nil, code.NewUserError("keys", code.NotFound, "the Secret has no key %.300q", key)
		}
		values[key] = secret.New(string(value))
	}
	return values, nil
}
