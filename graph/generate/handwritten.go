package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
)

// handwritten is what the model package declares outside its generated files.
// It is read without type checking, as the package does not compile without them.
type handwritten struct {
	types map[string]bool
	// members holds "Type.name" in lower case, which is how gqlgen matches them.
	members map[string]bool
	embeds  map[string][]string
}

func newHandwritten() *handwritten {
	return &handwritten{types: map[string]bool{}, members: map[string]bool{}, embeds: map[string][]string{}}
}

func readHandwritten(dir string) (*handwritten, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return nil, err
	}
	h := newHandwritten()
	for _, path := range paths {
		if strings.HasSuffix(path, generatedSuffix) || strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		ast.Inspect(file, h.visit)
	}
	return h, nil
}

func (h *handwritten) visit(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.FuncDecl:
		if node.Recv != nil {
			h.addMember(typeName(node.Recv.List[0].Type), node.Name)
		}
		return false
	case *ast.TypeSpec:
		name := node.Name.Name
		h.declare(name)
		if structure, ok := node.Type.(*ast.StructType); ok {
			for _, field := range structure.Fields.List {
				if field.Names == nil {
					h.embeds[name] = append(h.embeds[name], typeName(field.Type))
				}
				for _, member := range field.Names {
					h.addMember(name, member)
				}
			}
		}
		return false
	}
	return true
}

func typeName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return typeName(expr.X)
	case *ast.IndexExpr:
		return typeName(expr.X)
	case *ast.Ident:
		return expr.Name
	default:
		return ""
	}
}

func (h *handwritten) declare(name string) { h.types[name] = true }

func (h *handwritten) addMember(typ string, name *ast.Ident) {
	if name.IsExported() || strings.HasSuffix(name.Name, scopeSuffix) {
		h.members[typ+"."+strings.ToLower(name.Name)] = true
	}
}

// has reports whether a type, or one that it embeds, has a method or field of this name.
func (h *handwritten) has(typ, name string) bool {
	for _, embedded := range h.embeds[typ] {
		if h.has(embedded, name) {
			return true
		}
	}
	return h.members[typ+"."+strings.ToLower(name)]
}
