package expression

import (
	"maps"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"github.com/fleetgraph/fleetgraph/internal/kinds/wire"
)

// maxPaths bounds the analysis. An expression with more is taken to read more than it does.
const maxPaths = 64

// Paths returns the parts of an object that the expression reads, sorted, in the form that [wire.Selection.Add] takes.
// Objects that agree on them give the same result. The empty path is the whole object.
func (p *Predicate) Paths() [][]string { return p.paths }

// origins holds the paths to the parts of the object that a value may be. It is empty for a computed value.
type origins [][]string

func (o origins) then(steps ...string) origins {
	longer := make(origins, len(o))
	for i, path := range o {
		longer[i] = slices.Concat(path, steps)
	}
	return longer
}

// variables holds the origins of the macros' variables that are in scope.
type variables map[string]origins

// reads collects the paths that an expression reads. It follows a value through selections and macros, and takes
// any other use of it to read all of it.
type reads struct{ paths [][]string }

func pathsOf(root ast.Expr) [][]string {
	var r reads
	r.use(nil, root)
	slices.SortFunc(r.paths, slices.Compare)
	paths := slices.CompactFunc(r.paths, slices.Equal)
	if len(paths) > maxPaths {
		return [][]string{{}}
	}
	return slices.Clone(paths)
}

// use records that all of each value is read.
func (r *reads) use(scope variables, values ...ast.Expr) {
	for _, e := range values {
		r.add(r.follow(scope, e))
	}
}

func (r *reads) add(o origins) { r.paths = append(r.paths, o...) }

// addLength records that the length of a list is read, or all of any other value. No field has the empty name.
func (r *reads) addLength(o origins) { r.add(o.then(wire.Elements, "")) }

// follow returns the origins of a value, and records what is read to compute it.
func (r *reads) follow(scope variables, e ast.Expr) origins {
	switch e.Kind() {
	case ast.IdentKind:
		local, isLocal := scope[e.AsIdent()]
		if !isLocal && (e.AsIdent() == objectVariable || e.AsIdent() == "."+objectVariable) {
			return origins{{}}
		}
		return local
	case ast.SelectKind:
		field := r.follow(scope, e.AsSelect().Operand()).then(e.AsSelect().FieldName())
		if !e.AsSelect().IsTestOnly() {
			return field
		}
		r.add(field)
	case ast.CallKind:
		return r.followCall(scope, e.AsCall())
	case ast.ComprehensionKind:
		return r.followMacro(scope, e.AsComprehension())
	case ast.ListKind:
		r.use(scope, e.AsList().Elements()...)
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			r.use(scope, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.StructKind:
		for _, field := range e.AsStruct().Fields() {
			r.use(scope, field.AsStructField().Value())
		}
	default:
	}
	return nil
}

func (r *reads) followCall(scope variables, call ast.CallExpr) origins {
	args := call.Args()
	if call.IsMemberFunction() {
		args = slices.Concat([]ast.Expr{call.Target()}, args)
	}
	switch call.FunctionName() {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		if name, ok := args[1].AsLiteral().(types.String); ok {
			return r.follow(scope, args[0]).then(string(name))
		}
		r.use(scope, args[1])
		return r.follow(scope, args[0]).then(wire.Elements)
	case operators.In:
		key, ok := args[0].AsLiteral().(types.String)
		if !ok {
			r.use(scope, args...)
			break
		}
		r.add(r.follow(scope, args[1]).then(string(key)))
	case operators.Add:
		// Joined lists have the elements of both.
		both := slices.Concat(r.follow(scope, args[0]), r.follow(scope, args[1]))
		r.addLength(both)
		if len(both) <= maxJoined {
			return both
		}
		r.add(both)
	case overloads.Size:
		r.addLength(r.follow(scope, args[0]))
	default:
		r.use(scope, args...)
	}
	return nil
}

// maxJoined bounds the origins of a value, which nested macros could otherwise double at each level.
const maxJoined = 4

func (r *reads) followMacro(scope variables, macro ast.ComprehensionExpr) origins {
	list := r.follow(scope, macro.IterRange())
	r.addLength(list)
	r.use(scope, macro.AccuInit())

	inner := variables{}
	maps.Copy(inner, scope)
	inner[macro.AccuVar()] = nil
	r.use(inner, macro.Result())
	inner[macro.IterVar()] = list.then(wire.Elements)
	if macro.HasIterVar2() {
		inner[macro.IterVar2()] = inner[macro.IterVar()]
	}
	r.use(inner, macro.LoopCondition())
	if condition, ok := filterCondition(macro); ok {
		r.use(inner, condition)
		return list
	}
	r.use(inner, macro.LoopStep())
	return nil
}

// filterCondition returns the condition of a macro that keeps some elements as they are. Its step is
// condition ? result + [element] : result, which no other macro's can be, since no expression can name the result.
func filterCondition(macro ast.ComprehensionExpr) (_ ast.Expr, ok bool) {
	step := macro.LoopStep().AsCall()
	if step.FunctionName() != operators.Conditional {
		return nil, false
	}
	kept := step.Args()[1].AsCall()
	if kept.FunctionName() != operators.Add || kept.Args()[0].AsIdent() != macro.AccuVar() {
		return nil, false
	}
	added := kept.Args()[1].AsList().Elements()
	return step.Args()[0], len(added) == 1 && added[0].AsIdent() == macro.IterVar()
}
