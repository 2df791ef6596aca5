package main

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/conversion"
)

var oldGroupVersion = schema.GroupVersion{Group: groupVersion.Group, Version: "v1alpha1"}

// OldSite is a Site in v1alpha1, which has the image in two parts.
type OldSite struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              OldSiteSpec `json:"spec"`
	Status            SiteStatus  `json:"status,omitzero"`
}

type OldSiteSpec struct {
	Repository string `json:"repository"`
	Tag        string `json:"tag"`
	Replicas   *int32 `json:"replicas,omitempty"`
}

func (*Site) Hub() {}

func (old *OldSite) ConvertTo(hub conversion.Hub) error {
	site := hub.(*Site)
	site.ObjectMeta, site.Status = old.ObjectMeta, old.Status
	site.Spec = SiteSpec{Image: old.Spec.Repository + ":" + old.Spec.Tag, Replicas: old.Spec.Replicas}
	return nil
}

func (old *OldSite) ConvertFrom(hub conversion.Hub) error {
	site := hub.(*Site)
	old.ObjectMeta, old.Status = site.ObjectMeta, site.Status
	old.Spec = OldSiteSpec{Repository: site.Spec.Image, Replicas: site.Spec.Replicas}
	if colon := strings.LastIndex(site.Spec.Image, ":"); colon >= 0 {
		old.Spec.Repository, old.Spec.Tag = site.Spec.Image[:colon], site.Spec.Image[colon+1:]
	}
	return nil
}

func (old *OldSite) DeepCopyObject() runtime.Object {
	copied := *old
	old.ObjectMeta.DeepCopyInto(&copied.ObjectMeta)
	if old.Spec.Replicas != nil {
		copied.Spec.Replicas = ptr.To(*old.Spec.Replicas)
	}
	return &copied
}
