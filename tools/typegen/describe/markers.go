package describe

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"log"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// markers are the values of the `+key=value` comments on a type or a field.
type markers map[string][]string

func (m markers) has(key string) bool { return m[key] != nil }

func (m markers) one(key string) string { return append(m[key], "")[0] }

// declarations are what reflection does not show of a package.
type declarations struct {
	// By TYPE or TYPE.FIELD.
	markers map[string]markers
	// The string constants, by their name and by their type.
	values map[string]string
	ofType map[string][]string
}

var packages = map[string]declarations{}

func typeMarkers(t reflect.Type) markers { return declared(t.PkgPath()).markers[t.Name()] }

func fieldMarkers(t reflect.Type, name string) markers {
	return declared(t.PkgPath()).markers[t.Name()+"."+name]
}

func constantsOf(t reflect.Type) []string {
	return slices.Compact(slices.Sorted(slices.Values(declared(t.PkgPath()).ofType[t.Name()])))
}

// constant finds NAME in a package, or PATH.NAME in another.
func constant(path, name string) string {
	if dot := strings.LastIndex(name, "."); dot >= 0 {
		path, name = name[:dot], name[dot+1:]
	}
	return declared(path).values[name]
}

func declared(path string) declarations {
	if known, found := packages[path]; found || path == "" {
		return known
	}
	source, err := build.Import(path, ".", 0)
	if err != nil {
		log.Fatal(err)
	}
	found := declarations{map[string]markers{}, map[string]string{}, map[string][]string{}}
	for _, name := range source.GoFiles {
		if strings.Contains(name, "generated") {
			continue
		}
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, filepath.Join(source.Dir, name), nil, parser.ParseComments)
		if err != nil {
			log.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if group, isGroup := declaration.(*ast.GenDecl); isGroup {
				found.add(group, file)
			}
		}
	}
	packages[path] = found
	return found
}

func (d declarations) add(group *ast.GenDecl, file *ast.File) {
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d.markers[spec.Name.Name] = markersIn(group.Doc.Text() + spec.Doc.Text())
			if fields, isStruct := spec.Type.(*ast.StructType); isStruct {
				for _, field := range fields.Fields.List {
					d.markers[spec.Name.Name+"."+nameOf(field)] = markersIn(field.Doc.Text())
				}
			}
		case *ast.ValueSpec:
			if group.Tok == token.CONST && len(spec.Values) == 1 {
				d.addConstant(spec.Names[0].Name, spec.Type, spec.Values[0], file)
			}
		}
	}
}

// addConstant understands `Name Type = "text"`, `Name = Type("text")` and another constant in place of the text.
func (d declarations) addConstant(name string, declaredType, value ast.Expr, file *ast.File) {
	if conversion, isCall := value.(*ast.CallExpr); isCall && len(conversion.Args) == 1 {
		declaredType, value = conversion.Fun, conversion.Args[0]
	}
	switch value := value.(type) {
	case *ast.BasicLit:
		d.values[name], _ = strconv.Unquote(value.Value)
	case *ast.Ident:
		d.values[name] = d.values[value.Name]
	case *ast.SelectorExpr:
		for _, imported := range file.Imports {
			path, _ := strconv.Unquote(imported.Path.Value)
			if imported.Name != nil && imported.Name.Name == fmt.Sprint(value.X) && strings.HasPrefix(path, "k8s.io/") {
				d.values[name] = constant(path, value.Sel.Name)
			}
		}
	default:
		return
	}
	if named, isNamed := declaredType.(*ast.Ident); isNamed {
		d.ofType[named.Name] = append(d.ofType[named.Name], d.values[name])
	}
}

// nameOf is a field's name, which for an embedded one is that of its type.
func nameOf(field *ast.Field) string {
	if len(field.Names) > 0 {
		return field.Names[0].Name
	}
	if qualified, isQualified := field.Type.(*ast.SelectorExpr); isQualified {
		return qualified.Sel.Name
	}
	if plain, isPlain := field.Type.(*ast.Ident); isPlain {
		return plain.Name
	}
	return ""
}

func markersIn(comment string) markers {
	found := markers{}
	for line := range strings.Lines(comment) {
		if marker, isMarker := strings.CutPrefix(strings.TrimSpace(line), "+"); isMarker {
			marker, _, _ = strings.Cut(marker, " +") // A few lines hold two.
			key, value, _ := strings.Cut(marker, "=")
			found[key] = append(found[key], strings.ReplaceAll(value, ", ", ","))
		}
	}
	return found
}
