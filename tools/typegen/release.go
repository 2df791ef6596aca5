package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

var modules = []string{"k8s.io/api", "k8s.io/apimachinery", "k8s.io/apiextensions-apiserver", "k8s.io/kube-aggregator"}

// The packages outside k8s.io/api that hold kinds.
var otherPackages = []string{
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1",
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1",
}

const program = `package main

import (
	"reflect"

	"coracle/tools/typegen/describe"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1beta1 "k8s.io/apimachinery/pkg/apis/meta/v1beta1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
%s)

func main() {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(metav1.AddMetaToScheme, metav1beta1.AddMetaToScheme%s)
	if err := builder.AddToScheme(scheme); err != nil {
		panic(err)
	}
	kinds := map[reflect.Type][]string{reflect.TypeFor[version.Info](): nil}
	for kind, t := range scheme.AllKnownTypes() {
		if kind.Version != runtime.APIVersionInternal {
			kinds[t] = append(kinds[t], kind.GroupVersion().String())
		}
	}
	describe.Print(kinds)
}
`

// describeRelease gives the lines of every struct that a kind of this release reaches.
func describeRelease(version string) string {
	folder, err := os.MkdirTemp("", "typegen")
	check(err)
	defer os.RemoveAll(folder)
	here, err := os.Getwd()
	check(err)
	run := func(arguments ...string) string {
		command := exec.Command("go", arguments...)
		command.Dir, command.Stderr = folder, os.Stderr
		command.Env = append(os.Environ(), "GOFLAGS=-mod=mod")
		output, err := command.Output()
		check(err)
		return string(output)
	}

	run("mod", "init", "release")
	run("mod", "edit", "-require=coracle/tools/typegen@v0.0.0", "-replace=coracle/tools/typegen="+here)
	for _, module := range modules {
		run("mod", "edit", "-require="+module+"@"+version)
	}
	const ifItHasKinds = `{{range .GoFiles}}{{if eq . "register.go"}}{{$.ImportPath}}{{end}}{{end}}`
	packages := append(strings.Fields(run("list", "-f", ifItHasKinds, "k8s.io/api/...")), otherPackages...)

	var imports, schemes strings.Builder
	for index, path := range packages {
		fmt.Fprintf(&imports, "\tp%d %q\n", index, path)
		fmt.Fprintf(&schemes, ", p%d.AddToScheme", index)
	}
	source := fmt.Sprintf(program, imports.String(), schemes.String())
	check(os.WriteFile(filepath.Join(folder, "main.go"), []byte(source), 0o644))
	// It runs for a moment, so optimising it would be wasted.
	return run("run", "-gcflags=k8s.io/...=-N -l -dwarf=false", ".")
}
