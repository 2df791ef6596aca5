// Command typegen writes the type table of crates/coracle-schema, which is the union of every supported release.
//
// For each release it builds a small program on that release's API modules, which prints their types with package
// describe. The lists are then merged, and a row that is not in all of them gets `since` and `until`.
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
)

// The versions of the k8s.io modules, oldest first. v0.34 belongs to Kubernetes 1.34.
var moduleVersions = []string{"v0.32.13", "v0.33.13", "v0.34.4", "v0.35.12", "v0.36.8", "v0.37.4", "v0.38.0"}

func main() {
	out := flag.String("out", "../../crates/coracle-schema/tables/types.txt", "the file to write")
	flag.Parse()

	table := union{}
	for _, version := range moduleVersions {
		fmt.Fprintln(os.Stderr, "reading", version)
		table.add(releaseOf(version), describeRelease(version))
	}
	check(table.addLayouts(internalLayouts()))
	check(table.addGates(fieldGates()))
	text := "# Written by tools/typegen. Do not edit.\n" + strings.Join(table.lines(), "\n") + "\n"
	check(os.WriteFile(*out, []byte(text), 0o644))
}

// releaseOf is 1.34 for v0.34.4.
func releaseOf(moduleVersion string) string {
	return "1." + strings.Split(moduleVersion, ".")[1]
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "typegen:", err)
		os.Exit(1)
	}
}
