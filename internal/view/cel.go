package view

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetgraph/fleetgraph/internal/code"
	"github.com/fleetgraph/fleetgraph/internal/expression"
	"github.com/fleetgraph/fleetgraph/internal/kinds"
)

func (m *matcher) addCEL(text *string) error {
	if text == nil {
		return nil
	}
	var err error
	m.predicate, err = expression.Compile(*text)
	if err != nil {
		return err
	}
	m.check(func(o Object) bool {
		if m.failure.Load() != nil {
			return false
		}
		holds, err := o.satisfies(m.predicate)
		if err != nil {
			m.failure.CompareAndSwap(nil, &err)
		}
		return holds
	})
	return nil
}

func (o Object) satisfies(predicate *expression.Predicate) (bool, error) {
	v := o.View()
	result, err := predicate.Eval(o.Kind.Present(o.Decode()), v.Now())
	v.spend(result.Cost)
	if err != nil {
		return false, code.Errorf(code.Of(err), "%s %s: %v", o.Kind.Kind, o.Name, err)
	}
	if !result.ValidUntil.IsZero() {
		v.ValidUntil(result.ValidUntil)
	}
	return result.Matches, nil
}

// checkCEL refuses an expression that fits none of the kinds.
func (m *matcher) checkCEL(among []*kinds.Kind) error {
	if m.predicate == nil {
		return nil
	}
	var objects []runtime.Object
	seen := map[*kinds.Kind]bool{ClusterKind: true}
	for _, kind := range among {
		if !seen[kind] {
			objects, seen[kind] = append(objects, kind.New()), true
		}
	}
	return m.predicate.Check(objects...)
}

// readsClock reports whether time alone can change what matches.
func (m *matcher) readsClock() bool { return m.predicate != nil && m.predicate.ReadsClock() }
