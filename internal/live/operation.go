package live

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/view"
)

// Operation is a GraphQL operation that can be run many times.
type Operation struct {
	// Key is equal for operations that always give the same answer as each other.
	Key string
	// Caller is whom it runs for. Operations of different callers share nothing.
	Caller *access.Caller
	// View is how it reads. The hub sets its rights.
	View view.Options
	// Time bounds one run, without the waits between its turns.
	Time time.Duration
	// Execute runs the operation once, reading through the view in ctx. It
	// must be safe for concurrent use, and must not panic.
	Execute func(ctx context.Context) *graphql.Response
	// Round waits until the operation may take a turn. It returns the context of
	// that turn, which ends when its time is up, and what to call afterwards.
	Round func(ctx context.Context) (_ context.Context, done func(), _ error)
	// Hold counts memory that the operation keeps, or with a negative number
	// lets go. An error ends the stream.
	Hold func(ctx context.Context, bytes int64) error
	// Compiled returns the bytes that Execute keeps from one run to the next.
	Compiled func() int
	// Panicked logs a recovered value, and returns what subscribers are told.
	Panicked func(ctx context.Context, value any) error
}

func (op Operation) key() string { return op.Caller.Key() + op.Key }

func (op Operation) newView(ctx context.Context, snapshot *cache.Snapshot) *view.View {
	opts := op.View
	opts.Live, opts.Context = true, ctx
	return view.New(snapshot, opts)
}

// holdUntilDone counts memory against the caller until ctx ends.
func (op Operation) holdUntilDone(ctx context.Context, size int) error {
	if err := op.Hold(ctx, int64(size)); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = op.Hold(ctx, -int64(size)) }) // Letting go cannot fail.
	return nil
}

// About what a stream keeps for an object that it follows, for that object's
// note of one read, for a topic, for a change that it has yet to send, and for an error.
const entryBytes, readBytes, topicBytes, deltaBytes, errorBytes = 160, 40, 500, 300, 500

// holdStep is how far what a stream keeps may grow before that is reported.
const holdStep = 32 << 10

func sizeOf(r *graphql.Response) int { return len(r.Data) + errorBytes*len(r.Errors) }

// fingerprint tells responses apart.
type fingerprint [16]byte

func fingerprintOf(r *graphql.Response) fingerprint {
	data := []byte(r.Data)
	if len(r.Errors) > 0 {
		// Fields resolve concurrently, so their errors come in any order.
		problems := make([]string, len(r.Errors))
		for i, err := range r.Errors {
			problems[i] = err.Error()
		}
		slices.Sort(problems)
		data = append(bytes.Clone(data), strings.Join(problems, "\n")...)
	}
	hash := sha256.Sum256(data)
	return fingerprint(hash[:])
}

// Failure returns a response that holds only an error.
func Failure(err error) *graphql.Response {
	return &graphql.Response{Errors: gqlerror.List{gqlerror.WrapIfUnwrapped(err)}}
}
