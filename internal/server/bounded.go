package server

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// cost is what extensions.cost says of an operation's work.
type cost struct {
	Used  int64 `json:"used"`
	Limit int64 `json:"limit"`
}

func withCost(response *graphql.Response, v *view.View) *graphql.Response {
	used, limit := v.Work()
	response.Extensions = map[string]any{"cost": cost{used, limit}}
	return response
}

// timed returns the context of a query, a mutation, or one run of a stream.
func (e *Execution) timed(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, e.limits.Time, overTime{e.limits})
}

// overTime is a type so that its message is made only when it is needed.
type overTime struct{ limits *Limits }

func (overTime) Code() string { return code.LimitExceeded }

func (o overTime) Error() string {
	return "the operation ran for longer than the limit of " + o.limits.Time.String()
}

func (e *Execution) viewOptions(ctx context.Context, caller *access.Caller) view.Options {
	return view.Options{Rights: caller.Rights(ctx), Budget: e.limits.Work, Context: ctx}
}

// round waits until a stream may run, and starts its clock.
func (e *Execution) round(ctx context.Context) (context.Context, func(), error) {
	leave := func() {}
	if a := accountOf(ctx); a != nil {
		var err error
		if leave, err = a.awaitRound(ctx); err != nil {
			return nil, nil, err
		}
	}
	ctx, cancel := e.timed(ctx)
	return ctx, func() { cancel(); leave() }, nil
}

// hold counts the memory of a stream against its caller.
func hold(ctx context.Context, bytes int64) error {
	if a := accountOf(ctx); a != nil {
		return a.hold(bytes)
	}
	return nil
}

// metered runs resolve on v's budget. If v fails the response is only its
// error: scans stopped early, so any count or page in the data may be short.
func (e *Execution) metered(ctx context.Context, v *view.View, op *graphql.OperationContext, resolve graphql.ResponseHandler) *graphql.Response {
	m := &meter{view: v, maxBytes: e.limits.ResponseBytes}
	var response *graphql.Response
	if m.Objects(rootPrice(op), 1) {
		response = resolve(context.WithValue(ctx, meterKey{}, m))
	}
	if response != nil {
		m.checkSize(int64(len(response.Data)))
	}
	if ctx.Err() != nil {
		v.Fail(context.Cause(ctx)) // Whatever was being waited for is missing.
	}
	if err := v.Err(); err != nil {
		return live.Failure(err)
	}
	return response
}

// presentMetered charges for a field's error, and drops it once the response is lost anyway.
func (e *Execution) presentMetered(ctx context.Context, cause error) *gqlerror.Error {
	m := meterOf(ctx)
	if m != nil && m.view.Stopped() {
		return nil
	}
	err := e.present(ctx, cause)
	if m != nil {
		m.charge(costError, errorBytes+len(err.Message)+len(err.Path.String()))
	}
	return err
}
