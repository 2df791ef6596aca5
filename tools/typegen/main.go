// Command typegen writes the tables of crates/coracle-schema.
//
// Reflection over the Go API packages tells pointers, JSON tags and protobuf numbers. A reference server tells
// the rest: its discovery lists the resources, and its OpenAPI has list types, defaults and enums.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	current := flag.String("kubeconfig", "", "kubeconfig of a default Kubernetes 1.34 server")
	old := flag.String("legacy-kubeconfig", "", "kubeconfig of a 1.17 server that serves the legacy workload versions")
	out := flag.String("out", "../../crates/coracle-schema/tables", "the folder to write to")
	flag.Parse()
	if *current == "" || *old == "" {
		flag.Usage()
		os.Exit(2)
	}

	scheme := newScheme()
	served := server(*current).groupVersions(scheme)
	resources := server(*current).resources(served)
	legacy := server(*old).legacyResources()

	types := newTypeTable(server(*current).schemas(served))
	types.addKinds(scheme, legacy)
	check(types.checkLayouts())

	check(os.MkdirAll(*out, 0o755))
	write(filepath.Join(*out, "types.txt"), types.lines())
	write(filepath.Join(*out, "resources.txt"), append(resourceLines(resources, false), resourceLines(legacy, true)...))
}

func write(path string, lines []string) {
	text := "# Written by tools/typegen. Do not edit.\n" + strings.Join(lines, "\n") + "\n"
	check(os.WriteFile(path, []byte(text), 0o644))
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "typegen:", err)
		os.Exit(1)
	}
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
		check(fmt.Errorf("%s=%q holds a space, which a table cannot", key, value))
	}
	r.flag(key+"="+value, value != "")
}

func (r row) String() string { return strings.Join(r, " ") }
