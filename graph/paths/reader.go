package paths

import (
	"slices"
	"sync"

	"github.com/fleetgraph/fleetgraph/cache"
	"github.com/fleetgraph/fleetgraph/graph/fields"
	"github.com/fleetgraph/fleetgraph/graph/model"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
	"github.com/fleetgraph/fleetgraph/internal/value"
	"github.com/fleetgraph/fleetgraph/internal/view"
	"github.com/fleetgraph/fleetgraph/internal/view/health"
	"github.com/fleetgraph/fleetgraph/internal/view/usage"
)

// reader returns the reader of a selector's values. For built-in kinds it says how to read them faster, and share them more widely.
func (it *item) reader(s *selector) *view.Reader {
	if s.form == meaning {
		return view.ByMeaning(it.reader(&selector{route: s.route})) // An order by the same path has this column too.
	}
	general := &view.Reader{Key: it.shape.name + s.String(), Read: func(o view.Object) value.Value { return it.read(s, o, it.wrap(o)) }}
	byKind := make(map[*kinds.Kind]func() *view.Reader, len(it.types))
	for kind := range it.types {
		byKind[kind] = sync.OnceValue(func() *view.Reader { return it.builtInReader(s, kind, general.Read) })
	}
	return view.ByKind(func(kind *kinds.Kind) *view.Reader {
		if reader := byKind[kind]; reader != nil {
			return reader()
		}
		return general
	})
}

func (it *item) read(s *selector, o view.Object, wrapped any) value.Value {
	return s.read(o.View(), cursor{shape: it.shape, value: fields.Object(wrapped)})
}

func (it *item) builtInReader(s *selector, kind *kinds.Kind, read func(view.Object) value.Value) *view.Reader {
	switch key, isLabel := s.label(); {
	case isLabel:
		return view.Label(key)
	case s.is("name"):
		return view.Name
	case s.is("health"):
		return health.Reader
	}
	// A built-in object has the same model in every list, so the key leaves out the item's type.
	found := sourcesOf(s, it.types[kind])
	r := &view.Reader{Key: s.String(), Read: read, Own: !found.beyond, Scope: scopeOf(s, kind)}
	switch {
	case r.Own && found.paths != nil:
		if projection := kind.Projection(found.paths...); projection != nil {
			r.Batch = func(*view.Range) func(view.Object) value.Value { return it.readProjected(s, kind, projection) }
		}
	case kind == kinds.Pod && sampleReaders[r.Key] != nil:
		r.Batch = func(in *view.Range) func(view.Object) value.Value {
			if !in.Samples().Visible() {
				return read // Only this tells unknown from absent.
			}
			return sampleReaders[s.String()].Batch(in)
		}
	}
	return r
}

// readProjected returns a read that decodes only some fields, and only when they differ from those of the previous object.
func (it *item) readProjected(s *selector, kind *kinds.Kind, projection *kinds.Projection) func(view.Object) value.Value {
	part := kind.New()
	return view.ReadProjected(projection, func(o view.Object, projected []byte) value.Value {
		o.DecodeProjected(projection, projected, part)
		return it.read(s, o, model.NewFromPart(o, part))
	})
}

// sampleReaders has faster readers for the selectors of pods that read little but a sample.
var sampleReaders = map[string]*view.Reader{
	".usage.cpu.used{}":                   usage.Used(cache.CPU),
	".usage.memory.used{}":                usage.Used(cache.Memory),
	".usage.cpu.percent(of: LIMITS){}":    usage.PercentOfLimits(cache.CPU),
	".usage.memory.percent(of: LIMITS){}": usage.PercentOfLimits(cache.Memory),
}

// scopeOf returns which objects have the same value, which the first field decides.
func scopeOf(s *selector, kind *kinds.Kind) view.ReaderScope {
	if len(s.hops) == 0 {
		return view.PerObject
	}
	switch first := s.hops[0].name; {
	case first == "cluster" || first == "namespace" || first == "namespaceName":
		return view.PerNamespace
	case kind != kinds.Pod:
		return view.PerObject
	case first == "node":
		return view.PerNode
	case slices.Contains([]string{"labels", "owners", "workload", "services", "podDisruptionBudgets", "networkPolicies"}, first):
		return view.PerTemplate
	default:
		return view.PerObject
	}
}
