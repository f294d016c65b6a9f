package payload

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/actions/writes"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/secret"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// WritePayload is the result of a write to one object.
type WritePayload struct {
	result *writes.Result
	view   *view.View
}

// NewWritePayload returns the model of a result, or nil for none. The view must be from after the write.
func NewWritePayload(v *view.View, result *writes.Result) *WritePayload {
	if result == nil {
		return nil
	}
	return &WritePayload{result, v}
}

// ID returns the object's ID, unless the write failed.
func (m *WritePayload) ID() *string {
	if len(m.result.Errors) > 0 {
		return nil
	}
	return new(m.result.Ref.ID())
}

// Created reports whether the object is new.
func (m *WritePayload) Created() bool { return m.result.Created }

// Cached reports whether the cache shows the write.
func (m *WritePayload) Cached() bool { return m.result.Cached }

// WriteToken returns the token with which any replica shows the write, or nil if nothing was written.
func (m *WritePayload) WriteToken() *string { return writes.Token(m.result) }

// Preview returns what a dry run would have stored.
func (m *WritePayload) Preview() any { return m.result.Preview }

// Warnings returns the warnings about the write.
func (m *WritePayload) Warnings() []string { return m.result.Warnings }

// Errors returns why the write was not made.
func (m *WritePayload) Errors() []code.UserError { return m.result.Errors }

// Object returns the written object, and never its state from before the write.
func (m *WritePayload) Object() (model.Resource, error) {
	if !m.result.Cached {
		return nil, nil
	}
	ref := m.result.Ref
	return model.Maybe(model.NewResource)(m.view.Get(ref.Cluster, kinds.Of(ref.Kind), ref.Key))
}

// ApplyPayload is the result of an apply.
type ApplyPayload struct {
	Results []*ApplyResult
	Errors  []code.UserError
}

// WriteToken returns one token for all the writes that were made.
func (m *ApplyPayload) WriteToken() *string {
	results := make([]*writes.Result, len(m.Results))
	for i, r := range m.Results {
		results[i] = r.result
	}
	return writes.Token(results...)
}

// ApplyResult is the result of applying one object in one cluster.
type ApplyResult struct {
	WritePayload
	ClusterName, Kind, Name string
	NamespaceName           *string
	Document, Line          int
}

// NewApplyPayload returns the model of an apply's results, or of the errors that kept it from starting.
func NewApplyPayload(v *view.View, applied []writes.Applied, errs code.UserErrors) *ApplyPayload {
	m := &ApplyPayload{Errors: errs}
	for _, a := range applied {
		ref := a.Ref
		m.Results = append(m.Results, &ApplyResult{WritePayload{a.Result, v}, ref.Cluster, ref.Kind.Kind, ref.Name, optional(ref.Namespace), a.Document, a.Line})
		where := fmt.Sprintf("cluster %q, document %d (%.100s %.300q): ", ref.Cluster, a.Document, ref.Kind.Kind, ref.Name)
		m.Errors = append(m.Errors, a.Errors.Wrap(where, "")...)
	}
	return m
}

// NamespaceCreatePayload is the result of creating a namespace with its quota.
type NamespaceCreatePayload struct{ Namespace, Quota *WritePayload }

// WriteToken returns one token for the writes that were made.
func (m *NamespaceCreatePayload) WriteToken() *string {
	var results []*writes.Result
	for _, write := range []*WritePayload{m.Namespace, m.Quota} {
		if write != nil {
			results = append(results, write.result)
		}
	}
	return writes.Token(results...)
}

// Errors returns the errors of both writes.
func (m *NamespaceCreatePayload) Errors() []code.UserError {
	switch {
	case m.Quota == nil:
		return m.Namespace.Errors()
	case m.Namespace == nil:
		return m.Quota.result.Errors.Wrap("nothing was created, since the quota is invalid: ", "")
	case m.Quota.result.DryRun:
		return m.Quota.result.Errors.Wrap("the namespace passed the dry run, but its quota did not: ", "")
	case len(m.Quota.result.Errors) > 0 && m.Quota.result.Errors[0].Code == code.Unavailable:
		return m.Quota.result.Errors.Wrap("the namespace was created, but the request for its quota failed: ", "")
	default:
		return m.Quota.result.Errors.Wrap("the namespace was created, but its quota was not: ", "")
	}
}

// SecretRevealPayload is the result of revealing a Secret.
type SecretRevealPayload struct {
	Values     []*SecretValue
	WriteToken *string
	Errors     []code.UserError
}

// SecretValue is one value of a Secret.
type SecretValue struct {
	Key, Base64 string
	Text        *string
}

// NewSecretRevealPayload returns the model of a Secret's values, or of why there are none.
func NewSecretRevealPayload(values map[string]secret.Value, errs code.UserErrors) *SecretRevealPayload {
	if len(errs) > 0 {
		return &SecretRevealPayload{Errors: errs}
	}
	m := &SecretRevealPayload{Values: []*SecretValue{}}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text := values[key].Reveal()
		value := &SecretValue{Key: key, Base64: base64.StdEncoding.EncodeToString([]byte(text))}
		if utf8.ValidString(text) {
			value.Text = &text
		}
		m.Values = append(m.Values, value)
	}
	return m
}
