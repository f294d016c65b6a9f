package expression

import (
	"slices"
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// clockUse says how an expression depends on now, so that an evaluation can
// tell how long its result stays valid.
//
// Nearly always now is in a sum on one side of a comparison, as in
// now - created > duration("1h"). The two sides then approach each other at a
// known rate, and the comparison can change only when they meet.
type clockUse struct {
	reads bool
	// rates holds, by the ID of each such comparison, how many seconds its left
	// side gains on its right in one second.
	rates map[int64]int
	// continuous says that now is also used in another way, so that any instant may differ.
	continuous bool
}

var comparisons = []string{
	operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
}

func clockUseOf(root ast.Expr) clockUse {
	rates := map[int64]int{}
	uses, compared := 0, 0
	ast.PostOrderVisit(root, ast.NewExprVisitor(func(e ast.Expr) {
		switch {
		case isNow(e):
			uses++
		case e.Kind() == ast.CallKind && slices.Contains(comparisons, e.AsCall().FunctionName()):
			rate, n := rateOfPair(e.AsCall().Args(), -1)
			rates[e.ID()], compared = rate, compared+n
		}
	}))
	return clockUse{reads: uses > 0, rates: rates, continuous: uses > compared}
}

func isNow(e ast.Expr) bool {
	// A leading dot names the variable from within a macro that shadows it.
	return e.Kind() == ast.IdentKind && (e.AsIdent() == nowVariable || e.AsIdent() == "."+nowVariable)
}

// rateOf returns how fast a sum grows with the clock, and how many of its terms are now.
func rateOf(e ast.Expr) (rate, uses int) {
	switch {
	case isNow(e):
		return 1, 1
	case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.Add:
		return rateOfPair(e.AsCall().Args(), 1)
	case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.Subtract:
		return rateOfPair(e.AsCall().Args(), -1)
	default:
		return 0, 0
	}
}

// rateOfPair is [rateOf] for the first operand plus sign times the second.
func rateOfPair(operands []ast.Expr, sign int) (rate, uses int) {
	left, leftUses := rateOf(operands[0])
	right, rightUses := rateOf(operands[1])
	return left + sign*right, leftUses + rightUses
}

// recordCrossing records when the two sides of a comparison become equal, if they do.
func (e *evaluation) recordCrossing(left, right ref.Val, rate int) {
	var gap time.Duration
	left, right = align(left, right)
	switch {
	case left.Type() != right.Type():
		return
	case left.Type() == types.TimestampType:
		gap = right.(types.Timestamp).Sub(left.(types.Timestamp).Time)
	case left.Type() == types.DurationType:
		// Subtract times, whose difference saturates where that of durations would overflow.
		gap = e.now.Add(right.(types.Duration).Duration).Sub(e.now.Add(left.(types.Duration).Duration))
	default:
		return
	}
	wait := gap / time.Duration(rate)
	if meet := e.now.Add(wait); wait >= 0 && (e.validUntil.IsZero() || meet.Before(e.validUntil)) {
		e.validUntil = meet
	}
}
