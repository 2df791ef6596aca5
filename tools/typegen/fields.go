package main

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// field is a JSON field, which may come from an embedded struct.
type field struct {
	reflect.StructField
	jsonName string
	options  []string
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
			name := cmp.Or(tag[0], declared.Name)
			fields = append(fields, field{declared, name, tag[1:], []string{declared.Name}, []string{number}})
		}
	}
	return fields
}

func (table *typeTable) fieldRow(parent reflect.Type, f field) row {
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

	published, known := table.schemaOf(parent)
	required := slices.Contains(published.Required, f.jsonName) || !known
	line.flag("required", required && (!omitEmpty || known && !isLegacy(parent)))
	addSchema(&line, published.Properties[f.jsonName])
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

func addSchema(line *row, property openAPISchema) {
	line.pair("list", property.ListType)
	line.pair("keys", property.ListMapKeys...)
	line.pair("map", property.MapType)
	line.pair("patch", property.PatchStrategy)
	line.pair("mergeKey", property.PatchMergeKey)
	line.pair("default", string(property.Default))
	element := cmp.Or(property.Items, property.AdditionalProperties, &property)
	line.pair("enum", strings.ReplaceAll(string(element.Enum), " ", `\u0020`))
}
