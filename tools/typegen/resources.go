package main

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var legacyVersions = []string{"apps/v1beta2", "apps/v1beta1", "extensions/v1beta1"}

func (s server) resources(groupVersions []string) []metav1.APIResourceList {
	lists := make([]metav1.APIResourceList, len(groupVersions))
	for index, groupVersion := range groupVersions {
		s.get(pathOf(groupVersion), &lists[index])
	}
	return lists
}

// legacyResources are the workloads of the legacy versions, which hold other kinds too.
func (s server) legacyResources() []metav1.APIResourceList {
	workloads := []string{"controllerrevisions", "daemonsets", "deployments", "replicasets", "statefulsets"}
	lists := s.resources(legacyVersions)
	for index := range lists {
		lists[index].APIResources = slices.DeleteFunc(lists[index].APIResources, func(resource metav1.APIResource) bool {
			parent, _, _ := strings.Cut(resource.Name, "/")
			return !slices.Contains(workloads, parent)
		})
	}
	return lists
}

// resourceLines gives each resource a line, and each of its subresources an indented one.
func resourceLines(lists []metav1.APIResourceList, legacy bool) (lines []string) {
	for _, list := range lists {
		slices.SortFunc(list.APIResources, func(a, b metav1.APIResource) int { return strings.Compare(a.Name, b.Name) })
		for _, resource := range list.APIResources {
			apiVersion := list.GroupVersion
			if resource.Version != "" {
				apiVersion = schema.GroupVersion{Group: resource.Group, Version: resource.Version}.String()
			}
			line := row{resource.Name, apiVersion, resource.Kind}
			line.pair("verbs", resource.Verbs...)
			if _, subresource, found := strings.Cut(resource.Name, "/"); found {
				line[0] = " " + subresource
			} else {
				line.flag("namespaced", resource.Namespaced)
				line.pair("short", resource.ShortNames...)
				line.pair("categories", resource.Categories...)
				line.pair("hash", resource.StorageVersionHash)
				line.flag("legacy", legacy)
			}
			lines = append(lines, line.String())
		}
	}
	return lines
}
