package server

import (
	"context"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/admission"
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

// timed starts the clock of a query, a mutation, or one run of a stream.
func (e *Execution) timed(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, e.limits.Time, overTime{e.limits})
}

// overTime is a type so that its message is made only when it is needed.
type overTime struct{ limits *admission.Limits }

func (overTime) Code() string { return code.LimitExceeded }

func (o overTime) Error() string {
	return "the operation ran for longer than the limit of " + o.limits.Time.String()
}

func (e *Execution) viewOptions(ctx context.Context, caller *access.Caller) view.Options {
	return view.Options{Rights: caller.Rights(ctx), Budget: e.limits.Work, Context: ctx}
}

// round waits until a stream may run, and starts its clock.
func (e *Execution) round(ctx context.Context) (context.Context, func(), error) {
	reserve, done, err := admission.BeginRun(ctx)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := e.bounded(ctx, reserve)
	return ctx, func() { cancel(); done() }, nil
}

// once returns the context of a query or a mutation, whose memory is added to that of its request.
func (e *Execution) once(ctx context.Context) (context.Context, context.CancelFunc) {
	return e.bounded(ctx, admission.ReserveFrom(ctx))
}

// bounded returns a context with a footprint. It ends when its time is up, or when memory is refused.
func (e *Execution) bounded(ctx context.Context, reserve func(context.Context, int64) error) (context.Context, context.CancelFunc) {
	if reserve == nil {
		return e.timed(ctx)
	}
	abortable, abort := context.WithCancelCause(ctx)
	timed, cancel := e.timed(abortable)
	f := newFootprint(func(bytes int64) error {
		err := reserve(timed, bytes)
		if err != nil {
			abort(err)
		}
		return err
	})
	return view.WithAllocator(context.WithValue(timed, footprintKey{}, f), f.allocate), func() { cancel(); abort(nil) }
}

// manifestFactor is the memory for each byte of a mutation's arguments, which may be YAML to parse and compare.
const manifestFactor = 64

// metered runs resolve on v's budget. If v fails the response is only its
// error: scans stopped early, so any count or page in the data may be short.
func (e *Execution) metered(ctx context.Context, v *view.View, op *graphql.OperationContext, resolve graphql.ResponseHandler) *graphql.Response {
	m := newMeter(v, footprintOf(ctx), tariffOf(op).plan, e.limits.ResponseBytes)
	defer m.close()
	price := rootPrice(op)
	if op.Operation.Operation == ast.Mutation {
		m.use(manifestFactor * unitBytes * int64(price.Units))
	}
	var response *graphql.Response
	if m.Objects(price, 1) {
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
		m.use(int64(admission.ErrorMemory(err.Message)))
	}
	return err
}
