package expression

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fleetgraph/fleetgraph/internal/value"
)

// maxQuantity is the largest magnitude of a quantity. Kubernetes' arithmetic
// takes time and memory in proportion to the exponent, which it does not bound.
const maxQuantity = 1e100

var quantitySyntax = regexp.MustCompile(`^[+-]?(\d{1,30}(\.\d{0,30})?|\.\d{1,30})([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$`)

// IsQuantity reports whether text is a quantity that is cheap to parse. It is stricter than
// [resource.ParseQuantity], which reads "Mi" as zero and computes every digit of "1e-999999999".
func IsQuantity(text string) bool { return quantitySyntax.MatchString(text) }

var quantityType = types.NewOpaqueType("quantity")

// quantity is an amount such as 500m or 1Gi.
type quantity struct{ amount resource.Quantity }

func newQuantity(amount resource.Quantity) ref.Val {
	if amount.IsZero() {
		return quantity{resource.Quantity{Format: amount.Format}}
	}
	if math.Abs(amount.AsApproximateFloat64()) > maxQuantity {
		return types.NewErr("a quantity is larger than %g", maxQuantity)
	}
	return quantity{amount}
}

// toQuantity converts a quantity, a number or the text of a quantity.
func toQuantity(value ref.Val) (q quantity, ok bool) {
	var text string
	switch v := value.(type) {
	case quantity:
		return v, true
	case types.Int:
		return quantity{*resource.NewQuantity(int64(v), resource.DecimalSI)}, true
	case types.Uint:
		text = strconv.FormatUint(uint64(v), 10)
	case types.Double:
		text = strconv.FormatFloat(float64(v), 'f', 9, 64)
	case types.String:
		text = string(v)
	}
	if !IsQuantity(text) {
		return quantity{}, false
	}
	amount, err := resource.ParseQuantity(text)
	if err != nil {
		return quantity{}, false
	}
	q, ok = newQuantity(amount).(quantity)
	return q, ok
}

// quantityOrError is [toQuantity] for a value that must be a quantity.
func quantityOrError(value ref.Val) ref.Val {
	q, ok := toQuantity(value)
	if !ok {
		return types.NewErr("%s is not a quantity, such as 500m or 1Gi", describe(value))
	}
	return q
}

func (q quantity) float() float64 { return q.amount.AsApproximateFloat64() }

// integer returns the amount, if it is a whole number that an int holds.
func (q quantity) integer() (n int64, ok bool) {
	n = q.amount.Value()
	return n, q.amount.CmpInt64(n) == 0
}

// Compare implements traits.Comparer.
func (q quantity) Compare(other ref.Val) ref.Val {
	o, ok := other.(quantity)
	if !ok {
		return types.MaybeNoSuchOverloadErr(other)
	}
	return types.Int(q.amount.Cmp(o.amount))
}

// Equal implements [ref.Val].
func (q quantity) Equal(other ref.Val) ref.Val {
	o, ok := toQuantity(other)
	return types.Bool(ok && q.amount.Cmp(o.amount) == 0)
}

// Type implements [ref.Val].
func (quantity) Type() ref.Type { return quantityType }

// Value implements [ref.Val].
func (q quantity) Value() any { return q.amount.String() }

// ConvertToType implements [ref.Val].
func (q quantity) ConvertToType(to ref.Type) ref.Val {
	switch to {
	case types.TypeType:
		return quantityType
	case types.StringType:
		return types.String(q.amount.String())
	}
	return types.NewErr("cannot convert a quantity to %s", to.TypeName())
}

// ConvertToNative implements [ref.Val].
func (quantity) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("cannot convert a quantity to %v", to)
}

// Meaning returns a text that is a quantity as a number, with the text beside it, and an RFC 3339 time as a time.
// It returns any other value as it is.
func Meaning(v value.Value) value.Value {
	if v.Kind != value.Text || v.Text == "" || !strings.ContainsAny(v.Text[:1], "0123456789+-.") {
		return v
	}
	if at, err := time.Parse(time.RFC3339, v.Text); err == nil {
		return value.OfTime(at)
	}
	if !IsQuantity(v.Text) {
		return v
	}
	quantity, err := resource.ParseQuantity(v.Text)
	if err != nil {
		return v
	}
	// Decimal text avoids the library's rounding, which makes 0.7000000000000001 of 700m.
	digits, exponent := quantity.AsCanonicalBytes(nil)
	number, _ := strconv.ParseFloat(string(digits)+"e"+strconv.Itoa(int(exponent)), 64) // The syntax bounds the exponent.
	return value.Value{Kind: value.Number, Number: number, Text: v.Text}
}
