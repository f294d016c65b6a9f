package cache

import (
	"math"
	"math/bits"

	"k8s.io/apimachinery/pkg/api/resource"
)

const nano = 1_000_000_000

// Quantity is a non-negative number of billionths, Kubernetes' own precision.
// It has 128 bits so that a running sum never rounds or overflows, whatever a
// pending pod asks for. The zero value is zero.
type Quantity struct{ hi, lo uint64 }

// NewQuantity converts q, reading a negative one as zero.
func NewQuantity(q resource.Quantity) Quantity {
	if q.Sign() <= 0 {
		return Quantity{}
	}
	if q.CmpInt64(math.MaxInt64/nano) < 0 {
		return Quantity{lo: uint64(q.ScaledValue(resource.Nano))}
	}
	if q.CmpInt64(math.MaxInt64) >= 0 {
		return whole(math.MaxInt64)
	}
	ceiling := q.Value()
	excess := *resource.NewQuantity(ceiling, resource.DecimalSI)
	excess.Sub(q)
	return whole(uint64(ceiling)).Sub(NewQuantity(excess))
}

func whole(units uint64) Quantity {
	hi, lo := bits.Mul64(units, nano)
	return Quantity{hi, lo}
}

// Add returns q + other.
func (q Quantity) Add(other Quantity) Quantity {
	lo, carry := bits.Add64(q.lo, other.lo, 0)
	return Quantity{q.hi + other.hi + carry, lo}
}

// Sub returns q - other, where other was added before.
func (q Quantity) Sub(other Quantity) Quantity {
	lo, borrow := bits.Sub64(q.lo, other.lo, 0)
	return Quantity{q.hi - other.hi - borrow, lo}
}

func (q Quantity) times(n int32) Quantity {
	carry, lo := bits.Mul64(q.lo, uint64(n))
	return Quantity{q.hi*uint64(n) + carry, lo}
}

// Float returns q in whole units: cores or bytes.
func (q Quantity) Float() float64 {
	if q.hi == 0 && q.lo < 1<<53 {
		return float64(q.lo) / nano
	}
	units, rest := bits.Div64(q.hi%nano, q.lo, nano)
	return math.Ldexp(float64(q.hi/nano), 64) + float64(units) + float64(rest)/nano
}

// Metric names one of the two resources that have usage.
type Metric uint8

// The metrics, which index an [Amount].
const (
	CPU Metric = iota
	Memory
)

// Amount is a quantity of each [Metric].
type Amount [2]Quantity

// Add returns a + other.
func (a Amount) Add(other Amount) Amount {
	return Amount{a[CPU].Add(other[CPU]), a[Memory].Add(other[Memory])}
}

// Sub returns a - other.
func (a Amount) Sub(other Amount) Amount {
	return Amount{a[CPU].Sub(other[CPU]), a[Memory].Sub(other[Memory])}
}
