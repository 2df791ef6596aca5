package describe

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// field is a JSON field, which may come from an embedded struct.
type field struct {
	reflect.StructField
	jsonName string
	options  []string
	markers  markers
	// The struct that declares it.
	parent reflect.Type
	// The Go names and protobuf numbers of the embedded structs on the way, and then its own.
	goPath, numbers []string
}

func fieldsOf(t reflect.Type) (fields []field) {
	for index := range t.NumField() {
		declared := t.Field(index)
		tag := strings.Split(declared.Tag.Get("json"), ",")
		number := "0" // Not in protobuf.
		if parts := strings.Split(declared.Tag.Get("protobuf"), ","); len(parts) > 1 {
			number = parts[1]
		}
		switch {
		case tag[0] == "-" || !declared.IsExported():
		case tag[0] == "" && declared.Anonymous:
			for _, inner := range fieldsOf(declared.Type) {
				inner.goPath = append([]string{declared.Name}, inner.goPath...)
				inner.numbers = append([]string{number}, inner.numbers...)
				fields = append(fields, inner)
			}
		default:
			name, marked := cmp.Or(tag[0], declared.Name), fieldMarkers(t, declared.Name)
			fields = append(fields, field{declared, name, tag[1:], marked, t, []string{declared.Name}, []string{number}})
		}
	}
	return fields
}

func (table typeTable) fieldRow(f field) row {
	t := f.Type
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	numbers := strings.Join(f.numbers, ".")
	if slices.Contains(f.numbers, "0") {
		numbers = "-"
	}
	line := row{f.jsonName, table.shapeOf(t), strings.Join(f.goPath, "."), numbers}
	omitEmpty := slices.Contains(f.options, "omitempty")
	line.flag("pointer", t != f.Type)
	line.flag("omitempty", omitEmpty)
	line.flag("omitzero", slices.Contains(f.options, "omitzero"))
	addGoTypes(&line, t)

	line.flag("required", f.markers.has("required") || !f.markers.has("optional") && !omitEmpty)
	line.pair("list", f.markers.one("listType"))
	line.pair("keys", f.markers["listMapKey"]...)
	line.pair("map", cmp.Or(f.markers.one("mapType"), f.markers.one("structType")))
	line.pair("patch", cmp.Or(f.markers.one("patchStrategy"), f.Tag.Get("patchStrategy")))
	line.pair("mergeKey", cmp.Or(f.markers.one("patchMergeKey"), f.Tag.Get("patchMergeKey")))
	line.pair("default", defaultOf(f, omitEmpty))
	line.pair("enum", enumOf(t))
	line.pair("gate", f.markers["featureGate"]...)
	return line
}

// addGoTypes names the type and its elements, as decoding errors do, unless the shape tells those names.
func addGoTypes(line *row, t reflect.Type) {
	var names []string
	named := false
	for ; ; t = t.Elem() {
		names = append(names, t.String())
		named = named || t.PkgPath() != "" && t.Kind() != reflect.Struct
		// Protobuf wraps such a list in a message.
		line.flag("wrapped", t.Kind() == reflect.Slice && hasMethod(t, "Marshal"))
		if t.Kind() != reflect.Slice && t.Kind() != reflect.Map {
			break
		}
	}
	if named {
		line.pair("go", names...)
	}
}

// defaultOf is the default that OpenAPI shows: a marked one, or else the zero that is always printed.
func defaultOf(f field, omitEmpty bool) string {
	if marked := f.markers.one("default"); marked != "" {
		if name, isConstant := strings.CutPrefix(marked, "ref("); isConstant {
			return encode(constant(f.parent.PkgPath(), strings.TrimSuffix(name, ")")))
		}
		return encode(json.RawMessage(marked))
	}
	switch kind := f.Type.Kind(); {
	case hasMethod(f.Type, "UnmarshalJSON"):
	case kind == reflect.Struct:
		return "{}"
	case !omitEmpty && !slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface}, kind):
		return encode(reflect.Zero(f.Type).Interface())
	}
	return ""
}

// enumOf lists the strings that a type or its elements may be.
func enumOf(t reflect.Type) string {
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if marked := typeMarkers(t); !marked.has("enum") && !marked.has("k8s:enum") {
		return ""
	}
	return encode(constantsOf(t))
}

// unionsOf is x-kubernetes-unions.
func unionsOf(t reflect.Type) string {
	if !typeMarkers(t).has("union") {
		return ""
	}
	union, members := map[string]any{}, map[string]string{}
	for _, f := range fieldsOf(t) {
		if f.markers.has("unionDiscriminator") {
			union["discriminator"] = f.jsonName
		} else {
			members[f.jsonName] = f.Name
		}
	}
	union["fields-to-discriminateBy"] = members
	return encode([]any{union})
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return strings.ReplaceAll(string(text), " ", `\u0020`)
}
