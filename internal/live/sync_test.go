package live_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/stretchr/testify/require"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/access"
	"github.com/fleetgraph/fleetgraph/internal/fakefleet"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/live"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/listing"
	"github.com/fleetgraph/fleetgraph/internal/view/scopes"
)

// hubFixture is a hub whose operations are made by hand, so that a test can block them
// and count what they do. Each shows a pod's resource version. It must live in a synctest bubble.
type hubFixture struct {
	*fakefleet.Fleet
	t   *testing.T
	ctx context.Context
	hub *live.Hub
	// running is the server's limit on one caller's time slices at once.
	running chan struct{}

	// rendered counts objects, over all executions.
	rendered, held atomic.Int64
	// onRender, if set, is called at the start of each execution.
	onRender atomic.Pointer[func(document string, p *live.Payload)]
	// maxHeld, if set, is the limit on held.
	maxHeld atomic.Int64
}

func withHub(t *testing.T, pods int, test func(*hubFixture)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		r := &hubFixture{Fleet: fakefleet.New(cache.Options{}, "one"), t: t, ctx: ctx, running: make(chan struct{}, 8)}
		r.edit(0, pods)
		r.hub = live.NewHub(r.Store, func(string, cache.Kind, ...string) {})
		go r.hub.Run(ctx)
		test(r)
	})
}

// edit writes a new version of some pods.
func (r *hubFixture) edit(from, to int) {
	var pods []kinds.Object
	for i := from; i < to; i++ {
		pods = append(pods, pod(fmt.Sprint(i), "x", ""))
	}
	r.Clusters[0].Put(pods...)
}

func (r *hubFixture) operation(document string, execute func(context.Context) string) live.Operation {
	return live.Operation{
		Key: document, Caller: access.Everything.Caller(), Timeout: time.Hour, Compiled: func() int { return 0 },
		Execute:  func(ctx context.Context) *graphql.Response { return &graphql.Response{Data: []byte(execute(ctx))} },
		Panicked: func(_ context.Context, value any) error { panic(value) },
		Admit: func(ctx context.Context) (context.Context, func(), error) {
			select {
			case r.running <- struct{}{}:
				return ctx, func() { <-r.running }, nil
			case <-ctx.Done():
				return nil, nil, ctx.Err()
			}
		},
		Reserve: func(_ context.Context, bytes int64) error {
			if limit := r.maxHeld.Load(); bytes > 0 && limit > 0 && r.held.Load()+bytes > limit {
				return view.OverLimit("too much memory")
			}
			r.held.Add(bytes)
			return nil
		},
	}
}

func resolvePods(ctx context.Context, since *string) (<-chan *live.Payload, error) {
	return live.Subscribe(ctx, scopes.All(kinds.Pod), nil, nil, since, func(p *live.Payload) *live.Payload { return p })
}

// subscriber reads all that it is sent.
type subscriber struct {
	leave context.CancelFunc

	mu              sync.Mutex
	changes, resets int
	cursor, failure string
}

func (r *hubFixture) subscribe(document, cursor string) *subscriber {
	op := r.operation(document, func(ctx context.Context) string {
		payloads, _ := resolvePods(ctx, nil)
		p := <-payloads
		if hook := r.onRender.Load(); hook != nil {
			(*hook)(document, p)
		}
		r.rendered.Add(int64(len(p.Changes)))
		text := fmt.Sprintln(p.Reset, len(p.Changes), "cursor:"+p.Cursor)
		for _, change := range p.Changes {
			text += change.Object.ResourceVersion
		}
		return text
	})
	ctx, leave := context.WithCancel(r.ctx)
	var since *string
	if cursor != "" {
		since = &cursor
	}
	var request live.Request
	_, err := resolvePods(live.WithRequest(view.NewContext(ctx, view.New(r.Store.Snapshot(), view.Options{})), &request), since)
	require.NoError(r.t, err)

	s := &subscriber{leave: leave}
	go func() {
		next := r.hub.Changes(ctx, op, &request)
		for response := next(ctx); response != nil; response = next(ctx) {
			s.receive(response)
		}
	}()
	return s
}

func (s *subscriber) receive(response *graphql.Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var (
		reset   bool
		changes int
	)
	if _, err := fmt.Sscanf(string(response.Data), "%t %d cursor:%s", &reset, &changes, &s.cursor); err != nil {
		s.failure = response.Errors.Error()
	}
	s.changes += changes
	if reset {
		s.resets++
	}
}

// received is what a subscriber has got so far.
type received struct {
	changes, resets int
	cursor, failure string
}

// settled lets every stream that can do so catch up.
func (s *subscriber) settled() received {
	time.Sleep(time.Second)
	synctest.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return received{s.changes, s.resets, s.cursor, s.failure}
}

// block stops the executions that pass a test, until release is called.
func (r *hubFixture) block(test func(document string, p *live.Payload) bool) (blocked *atomic.Int64, release func()) {
	released, blocked := make(chan struct{}), new(atomic.Int64)
	r.onRender.Store(new(func(document string, p *live.Payload) {
		if test(document, p) {
			blocked.Add(1)
			<-released
		}
	}))
	return blocked, func() { close(released) }
}

func TestNobodyWaitsForASync(t *testing.T) {
	const pods, missed = 50, 5
	for name, c := range map[string]struct {
		resumes  bool
		document func(i int) string
		// blocks picks the executions that only a sync makes.
		blocks func(document string, p *live.Payload) bool
	}{
		"who starts over": {false, func(int) string { return "steady" }, func(_ string, p *live.Payload) bool { return p.Reset }},
		"who resumes": {true, func(int) string { return "steady" }, func(_ string, p *live.Payload) bool {
			return slices.ContainsFunc(p.Changes, func(c live.Change) bool { return c.Object.Name == "0" })
		}},
		"with a new document": {false, func(i int) string { return fmt.Sprint("own", i) }, func(document string, _ *live.Payload) bool {
			return strings.HasPrefix(document, "own")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			withHub(t, pods, func(r *hubFixture) {
				steady, cursor, owed := r.subscribe("steady", ""), "", pods
				if before := steady.settled(); c.resumes {
					cursor, owed = before.cursor, missed
				}
				r.edit(0, missed)
				expected := steady.settled().changes
				blocked, release := r.block(c.blocks)

				tickets := []*subscriber{r.subscribe(c.document(0), cursor)}
				require.Zero(r.t, tickets[0].settled().changes)
				require.EqualValues(r.t, 1, blocked.Load())
				other := r.subscribe("steady", steady.settled().cursor)
				require.NotEmpty(r.t, other.settled().cursor, "one sync holds up another")

				for i := range 300 {
					tickets = append(tickets, r.subscribe(c.document(i), cursor))
				}
				for range 3 {
					steady.settled()
					r.edit(pods-1, pods)
					expected++
					require.Equal(r.t, expected, steady.settled().changes)
				}
				require.Equal(r.t, 3, other.settled().changes)

				release()
				last := steady.settled().cursor
				for _, ticket := range tickets {
					got := ticket.settled()
					require.Equal(r.t, last, got.cursor)
					require.GreaterOrEqual(r.t, got.changes, owed)
				}
			})
		})
	}
}

func TestLongSyncsFinishInOrderAndAShortOneGoesAhead(t *testing.T) {
	withHub(t, 600, func(r *hubFixture) {
		// A long one has 60 time slices of 10 objects, so the crowd needs at least 9 s.
		r.onRender.Store(new(func(document string, _ *live.Payload) {
			if document != "short" {
				time.Sleep(time.Millisecond)
			}
		}))
		var crowd []*subscriber
		for i := range 60 {
			crowd = append(crowd, r.subscribe(fmt.Sprint("long", i), ""))
			time.Sleep(time.Microsecond)
		}
		require.Equal(r.t, 600, r.subscribe("short", "").settled().changes)
		time.Sleep(2 * time.Second)
		require.Equal(r.t, 600, crowd[0].settled().changes)
		require.Zero(r.t, crowd[len(crowd)-1].settled().changes)
		time.Sleep(time.Minute)
		require.Equal(r.t, 600, crowd[len(crowd)-1].settled().changes)
	})
}

func TestSyncsOfALiveQueryShareItsNextRun(t *testing.T) {
	withHub(t, 1, func(r *hubFixture) {
		var runs atomic.Int64
		op := r.operation("query", func(ctx context.Context) string {
			runs.Add(1)
			time.Sleep(time.Millisecond)
			list, _ := listing.New(view.FromContext(ctx), listing.Request{Scope: scopes.All(kinds.Pod)})
			return fmt.Sprint(list.Count())
		})
		require.Equal(r.t, "1", string(r.hub.Query(r.ctx, op, false)(r.ctx).Data))
		var tickets sync.WaitGroup
		for i := 2; i <= 100; i++ {
			r.edit(i-1, i)
			tickets.Go(func() {
				var count int
				_, _ = fmt.Sscan(string(r.hub.Query(r.ctx, op, false)(r.ctx).Data), &count)
				if count < i {
					r.t.Errorf("a sync who came after %d pods is told of %d", i, count)
				}
			})
			synctest.Wait()
		}
		tickets.Wait()
		require.LessOrEqual(r.t, runs.Load(), int64(3))
	})
}

func TestAResumeRendersNoMoreThanAReset(t *testing.T) {
	const pods = 2000
	for changed, wantResets := range map[int]int{0: 0, 1: 0, 25: 0, 26: 0, 900: 0, 1100: 1, pods: 1} {
		withHub(t, pods, func(r *hubFixture) {
			steady := r.subscribe("steady", "")
			cursor := steady.settled().cursor
			r.edit(0, changed)
			steady.settled()

			r.rendered.Store(0)
			r.subscribe("steady", "").settled()
			require.EqualValues(r.t, pods, r.rendered.Swap(0))
			got := r.subscribe("steady", cursor).settled()
			require.Equal(r.t, wantResets, got.resets, "after %d changes", changed)
			require.LessOrEqual(r.t, r.rendered.Load(), int64(min(pods, 2*changed)), "after %d changes", changed)
			require.GreaterOrEqual(r.t, got.changes, changed)
		})
	}
}

func TestMemoryIsReportedAsItGrowsAndGivenBack(t *testing.T) {
	const pods = 3000
	withHub(t, pods, func(r *hubFixture) {
		r.maxHeld.Store(100 << 10)
		require.Contains(r.t, r.subscribe("refused", "").settled().failure, "too much memory")
		require.Less(r.t, r.rendered.Load(), int64(pods/3), "it was refused only after the memory had been taken")
		require.Zero(r.t, r.held.Load())

		r.maxHeld.Store(0)
		steady := r.subscribe("steady", "")
		cursor := steady.settled().cursor
		r.edit(0, pods/3)
		steady.settled()
		alone := r.held.Load()
		_, release := r.block(func(_ string, p *live.Payload) bool { return len(p.Changes) > 1 })
		ticket := r.subscribe("steady", cursor)
		ticket.settled()
		require.Greater(r.t, r.held.Load(), alone+100*pods/3, "a catch-up is not counted")
		release()
		require.Equal(r.t, received{changes: pods / 3, cursor: steady.settled().cursor}, ticket.settled())
		require.Equal(r.t, alone, r.held.Load())

		ticket.leave()
		steady.leave()
		steady.settled()
		require.Zero(r.t, r.held.Load())
	})
}

func TestTheTimeSlicesOfOneTaskShareItsTimeLimit(t *testing.T) {
	withHub(t, 100, func(r *hubFixture) {
		r.onRender.Store(new(func(string, *live.Payload) { time.Sleep(time.Minute) }))
		s := r.subscribe("slow", "")
		time.Sleep(62 * time.Minute)
		require.Contains(r.t, s.settled().failure, "longer than the limit of 1h")
	})
}
