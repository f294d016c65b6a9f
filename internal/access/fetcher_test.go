package access

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/memory"
)

var widgets = Target{Cluster: "home", Kind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"}, Resource: "widgets"}

func widget(name string) Target {
	target := widgets
	target.Name = name
	return target
}

func widgetList(items ...string) string {
	return `{"kind": "WidgetList", "metadata": {}, "items": [` + strings.Join(items, ",") + `]}`
}

const widgetA, widgetB = `{"metadata": {"name": "a"}}`, `{"metadata": {"name": "b"}}`

// fetcher turns impersonation on, and has the API server answer every read with a body.
func (f *fixture) fetcher(ctx context.Context, user, body string) *Fetcher {
	f.set(func() { f.objects = body })
	f.opts.Configs = func(string) (*rest.Config, bool) { return &rest.Config{}, true }
	return f.NewCaller(Identity{User: user}).Rights(ctx).Fetcher()
}

func TestFetchIsMadeOnceInTheCallersName(t *testing.T) {
	withFixture(t, func(f *fixture) {
		assert.Nil(f, f.rights("ann").Fetcher(), "impersonation is off")
		fetcher := f.fetcher(f.Context(), "ann", widgetList(widgetB, widgetA))
		for range 2 {
			table, err := fetcher.Fetch(widgets)
			require.NoError(f, err)
			assert.Equal(f, 2, table.Count(cache.Range{}))
		}
		table, err := fetcher.Fetch(widget("../../secrets"))
		require.NoError(f, err)
		assert.Zero(f, table.Count(cache.Range{}))
		assert.Equal(f, []string{"ann reads /apis/example.com/v1/widgets"}, f.reviewed())

		fetcher.Forget()
		f.opts.Configs = func(string) (*rest.Config, bool) {
			return &rest.Config{Impersonate: rest.ImpersonationConfig{UserName: "reader"}}, true
		}
		_, err = fetcher.Fetch(widgets)
		assert.Equal(f, code.Forbidden, code.Of(err))
		assert.Empty(f, f.reviewed())
	})
}

func TestOddAnswerIsNoEmptyList(t *testing.T) {
	withFixture(t, func(f *fixture) {
		whole := widgetList(widgetA, widgetB)
		for _, body := range []string{`{}`, `[]`, `{"kind": "Status"}`, widgetList(`{}`), widgetList(`null`), whole[:len(whole)-1], whole[:len(whole)-2], " "} {
			_, err := f.fetcher(f.Context(), "ann", body).Fetch(widgets)
			assert.Equal(f, errFetchFailed, err, body)
		}
	})
}

func TestLimitsOnFetches(t *testing.T) {
	withFixture(t, func(f *fixture) {
		fetcher := f.fetcher(f.Context(), "ann", widgetA)
		fetcher.started = maxFetches - 1
		_, err := fetcher.Fetch(widget("a"))
		require.NoError(f, err)
		_, err = fetcher.Fetch(widget("b"))
		assert.Equal(f, errTooManyFetches, err)

		held := f.fetched.budget.Usage().Streams
		ctx, end := context.WithCancel(f.Context())
		large := widgetList(fmt.Sprintf(`{"metadata": {"name": "a"}, "spec": %q}`, strings.Repeat("x", 1<<20)))
		require.NoError(f, f.fetched.reserve("bob", maxUserFetchedBytes-3<<19))
		_, err = f.fetcher(ctx, "bob", large).Fetch(widgets)
		require.NoError(f, err)
		_, err = f.fetcher(ctx, "bob", large).Fetch(widgets)
		assert.Equal(f, errUserFetchedBytes, err)
		_, err = f.fetcher(ctx, "ann", large).Fetch(widgets)
		assert.NoError(f, err, "another user is not held back")
		end()
		synctest.Wait()
		f.fetched.release("bob", maxUserFetchedBytes-3<<19)
		assert.Equal(f, held, f.fetched.budget.Usage().Streams)

		f.set(func() { f.delay = time.Hour })
		fetcher, began := f.fetcher(f.Context(), "ann", widgetA), time.Now()
		for _, name := range []string{"a", "b", "c"} {
			_, err = fetcher.Fetch(widget(name))
			assert.Equal(f, errFetchFailed, err)
		}
		assert.Equal(f, fetchTimeout, time.Since(began), "a silent server is waited for once")
	})
}

func TestFetchesStayWithinTheGatewaysMemory(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.fetched.budget = memory.NewBudget(12 << 20) // Fetches may fill 3 MiB of that.
		withSpec := func(spec string) string { return widgetList(`{"metadata": {"name": "a"}, "spec": ` + spec + `}`) }
		ctx, end := context.WithCancel(f.Context())
		defer end()
		_, err := f.fetcher(ctx, "ann", withSpec("["+strings.Repeat("0,", 1<<17)+"0]")).Fetch(widgets)
		assert.Equal(f, errFetchMemory, err, "a short text that is large once decoded")

		large := withSpec(`"` + strings.Repeat("x", 900<<10) + `"`)
		fetcher := f.fetcher(ctx, "ann", large)
		_, err = fetcher.Fetch(widgets)
		require.NoError(f, err)
		_, err = f.fetcher(ctx, "bob", large).Fetch(widgets)
		assert.Equal(f, errFetchMemory, err)
		assert.False(f, fetcher.differs(ctx, widgets, fetcher.fetches[widgets]))
		end()
		synctest.Wait()
		assert.Zero(f, f.fetched.budget.Usage().Streams)
	})
}

func TestOnlyChangedObjectsRestartAStream(t *testing.T) {
	withFixture(t, func(f *fixture) {
		f.fetcher(f.Context(), "ann", widgetList(widgetA, widgetB))
		stream := f.rights("ann")
		_, err := stream.Fetcher().Fetch(widgets)
		require.NoError(f, err)
		f.set(func() { f.objects = widgetList(widgetB, widgetA) })
		assert.False(f, changesWithin(stream, 2*limitRetry))
		f.set(func() { f.objects = widgetList(widgetA) })
		assert.True(f, changesWithin(stream, refetchInterval+time.Second))
		f.set(func() { f.objects, f.refusing = widgetList(widgetA, widgetB), true })
		assert.True(f, changesWithin(stream, refetchInterval+time.Second), "an answer that cannot be confirmed does not stand")
	})
}

func FuzzDecodeList(f *testing.F) {
	f.Add(widgetList(widgetA, widgetB))
	f.Add(`{"items": null, "metadata": {"continue": "next"}, "kind": "List"}`)
	f.Fuzz(func(t *testing.T, body string) {
		d, decoder := &download{target: widgets, compressor: &cache.Compressor{}, budget: memory.NewBudget(memory.Unlimited)}, json.NewDecoder(strings.NewReader(body))
		if _, err := d.decodeList(decoder); err == nil {
			require.True(t, json.Valid([]byte(body[:decoder.InputOffset()])))
		}
	})
}

// read answers a request for objects, and notes it among the reviews.
func (f *fixture) read(r *http.Request) io.Reader {
	f.reviews = append(f.reviews, r.Header.Get("Impersonate-User")+" reads "+r.URL.Path)
	return strings.NewReader(f.objects)
}
