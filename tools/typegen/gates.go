package main

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
)

// The modules mark most gated fields, but not all, and not always with what the server does.
//
//go:embed gates.txt
var gatesTable string

// fieldGates maps STRUCT.FIELD to its gates, or to "-" for none.
func fieldGates() map[string]string {
	return pairs("gates.txt", gatesTable)
}

var gateWord = regexp.MustCompile(` gate=\S+`)

func (table union) addGates(gates map[string]string) error {
	for path, gate := range gates {
		dot := strings.LastIndex(path, ".")
		known, found := table[path[:max(dot, 0)]], false
		for index := 0; known != nil && index < len(known.fields); index++ {
			if field := &known.fields[index]; strings.HasPrefix(field.text, " "+path[dot+1:]+" ") {
				field.text, found = gateWord.ReplaceAllString(field.text, ""), true
				if gate != "-" {
					field.text += " gate=" + gate
				}
			}
		}
		if !found {
			return fmt.Errorf("gates.txt: no release has %s; rename or remove its row", path)
		}
	}
	return nil
}
