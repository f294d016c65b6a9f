package expression_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/randfill"

	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Rapid()
	m.Run()
}

// randomObject fills some of an object's fields with values that JSON can hold.
func randomObject(t *rapid.T, kind *kinds.Kind) runtime.Object {
	object := kind.New()
	randfill.New().RandSource(rand.NewSource(rapid.Int64().Draw(t, "seed"))).NilChance(0.4).NumElements(0, 2).Funcs(
		func(s *string, c randfill.Continue) { *s = []string{"", "a", "b"}[c.Intn(3)] },
		func(b *[]byte, c randfill.Continue) { *b = make([]byte, c.Intn(3)) },
		func(n *int32, c randfill.Continue) { *n = c.Int31n(3) },
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewMilliQuantity(c.Int63n(3000), resource.DecimalSI)
		},
		func(at *metav1.Time, c randfill.Continue) { *at = []metav1.Time{{}, {Time: noon}}[c.Intn(2)] },
		func(at *metav1.MicroTime, c randfill.Continue) { *at = []metav1.MicroTime{{}, {Time: noon}}[c.Intn(2)] },
		func(r *runtime.RawExtension, _ randfill.Continue) { r.Raw = []byte(`{"a":[1]}`) },
		func(*[]metav1.ManagedFieldsEntry, randfill.Continue) {},
	).Fill(object)
	return object
}

// facts returns expressions that say what a JSON value at a path holds.
func facts(path string, value any) (all []string) {
	switch value := value.(type) {
	case map[string]any:
		set := 0
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name := strconv.QuoteToASCII(key)
			all = append(all, fmt.Sprintf("%s[?%s].hasValue() == %t", path, name, value[key] != nil))
			if value[key] != nil {
				all, set = append(all, facts(path+"["+name+"]", value[key])...), set+1
			}
		}
		return append(all, fmt.Sprintf("size(%s.filter(k, %[1]s[?k].hasValue())) == %d", path, set))
	case []any:
		for i, item := range value {
			all = append(all, facts(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
		return append(all, fmt.Sprintf("size(%s) == %d", path, len(value)))
	case string:
		return []string{path + " == " + strconv.QuoteToASCII(value)}
	default:
		literal, _ := json.Marshal(value)
		return []string{path + " == " + string(literal)}
	}
}

// Whatever an object's JSON has is read through its Go type too, and nothing else is set.
func TestTypedObjectsAgreeWithTheirJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object := randomObject(t, rapid.SampledFrom(kinds.BuiltIn()).Draw(t, "kind"))
		document, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		require.NoError(t, err)
		all := facts("object", document)
		for _, fact := range rapid.SliceOfN(rapid.SampledFrom(all), 15, 15).Draw(t, "facts") {
			result, err := evaluate(fact, object, noon)
			require.NoError(t, err, fact)
			require.True(t, result.Matches, fact)
		}
	})
}

func TestAuditsAgreeWithGo(t *testing.T) {
	audits := map[string]func(corev1.Container) bool{
		`c.securityContext.runAsNonRoot != true`: func(c corev1.Container) bool {
			return c.SecurityContext == nil || c.SecurityContext.RunAsNonRoot == nil || !*c.SecurityContext.RunAsNonRoot
		},
		`c.securityContext.allowPrivilegeEscalation`: func(c corev1.Container) bool {
			return c.SecurityContext == nil || c.SecurityContext.AllowPrivilegeEscalation == nil || *c.SecurityContext.AllowPrivilegeEscalation
		},
		`!(c.securityContext.runAsUser > 0)`: func(c corev1.Container) bool {
			return c.SecurityContext == nil || c.SecurityContext.RunAsUser == nil || *c.SecurityContext.RunAsUser <= 0
		},
		`c.resources.limits.map(k, c.resources.limits[k]).sum() > "1500m"`: func(c corev1.Container) bool {
			var total int64
			for _, limit := range c.Resources.Limits {
				total += limit.MilliValue()
			}
			return total > 1500
		},
		`c.ports.all(p, p.hostPort == 0)`: func(c corev1.Container) bool {
			return !slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 })
		},
	}
	rapid.Check(t, func(t *rapid.T) {
		pod := randomObject(t, kinds.Pod).(*corev1.Pod)
		for test, holds := range audits {
			result, err := evaluate("(object.spec.containers + object.spec.initContainers).exists(c, "+test+")", pod, noon)
			require.NoError(t, err, test)
			require.Equal(t, slices.ContainsFunc(slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers), holds), result.Matches, test)
		}
	})
}

func TestAnOutcomeLastsAsLongAsItSays(t *testing.T) {
	comparison := rapid.Custom(func(t *rapid.T) string {
		return strings.NewReplacer(
			"CREATED", "object.metadata.creationTimestamp",
			"SPAN", fmt.Sprintf(`duration("%dm")`, rapid.IntRange(-10, 10).Draw(t, "span")*15),
			"IS", rapid.SampledFrom([]string{"<", "<=", "==", "!=", ">=", ">"}).Draw(t, "operator"),
		).Replace(rapid.SampledFrom([]string{
			"now - CREATED IS SPAN", "SPAN IS CREATED - now", "CREATED IS now + SPAN", "now - SPAN IS CREATED",
			"now - CREATED IS CREATED + SPAN - now", "now.getHours() IS 12", "object.status.startTime IS now",
		}).Draw(t, "form"))
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(comparison, 1, 3).Draw(t, "comparisons"), rapid.SampledFrom([]string{" && ", " || "}).Draw(t, "logic"))
		object := rapid.SampledFrom([]runtime.Object{pod, widget}).Draw(t, "object")
		first, err := evaluate(text, object, noon)
		require.NoError(t, err, text)
		for step := range 40 {
			later := noon.Add(time.Duration(step) * 5 * time.Minute)
			if !first.ValidUntil.IsZero() && !later.Before(first.ValidUntil) {
				break
			}
			next, err := evaluate(text, object, later)
			require.NoError(t, err, text)
			require.Equal(t, first.Matches, next.Matches, "%s at %v", text, later)
		}
	})
}

func TestEveryFunctionTakesEveryValue(t *testing.T) {
	values := strings.Fields(`object.spec object.spec.affinity object.spec.containers object.spec.sizes object.metadata.labels object.gone
		object.metadata.creationTimestamp quantity("1Gi") dyn(now) dyn(duration("1h")) dyn("1") dyn("a") dyn(0) dyn(0.5) dyn(1u) dyn(true) dyn(b"a")
		dyn(object.?spec) dyn(object.?gone) dyn(int)`)
	forms := strings.Fields(`X+Y X-Y X*Y X/Y X%Y -X !X X<Y X==Y (X)in(Y) X&&Y (X?Y:X) X[Y] X[?Y] X.a X.?a has(X.a) [X,Y] [?X] {X:Y} {"a":1}[X] (X)in{"a":1} {b"a":X} {b"a":1} size(X) type(X)
		int(X) uint(X) double(X) string(X) bytes(X) bool(X) timestamp(X) duration(X) quantity(X) isQuantity(X) sum(X) sum([X,Y]) X.sign() X.asInteger()
		X.compareTo(Y) X.exists(v,v==Y) X.map(v,Y) X.filter(v,Y) X.first() X.value() X.hasValue(Y) X.orValue(Y) X.or(Y) X.optMap(v,Y) X.unwrapOpt()
		optional.ofNonZeroValue(X) X.contains(Y) X.matches(Y) X.matches("a") X.replace(Y,Y) X.split(Y) X.join(Y) [X].join() X.indexOf(Y) X.charAt(Y)
		X.substring(Y) X.trim() X.reverse() strings.quote(X) X.format(Y) "%s".format([X]) X.getHours(Y)`)
	random := rand.New(rand.NewSource(testseed.Vary[int64](1)))
	for _, form := range forms {
		for _, x := range values {
			text := strings.NewReplacer("X", x, "Y", values[random.Intn(len(values))]).Replace(form)
			checkOutcome(t, "dyn("+text+") == 1")
		}
	}
}
