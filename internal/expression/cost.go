package expression

import (
	"iter"
	"strings"

	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// The work that costs one unit. The first is CEL's own rate.
const (
	bytesPerUnit     = 10
	bytesPerCopyUnit = 100
	itemsPerUnit     = 10
)

// meter adds the work of this package's operators to CEL's count. The zero value counts nothing.
type meter struct{ tracker *cost.Tracker }

// charge counts work before it is done. Past [maxCost] the tracker panics, which cel-go turns into an error.
func (m meter) charge(units int) {
	if m.tracker == nil {
		return
	}
	for range units {
		m.tracker.Qualify(0) // the tracker's only way to add exactly 1
	}
}

// chargeScan charges for comparing two values, if they are text.
func (m meter) chargeScan(a, b ref.Val) { m.charge(min(textLength(a), textLength(b)) / bytesPerUnit) }

// chargeCopy charges for an operand of a concatenation.
func (m meter) chargeCopy(value ref.Val) {
	if list, ok := value.(traits.Lister); ok {
		m.charge(sizeOf(list))
	}
	m.charge(textLength(value) / bytesPerUnit)
}

// chargeAll charges for a value and everything in it.
func (m meter) chargeAll(value ref.Val) {
	m.charge(textLength(value) / bytesPerUnit)
	switch container := value.(type) {
	case traits.Mapper:
		for key := range items(m, container) {
			m.chargeAll(key)
			m.chargeAll(container.Get(key))
		}
	case traits.Lister:
		for item := range items(m, container) {
			m.chargeAll(item)
		}
	}
}

// chargeAhead charges for the standard functions whose work can far exceed the
// size of their arguments. cel-go counts a call only after it has made it.
func (m meter) chargeAhead(function string, args []ref.Val) {
	switch function {
	case "replace":
		text, _ := args[0].(types.String)
		old, _ := args[1].(types.String)
		m.charge(strings.Count(string(text), string(old)) * textLength(args[2]) / bytesPerCopyUnit)
	case "indexOf", "lastIndexOf":
		m.charge(textLength(args[0]) * textLength(args[1]) / (bytesPerUnit * bytesPerCopyUnit))
	case "format":
		m.chargeAll(args[1])
	case "join":
		m.chargeAll(args[0])
		if list, ok := args[0].(traits.Lister); ok && len(args) > 1 {
			m.charge(sizeOf(list) * textLength(args[1]) / bytesPerCopyUnit)
		}
	}
}

func textLength(value ref.Val) int {
	switch text := value.(type) {
	case types.String:
		return len(text)
	case types.Bytes:
		return len(text)
	default:
		return 0
	}
}

// items yields a list's items or a map's keys, and charges for each.
func items(m meter, container traits.Iterable) iter.Seq[ref.Val] {
	return func(yield func(ref.Val) bool) {
		for it := container.Iterator(); it.HasNext() == types.True; {
			m.charge(1)
			if !yield(it.Next()) {
				return
			}
		}
	}
}
