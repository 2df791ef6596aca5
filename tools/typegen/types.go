package main

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
)

// typeTable collects the lines of every struct that a kind reaches.
type typeTable struct {
	schemas     map[string]openAPISchema
	internal    map[string]string
	apiVersions map[reflect.Type]string
	structs     map[string][]string
}

func newTypeTable(schemas map[string]openAPISchema) *typeTable {
	return &typeTable{schemas, internalLayouts(), map[reflect.Type]string{}, map[string][]string{}}
}

// tableName is, for example, core.v1.PodSpec.
func tableName(t reflect.Type) string {
	return path.Base(path.Dir(t.PkgPath())) + "." + path.Base(t.PkgPath()) + "." + t.Name()
}

func isLegacy(t reflect.Type) bool {
	return slices.Contains(legacyVersions, strings.TrimPrefix(t.PkgPath(), "k8s.io/api/"))
}

func (table *typeTable) addKinds(scheme *runtime.Scheme, legacy []metav1.APIResourceList) {
	workloads := map[string]bool{}
	for _, list := range legacy {
		for _, resource := range list.APIResources {
			workloads[resource.Kind], workloads[resource.Kind+"List"] = true, true
		}
	}
	for kind, t := range scheme.AllKnownTypes() {
		switch {
		case kind.Version == runtime.APIVersionInternal, isLegacy(t) && !workloads[kind.Kind]:
		case strings.HasPrefix(tableName(t), "meta.v1."):
			table.apiVersions[t] = metav1.SchemeGroupVersion.String()
		default:
			table.apiVersions[t] = kind.GroupVersion().String()
		}
	}
	for t := range table.apiVersions {
		table.addStruct(t)
	}
	table.addStruct(reflect.TypeFor[version.Info]())
}

// schemaOf finds what the reference says of a struct. A legacy one merges as its successor does.
func (table *typeTable) schemaOf(t reflect.Type) (openAPISchema, bool) {
	name := "io.k8s." + strings.ReplaceAll(strings.TrimPrefix(t.PkgPath(), "k8s.io/"), "/", ".")
	if isLegacy(t) {
		name = "io.k8s.api.apps.v1"
	}
	found, ok := table.schemas[name+"."+t.Name()]
	return found, ok
}

func (table *typeTable) addStruct(t reflect.Type) {
	name := tableName(t)
	if _, known := table.structs[name]; known {
		return
	}
	table.structs[name] = nil // A struct may reach itself.

	published, _ := table.schemaOf(t)
	head := row{name}
	head.pair("apiVersion", table.apiVersions[t])
	head.flag("atomic", published.MapType == "atomic")
	head.pair("unions", string(published.Unions))
	head.pair("internal", table.internal[name])
	if len(published.Kinds) > 1 {
		var versions []string
		for _, kind := range published.Kinds {
			versions = append(versions, kind.GroupVersion().String())
		}
		head.pair("alsoIn", versions...)
	}
	lines := []string{head.String()}
	for _, field := range fieldsOf(t) {
		lines = append(lines, " "+table.fieldRow(t, field).String())
	}
	table.structs[name] = lines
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
func (table *typeTable) shapeOf(t reflect.Type) string {
	if name, found := opaque[tableName(t)]; found {
		return name
	}
	if hasMethod(t, "UnmarshalJSON") {
		check(fmt.Errorf("%v has a JSON form of its own, which the table does not know", t))
	}
	switch t.Kind() {
	case reflect.Bool, reflect.Int32, reflect.Int64, reflect.Float64, reflect.String:
		return t.Kind().String()
	case reflect.Interface:
		return "any"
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
	check(fmt.Errorf("the table has no shape for %v", t))
	return ""
}

func hasMethod(t reflect.Type, name string) bool {
	_, found := reflect.PointerTo(t).MethodByName(name)
	return found
}

func (table *typeTable) lines() (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(table.structs)) {
		lines = append(lines, table.structs[name]...)
	}
	return lines
}
