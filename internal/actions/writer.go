package actions

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Writer changes objects, and reveals Secrets, in the name of the caller in
// the context. It never consults the cache about a target: the API server
// alone says whether that exists and whether the caller may touch it.
//
// Its methods return an error only if the action is turned off. Every other
// failure is a [Problem] in the result. It is safe for concurrent use.
type Writer struct {
	// Writes and SecretValues turn on what they name.
	Writes, SecretValues bool
	Configs              Configs
	// Store is where a write is awaited, and Want has its kind watched.
	Store *cache.Store
	Want  func(cluster string, kind cache.Kind, namespaces ...string)
	// Audit gets a line for each attempt, whatever its level. Nil logs nothing.
	Audit slog.Handler
}

// Result is what became of one write to one object.
type Result struct {
	// Ref is empty if the input named no object.
	Ref    view.Ref
	DryRun bool
	// Created means that the object did not exist before.
	Created bool
	// Cached means that the cache shows the write.
	Cached bool
	// Preview is the object that a dry run would have left, as it may be shown.
	Preview  any
	Warnings []string
	// Problems is empty if the API server accepted the write.
	Problems []Problem

	// answer is the API server's to an accepted write. It may hold a Secret's values.
	answer *unstructured.Unstructured
	// deletes means that the object's absence shows the write.
	deletes bool
	// before is a resourceVersion that the object had before its deletion, if one is known.
	before string
}

func (r *Result) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

var errWritesOff = forbidden("writes are turned off on this gateway; --enable-writes turns them on")

// change is one write to an object that has been located. It leaves the API server's answer in the result.
type change func(context.Context, *handle) error

// writeByID makes a change to the object with an ID. Given kinds, it takes only those.
func (w *Writer) writeByID(ctx context.Context, action, id string, dryRun bool, do change, only ...*kinds.Kind) (*Result, error) {
	ref, err := parseTarget(id, only)
	result := &Result{Ref: ref, DryRun: dryRun}
	if !w.Writes {
		return nil, w.refuse(ctx, action, result, errWritesOff)
	}
	if err == nil {
		err = w.withHandle(ctx, result, do)
	}
	w.conclude(ctx, action, result, err)
	w.awaitCache(ctx, result)
	return result, nil
}

func (w *Writer) withHandle(ctx context.Context, result *Result, do change) error {
	r := w.connect(ctx, result.Ref.Cluster)
	defer r.close()
	h, err := r.open(ctx, "", result)
	if err != nil {
		return err
	}
	return do(ctx, h)
}

// parseTarget returns what an ID stands for, even if its kind is refused.
func parseTarget(id string, only []*kinds.Kind) (view.Ref, error) {
	ref, err := view.ParseID(id)
	switch {
	case err != nil:
		return ref, invalid("id", "%s", err)
	case ref.Kind == view.ClusterKind.GroupKind:
		return ref, invalid("id", "the ID is that of a cluster, not of an object in one")
	case len(only) == 0:
		return ref, nil
	}
	names := make([]string, len(only))
	for i, kind := range only {
		if names[i] = kind.Kind; kind.GroupKind == ref.Kind {
			return ref, nil
		}
	}
	return ref, invalid("id", "the ID's kind is %.100q, but this action is for: %s", ref.Kind, strings.Join(names, ", "))
}

// conclude completes a result from how its write ended, and audits it.
func (w *Writer) conclude(ctx context.Context, action string, result *Result, err error) {
	if err == nil && result.DryRun {
		result.Preview, err = preview(result)
	}
	outcome := "OK"
	if err != nil {
		result.answer, result.Created = nil, false
		result.Problems = problemsOf(err, result.Ref)
		outcome = result.Problems[0].Code
	}
	w.audit(ctx, action, result, outcome)
}

// refuse audits an action that is turned off, and returns why.
func (w *Writer) refuse(ctx context.Context, action string, result *Result, why error) error {
	w.audit(ctx, action, result, "DISABLED")
	return why
}

// audit logs only names and the outcome's code, since a message could quote a body.
func (w *Writer) audit(ctx context.Context, action string, result *Result, outcome string) {
	if w.Audit == nil {
		return
	}
	clip := func(text string) string { return fmt.Sprintf("%.300s", text) }
	ref := result.Ref
	record := slog.NewRecord(time.Now(), slog.LevelInfo, "audit", 0)
	record.Add("caller", cmp.Or(access.FromContext(ctx).User, "(local)"), "action", action,
		"cluster", clip(ref.Cluster), "kind", clip(ref.Kind.String()), "namespace", clip(ref.Namespace), "name", clip(ref.Name),
		"dryRun", result.DryRun, "outcome", outcome)
	_ = w.Audit.Handle(ctx, record) // There is nowhere left to report a log that fails.
}

// preview returns a dry run's answer as the cache would show it.
func preview(result *Result) (any, error) {
	if result.answer == nil || isStatus(result.answer) {
		return nil, nil
	}
	if result.Ref.Kind != kinds.Secret.GroupKind {
		result.answer.SetManagedFields(nil)
		return result.answer.Object, nil
	}
	secret := kinds.Secret.New()
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(result.answer.Object, secret); err != nil {
		return nil, errOddAnswer
	}
	kinds.Secret.Scrub(secret)
	return kinds.Secret.Present(secret), nil
}

// isStatus reports whether an answer is a receipt in place of the object, as that to a deletion may be.
func isStatus(answer *unstructured.Unstructured) bool {
	return answer.GetAPIVersion() == "v1" && answer.GetKind() == "Status"
}
