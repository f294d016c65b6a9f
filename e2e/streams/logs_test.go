package streams_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/fleetgraph/fleetgraph/e2e/fixture"
	h "github.com/fleetgraph/fleetgraph/e2e/harness"
)

func TestLogsQueryAgreesWithKubectl(t *testing.T) {
	t.Parallel()
	c := fixture.Running(t)
	p := fixture.NewLoggingPod(t, h.Namespace(t, c), "web", "", "proxy", "app")
	p.Write("proxy", "from the proxy")
	p.Write("app.previous", "last words")
	p.Write("app", "one", "")
	p.Write("app", "  three \x1b[31m<b>\"é\"\\\t\x00", "four")
	p.Run(1, "proxy", "app")
	g := h.Serve(t, c)
	agree := func(t h.T, arguments string, flags ...string) {
		var want, got []string
		for line := range strings.Lines(p.Kubectl(t, append(flags, "--timestamps")...)) {
			stamp, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			at, err := time.Parse(time.RFC3339Nano, stamp)
			require.NoError(t, err)
			want = append(want, fmt.Sprint(at.UnixNano(), text))
		}
		for _, line := range p.Logs(t, g, arguments).Get("lines").Array() {
			got = append(got, fmt.Sprint(line.Get("time").Time().UnixNano(), line.Get("text").Str))
		}
		require.NotEmpty(t, want)
		assert.Equal(t, want, got, arguments)
	}
	agree(t, "")
	agree(t, `(container: "app")`, "-c", "app")
	agree(t, `(container: "app", tail: 3)`, "-c", "app", "--tail=3")
	agree(t, `(container: "app", previous: true)`, "-c", "app", "--previous")
	agree(t, `(container: "app", sinceSeconds: 3600)`, "-c", "app", "--since=1h")
	h.Patch(t, c, p.Path(), `metadata: {annotations: {kubectl.kubernetes.io/default-container: app}}`)
	h.Eventually(t, func(t h.T) { agree(t, "") })

	since := p.Logs(t, g, "").Get("lines.2.time").Raw
	assert.Len(t, p.Logs(t, g, "(sinceTime: "+since+")").Get("lines").Array(), 2, "to the nanosecond")
	assert.Empty(t, p.Logs(t, g, "(tail: 0)").Get("lines").Array())

	for arguments, want := range map[string]string{
		`(container: "db")`: `BAD_USER_INPUT pod "web" has no container "db"; it has proxy, app`,
		`(tail: -1)`:        "BAD_USER_INPUT tail is -1",
		`(tail: 10001)`:     "LIMIT_EXCEEDED tail is 10001",
		`(sinceSeconds: 0)`: "BAD_USER_INPUT sinceSeconds is 0",
		`(sinceSeconds: 1, sinceTime: "2026-01-01T00:00:00Z")`: "BAD_USER_INPUT give sinceSeconds or sinceTime",
	} {
		assert.Contains(t, firstError(p.Ask(t, g, arguments).Get("errors")), want)
	}
}

// firstError gives the code and the message of the first error in a list.
func firstError(errors gjson.Result) string {
	return errors.Get("0.extensions.code").Str + " " + errors.Get("0.message").Str
}

func TestLogsQueryLimits(t *testing.T) {
	t.Parallel()
	c := fixture.Running(t)
	ns := h.Namespace(t, c)
	p := fixture.NewLoggingPod(t, ns, "web", "", "many", "large", "odd")
	p.Write("many", fixture.Numbered("", 10_001)...)
	p.Write("large", fixture.Numbered(strings.Repeat("x", 10<<10), 300)...)
	p.Write("odd", "bad \xff\xfe bytes", "x"+strings.Repeat("é", 50_000), "after")
	fixture.PlainPod(t, c, ns, "unplaced", "")
	g := h.Serve(t, c)

	many := p.Logs(t, g, "")
	assert.True(t, many.Get("truncated").Bool())
	assert.Equal(t, fixture.Numbered("", 10_001)[1:], h.Strings(many.Get("lines.#.text")))
	assert.False(t, p.Logs(t, g, "(tail: 10000)").Get("truncated").Bool())

	large := p.Logs(t, g, `(container: "large")`)
	assert.True(t, large.Get("truncated").Bool())
	assert.EqualValues(t, 204, large.Get("lines.#").Int(), "what fits in 2 MiB")
	assert.True(t, strings.HasSuffix(large.Get("lines.203.text").Str, "x299"), "the newest lines are kept")

	odd := p.Logs(t, g, `(container: "odd")`)
	assert.Equal(t, []string{"bad \uFFFD bytes", "x" + strings.Repeat("é", 16<<10-1), "after"}, h.Strings(odd.Get("lines.#.text")))
	assert.Equal(t, "[false,true,false]", odd.Get("lines.#.truncated").Raw)

	repeated := func(count int, arguments string) gjson.Result {
		fields := strings.Join(fixture.Numbered("a", count), ": logs"+arguments+" { container } ") + ": name"
		return g.Do(t, fmt.Sprintf(`{ pod(cluster: "running", namespace: %q, name: "web") { %s } }`, ns, fields), nil).Get("errors")
	}
	errors := repeated(202, `(container: "odd", tail: 1)`)
	assert.Len(t, errors.Array(), 1)
	assert.Contains(t, firstError(errors), "LIMIT_EXCEEDED one operation fetches at most 200 logs")
	assert.Contains(t, firstError(repeated(19, `(container: "large")`)), "LIMIT_EXCEEDED one operation fetches at most 32 MiB")

	p.Name = "unplaced"
	assert.Contains(t, firstError(p.Ask(t, g, "").Get("errors")), `UNAVAILABLE pod "unplaced" has no log yet`)
	for _, operation := range []string{
		`query($f: Filter) @live { pods(filter: $f) { items { logs { container } } } }`,
		`subscription($f: Filter) { pods(filter: $f) { changes { object { logs { container } } } } }`,
	} {
		message, err := g.Subscribe(t, operation, h.Vars{"f": h.Vars{"namespaces": []string{ns}}}).Read()
		require.NoError(t, err)
		assert.Contains(t, firstError(message.Get("payload.errors")), "BAD_USER_INPUT Pod.logs cannot be used in a live query or a change stream: use the subscription `logs`")
	}
}
