package main

import (
	_ "embed"
	"fmt"
	"strings"
)

// Field errors print values of the server's internal types, whose fields differ a little from the external ones.
// Neither reflection nor OpenAPI shows them, so they are kept in a table.
//
//go:embed internal.txt
var internalTable string

// internalLayouts maps a struct's name in the type table to the fields that are printed for it.
func internalLayouts() map[string]string {
	layouts := map[string]string{}
	for line := range strings.Lines(internalTable) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || strings.HasPrefix(line, "#"):
		case len(words) == 2:
			layouts[words[0]] = words[1]
		default:
			check(fmt.Errorf("internal.txt: %q is not a name and a list of fields", line))
		}
	}
	return layouts
}

// checkLayouts refuses a layout that a new release has left without its struct.
func (table *typeTable) checkLayouts() error {
	for name := range table.internal {
		if _, known := table.structs[name]; !known {
			return fmt.Errorf("internal.txt: no kind holds %s; rename or remove its row", name)
		}
	}
	return nil
}
