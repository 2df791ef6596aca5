package main

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// server is the path of a reference server's kubeconfig.
type server string

// openAPISchema is the part of a schema that the tables keep.
type openAPISchema struct {
	Properties           map[string]openAPISchema
	Items                *openAPISchema
	AdditionalProperties *openAPISchema
	Required             []string
	Default              json.RawMessage
	Enum                 json.RawMessage
	ListType             string                    `json:"x-kubernetes-list-type"`
	ListMapKeys          []string                  `json:"x-kubernetes-list-map-keys"`
	MapType              string                    `json:"x-kubernetes-map-type"`
	PatchStrategy        string                    `json:"x-kubernetes-patch-strategy"`
	PatchMergeKey        string                    `json:"x-kubernetes-patch-merge-key"`
	Unions               json.RawMessage           `json:"x-kubernetes-unions"`
	Kinds                []schema.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
}

func (s server) get(path string, into any) {
	command := exec.Command("kubectl", "--kubeconfig", string(s), "get", "--raw", path)
	command.Stderr = os.Stderr
	body, err := command.Output()
	check(err)
	check(json.Unmarshal(body, into))
}

func pathOf(groupVersion string) string {
	if groupVersion == "v1" {
		return "/api/v1"
	}
	return "/apis/" + groupVersion
}

// groupVersions lists the built-in group versions in the order of discovery.
func (s server) groupVersions(scheme *runtime.Scheme) []string {
	var list metav1.APIGroupList
	s.get("/apis", &list)
	found := []string{"v1"}
	for _, group := range list.Groups {
		for _, version := range group.Versions {
			if scheme.IsVersionRegistered(schema.GroupVersion{Group: group.Name, Version: version.Version}) {
				found = append(found, version.GroupVersion)
			}
		}
	}
	return found
}

func (s server) schemas(groupVersions []string) map[string]openAPISchema {
	all := map[string]openAPISchema{}
	paths := []string{"/api", "/apis", "/version"}
	for _, groupVersion := range groupVersions {
		paths = append(paths, pathOf(groupVersion))
	}
	for _, path := range paths {
		var document struct {
			Components struct{ Schemas map[string]openAPISchema }
		}
		s.get("/openapi/v3"+path, &document)
		maps.Copy(all, document.Components.Schemas)
	}
	return all
}
