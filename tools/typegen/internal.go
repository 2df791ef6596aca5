package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Field errors print values of the server's internal types, whose fields differ a little from the external ones.
// Their module cannot be imported on its own, so their declarations are read from its source.
var internalModules = []string{
	"k8s.io/kubernetes@v1.34.3",
	"k8s.io/apiextensions-apiserver@v0.34.3",
	"k8s.io/kube-aggregator@v0.34.3",
}

// internalTypes maps a name such as core.PodSpec to its declaration.
type internalTypes map[string]ast.Expr

func loadInternalTypes() internalTypes {
	types := internalTypes{}
	for _, module := range internalModules {
		command := exec.Command("go", "mod", "download", "-json", module)
		command.Dir = "/" // Outside this module, so that its go.sum stays as it is.
		described, err := command.Output()
		check(err)
		var downloaded struct{ Dir string }
		check(json.Unmarshal(described, &downloaded))
		files, err := filepath.Glob(filepath.Join(downloaded.Dir, "pkg/apis/*/types*.go"))
		check(err)
		for _, name := range files {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.SkipObjectResolution)
			check(err)
			for node := range ast.Preorder(file) {
				if spec, ok := node.(*ast.TypeSpec); ok {
					types[file.Name.Name+"."+spec.Name.Name] = spec.Type
				}
			}
		}
	}
	return types
}

// layout lists the fields of a struct's internal twin, or nothing if they are the same.
// A field is followed by its zero where the external struct does not tell it.
func (types internalTypes) layout(t reflect.Type) []string {
	pkg := path.Base(path.Dir(t.PkgPath()))
	if isLegacy(t) {
		pkg = "apps"
	}
	var external, internal []string
	pointers := map[string]bool{}
	for _, f := range fieldsOf(t) {
		if f.goPath[0] != "TypeMeta" {
			external = append(external, f.Name)
			pointers[f.Name] = f.Type.Kind() == reflect.Pointer
		}
	}
	types.eachField(pkg, t.Name(), func(name string, declared ast.Expr) {
		pointer, shared := pointers[name]
		if zero := types.zero(pkg, declared); !shared || pointer && zero != "null" {
			name += ":" + zero
		}
		internal = append(internal, name)
	})
	if slices.Equal(internal, external) {
		return nil
	}
	return internal
}

func (types internalTypes) eachField(pkg, name string, visit func(string, ast.Expr)) {
	declared, ok := types[pkg+"."+name].(*ast.StructType)
	if !ok {
		return
	}
	for _, f := range declared.Fields.List {
		for _, name := range f.Names {
			visit(name.Name, f.Type)
		}
		switch from, embedded := qualify(pkg, f.Type); {
		case len(f.Names) > 0:
		case embedded == "ObjectMeta" || embedded == "ListMeta":
			visit(embedded, f.Type)
		default:
			types.eachField(from, embedded, visit)
		}
	}
}

// qualify gives the package and name of a named type, and no name for any other.
func qualify(pkg string, declared ast.Expr) (string, string) {
	switch declared := declared.(type) {
	case *ast.Ident:
		return pkg, declared.Name
	case *ast.SelectorExpr:
		if from := declared.X.(*ast.Ident).Name; from != "api" {
			return from, declared.Sel.Name
		}
		return "core", declared.Sel.Name
	}
	return pkg, ""
}

// zero is the JSON of a type's zero value. That of a struct is cut short.
func (types internalTypes) zero(pkg string, declared ast.Expr) string {
	if _, isStruct := declared.(*ast.StructType); isStruct {
		return "{}"
	}
	pkg, name := qualify(pkg, declared)
	if underlying, found := types[pkg+"."+name]; found {
		return types.zero(pkg, underlying)
	}
	switch {
	case name == "bool":
		return "false"
	case name == "string" || name == "UID":
		return `""`
	case name == "Quantity":
		return `"0"`
	case strings.HasPrefix(name, "int") || name == "IntOrString":
		return "0"
	}
	return "null"
}
