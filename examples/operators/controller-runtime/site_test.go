package main

import (
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// reconciledSite gives a Site in a new namespace, and its Deployment.
func reconciledSite(t *testing.T) (*Site, *appsv1.Deployment) {
	site := newSite(newNamespace(t), "nginx:1.27")
	must(t, admin.Create(t.Context(), site))
	comesTo(t, site, func() bool { return site.Status.ObservedGeneration == 1 })
	deployment := &appsv1.Deployment{ObjectMeta: blogIn(site.Namespace)}
	comesTo(t, deployment, func() bool { return metav1.IsControlledBy(deployment, site) })
	return site, deployment
}

func listingOf(site *Site) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-public", Name: site.Namespace + "." + site.Name}}
}

func refusedWith(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("wanted a refusal with %q, and got %v", words, err)
	}
}

func TestASiteReportsItsDeploymentsStatusAndTakesItsListingWithIt(t *testing.T) {
	site, deployment := reconciledSite(t)
	// No controller writes this under envtest.
	ready := client.RawPatch(client.Merge.Type(), []byte(`{"status":{"replicas":2,"readyReplicas":2}}`))
	must(t, admin.Status().Patch(t.Context(), deployment, ready))
	comesTo(t, site, func() bool { return site.Status.ReadyReplicas == 2 })

	listing := listingOf(site)
	comesTo(t, listing, func() bool { return listing.Data["image"] == "nginx:1.27" })
	must(t, admin.Delete(t.Context(), site))
	goes(t, site)
	goes(t, listing)
}

func TestTheWebhooksAndTheSchemaJudgeASite(t *testing.T) {
	site := newSite(newNamespace(t), "nginx:latest")
	refusedWith(t, admin.Create(t.Context(), site), "spec.image must name a version")

	site.Spec.Image = "nginx:1.27"
	must(t, admin.Create(t.Context(), site))
	if replicas := ptr.Deref(site.Spec.Replicas, 0); replicas != 2 {
		t.Fatalf("the default is %d replicas", replicas)
	}
	grow := client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"replicas":9}}`))
	refusedWith(t, admin.Patch(t.Context(), site, grow), "may grow by at most 5")
}

func TestASiteIsTheSameInBothVersions(t *testing.T) {
	old := &OldSite{ObjectMeta: blogIn(newNamespace(t)), Spec: OldSiteSpec{Repository: "nginx", Tag: "1.26"}}
	must(t, admin.Create(t.Context(), old))
	site := &Site{ObjectMeta: blogIn(old.Namespace)}
	comesTo(t, site, func() bool { return site.Spec.Image == "nginx:1.26" && ptr.Deref(site.Spec.Replicas, 0) == 2 })

	must(t, admin.Patch(t.Context(), site, client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"image":"caddy:2"}}`))))
	comesTo(t, old, func() bool { return old.Spec.Repository == "caddy" && old.Spec.Tag == "2" })
}

func TestAnAddedUserMayDoOnlyWhatARoleGrants(t *testing.T) {
	user, err := environment.AddUser(envtest.User{Name: "ann", Groups: []string{"readers"}}, nil)
	must(t, err)
	ann, err := client.New(user.Config(), client.Options{})
	must(t, err)
	site, _ := reconciledSite(t)
	read := func() error { return ann.Get(t.Context(), client.ObjectKeyFromObject(site), &Site{}) }
	refusedWith(t, read(), `User "ann" cannot get resource "sites"`)

	meta := metav1.ObjectMeta{Namespace: site.Namespace, Name: "readers"}
	rule := rbacv1.PolicyRule{APIGroups: []string{groupVersion.Group}, Resources: []string{"sites"}, Verbs: []string{"get"}}
	must(t, admin.Create(t.Context(), &rbacv1.Role{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}))
	must(t, admin.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: meta.Name},
		Subjects:   []rbacv1.Subject{{Kind: "Group", Name: "readers"}},
	}))
	must(t, until(t.Context(), read))
	if err := ann.Delete(t.Context(), site); !apierrors.IsForbidden(err) {
		t.Fatalf("a reader's delete gave %v", err)
	}
}

func TestChildrenAreCollectedAndANamespaceGoes(t *testing.T) {
	if os.Getenv("CORACLE_CONTROLLERS") != "ownership" {
		t.Skip("envtest has no garbage collector: run on Coracle, with CORACLE_CONTROLLERS=ownership")
	}
	site, deployment := reconciledSite(t)
	must(t, admin.Delete(t.Context(), site))
	goes(t, deployment)

	site, _ = reconciledSite(t)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: site.Namespace}}
	must(t, admin.Delete(t.Context(), namespace))
	goes(t, namespace)
	goes(t, listingOf(site))
}
