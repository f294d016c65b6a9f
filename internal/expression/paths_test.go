package expression_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func TestPathsAreFollowedThroughMacros(t *testing.T) {
	for text, want := range map[string]string{
		`true`:           `[]`,
		`object != null`: `[[]]`,
		`object.metadata.labels["a.b"] == "x" || "c" in object.metadata.labels`: `[[metadata labels a.b] [metadata labels c]]`,
		`object.spec.containers.exists(c, c.image == "x")`:                      `[[spec containers [] ] [spec containers [] image]]`,
		`object.spec.volumes.filter(v, has(v.hostPath)).size() > 0`:             `[[spec volumes [] ] [spec volumes [] hostPath]]`,
		`[1].exists(object, object == 1)`:                                       `[]`,
	} {
		predicate, err := expression.Compile(text)
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(predicate.Paths()), text)
	}
}

// randomValue returns an expression that mostly fits a pod. The variable c is a container.
func randomValue(t *rapid.T, depth int) string {
	forms := strings.Fields(`object object.kind object.gone object.metadata object.?metadata.name object.metadata.labels object.metadata.labels.a
		object.metadata.labels[?"b"] object.metadata.creationTimestamp object.spec object.spec.securityContext object.spec.securityContext.runAsUser
		object.spec.hostUsers object.spec.containers object.spec.initContainers object.spec.volumes object.spec.volumes[0].hostPath.path
		object.status.phase .object.status.podIP c c.name c.image c.env c.ports c.args c.resources.limits c.resources.limits.a c.?securityContext.privileged
		c.livenessProbe.httpGet.port "a" "name" dyn(0) dyn(now)`)
	if depth > 0 {
		forms = strings.Fields(`X X X.name X.?name X.image X[0] X[?1] X[X] has(X.name) has(X.a) size(X) X.size() (X+X) (X==X) (X<X) (("a")in(X)) (("name")in(X))
			((X)in(X)) (X?X:X) [X] {"a":X} X.orValue(X) X.optMap(c,X) X.exists(c,X==X) X.all(object,X!=X) X.exists_one(c,X==X) X.filter(c,X!=X)
			X.map(c,X) X.map(c,X!=X,c) object.spec.containers.map(c,X) object.spec.containers.filter(c,X!=X)
			(object.spec.containers+object.spec.initContainers).exists(c,X==X) (now-X>duration("1h"))`)
	}
	parts := strings.Split(rapid.SampledFrom(forms).Draw(t, "form"), "X")
	for i := range len(parts) - 1 {
		parts[i] += randomValue(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	}
	return strings.Join(parts, "")
}

func TestAProjectedObjectEvaluatesAsAWholeOneDoes(t *testing.T) {
	compared := 0
	rapid.Check(t, func(t *rapid.T) {
		record, err := kinds.Pod.Encode(new(cache.Compressor), randomObject(t, kinds.Pod).(kinds.Object))
		require.NoError(t, err)
		whole, err := kinds.Pod.Decode(record)
		require.NoError(t, err)
		for range 20 {
			// A failed conversion to a quantity quotes a string, so the error tells of the value.
			observe := rapid.SampledFrom([]string{`dyn(%s)`, `dyn(%s) == null`, `dyn(%s) == "a"`, `size(dyn(%s)) == 1`, `quantity(string(dyn(%s))) > 0`})
			text := fmt.Sprintf("object.spec.containers.exists(c, "+observe.Draw(t, "observe")+")", randomValue(t, 2))
			predicate, err := expression.Compile(text)
			if err != nil {
				continue
			}
			projection, part := kinds.Pod.Projection(predicate.Paths()...), kinds.Pod.New()
			if projection == nil {
				continue
			}
			projected, err := projection.Append(nil, record)
			require.NoError(t, err)
			require.NoError(t, projection.Decode(projected, part))
			want, wantErr := predicate.Eval(whole, noon)
			got, gotErr := predicate.Eval(part, noon)
			require.Equal(t, fmt.Sprint(want.Matches, want.ValidUntil, wantErr), fmt.Sprint(got.Matches, got.ValidUntil, gotErr), text)
			compared++
		}
	})
	assert.Greater(t, compared, 500)
}
