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
	return pairs("internal.txt", internalTable)
}

func (table union) addLayouts(layouts map[string]string) error {
	for name, layout := range layouts {
		known := table[name]
		if known == nil {
			return fmt.Errorf("internal.txt: no kind holds %s; rename or remove its row", name)
		}
		for index := range known.heads {
			known.heads[index].text += " internal=" + layout
		}
	}
	return nil
}

// pairs reads a file that has two words on each line.
func pairs(file, text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || strings.HasPrefix(line, "#"):
		case len(words) == 2:
			found[words[0]] = words[1]
		default:
			check(fmt.Errorf("%s: %q is not two words", file, line))
		}
	}
	return found
}
