// Package describe prints Go API types as rows of the type table.
//
// Reflection tells pointers, JSON tags and protobuf numbers. The markers from which upstream makes its OpenAPI, such
// as +listType, tell the rest.
package describe

import (
	"fmt"
	"log"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
)

// Print writes every struct that these types reach. Each is given with the apiVersions in which it is a kind.
func Print(kinds map[reflect.Type][]string) {
	table := typeTable{kinds, map[string][]string{}}
	for t := range kinds {
		table.addStruct(t)
	}
	for _, name := range slices.Sorted(maps.Keys(table.structs)) {
		fmt.Println(strings.Join(table.structs[name], "\n"))
	}
}

type typeTable struct {
	kinds   map[reflect.Type][]string
	structs map[string][]string
}

// tableName is, for example, core.v1.PodSpec.
func tableName(t reflect.Type) string {
	return path.Base(path.Dir(t.PkgPath())) + "." + path.Base(t.PkgPath()) + "." + t.Name()
}

func (table typeTable) addStruct(t reflect.Type) {
	name := tableName(t)
	if _, known := table.structs[name]; known {
		return
	}
	table.structs[name] = nil // A struct may reach itself.

	head := row{name}
	if versions := table.kinds[t]; len(versions) > 0 && strings.HasPrefix(name, "meta.v1.") {
		head.pair("apiVersion", "meta.k8s.io/v1")
	} else {
		head.pair("apiVersion", versions...)
	}
	head.flag("atomic", typeMarkers(t).one("structType") == "atomic")
	head.pair("unions", unionsOf(t))
	head.pair("deprecated", lifecycleOf(t)...)
	lines := []string{head.String()}
	for _, field := range fieldsOf(t) {
		lines = append(lines, " "+table.fieldRow(field).String())
	}
	table.structs[name] = lines
}

// lifecycleOf gives the releases that deprecate and remove a kind, and the apiVersion that replaces it, if any.
func lifecycleOf(t reflect.Type) (words []string) {
	call := func(name string) []reflect.Value {
		if method := reflect.New(t).MethodByName(name); method.IsValid() {
			return method.Call(nil)
		}
		return nil
	}
	for _, name := range []string{"APILifecycleDeprecated", "APILifecycleRemoved"} {
		release := call(name)
		if release == nil || strings.HasSuffix(t.Name(), "List") {
			return nil
		}
		words = append(words, fmt.Sprintf("%d.%d", release[0].Int(), release[1].Int()))
	}
	if kind := call("APILifecycleReplacement"); kind != nil {
		words = append(words, kind[0].FieldByName("Group").String()+"/"+kind[0].FieldByName("Version").String())
	}
	return words
}

// opaque names the types that have a JSON form of their own.
var opaque = map[string]string{
	"api.resource.Quantity":                         "quantity",
	"util.intstr.IntOrString":                       "intOrString",
	"meta.v1.Time":                                  "time",
	"meta.v1.MicroTime":                             "microTime",
	"meta.v1.FieldsV1":                              "fieldsV1",
	"pkg.runtime.RawExtension":                      "rawExtension",
	"apiextensions.v1.JSON":                         "json",
	"apiextensions.v1.JSONSchemaPropsOrArray":       "schemaOrArray",
	"apiextensions.v1.JSONSchemaPropsOrBool":        "schemaOrBool",
	"apiextensions.v1.JSONSchemaPropsOrStringArray": "schemaOrStrings",
}

// shapeOf spells a type: []X is a list, {}X a map.
func (table typeTable) shapeOf(t reflect.Type) string {
	if name, found := opaque[tableName(t)]; found {
		return name
	}
	if hasMethod(t, "UnmarshalJSON") {
		log.Fatalf("%v has a JSON form of its own, which the table does not know", t)
	}
	switch t.Kind() {
	case reflect.Bool, reflect.Int32, reflect.Int64, reflect.Float64, reflect.String:
		return t.Kind().String()
	case reflect.Interface:
		return "any"
	case reflect.Pointer:
		return table.shapeOf(t.Elem())
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return "bytes"
		}
		return "[]" + table.shapeOf(t.Elem())
	case reflect.Map:
		return "{}" + table.shapeOf(t.Elem())
	case reflect.Struct:
		table.addStruct(t)
		return tableName(t)
	}
	log.Fatalf("the table has no shape for %v", t)
	return ""
}

func hasMethod(t reflect.Type, name string) bool {
	_, found := reflect.PointerTo(t).MethodByName(name)
	return found
}

// row is one line of a table: words, then flags and key=value pairs, parted by spaces.
type row []string

func (r *row) flag(name string, set bool) {
	if set {
		*r = append(*r, name)
	}
}

func (r *row) pair(key string, values ...string) {
	value := strings.Join(values, ",")
	if strings.ContainsAny(value, " \n") {
		log.Fatalf("%s=%q holds a space, which a table cannot", key, value)
	}
	r.flag(key+"="+value, value != "")
}

func (r row) String() string { return strings.Join(r, " ") }
