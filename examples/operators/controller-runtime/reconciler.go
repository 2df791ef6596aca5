package main

import (
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// The Deployment is owned, so the garbage collector removes it. The listing is in another namespace, where
// ownership cannot reach, so a finalizer does.
const finalizer = "example.com/listing"

type reconciler struct{ client.Client }

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	site := &Site{}
	if err := r.Get(ctx, request.NamespacedName, site); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	listing := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-public", Name: site.Namespace + "." + site.Name}}
	if site.DeletionTimestamp != nil {
		return ctrl.Result{}, r.cleanUp(ctx, site, listing)
	}
	return ctrl.Result{}, r.bringUp(ctx, site, listing)
}

// listedSite makes a listing's changes wake its Site. Without that, a cache that still shows a deleted listing
// would keep it from ever being made again.
func listedSite(_ context.Context, listing client.Object) []ctrl.Request {
	namespace, name, found := strings.Cut(listing.GetName(), ".")
	if !found || listing.GetNamespace() != "kube-public" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
}

func (r reconciler) bringUp(ctx context.Context, site *Site, listing *corev1.ConfigMap) error {
	if controllerutil.AddFinalizer(site, finalizer) {
		if err := r.Update(ctx, site); err != nil {
			return err
		}
	}
	_, err := ctrl.CreateOrUpdate(ctx, r, listing, func() error {
		listing.Data = map[string]string{"image": site.Spec.Image}
		return nil
	})
	if err != nil {
		return err
	}
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: site.Namespace, Name: site.Name}}
	_, err = ctrl.CreateOrUpdate(ctx, r, deployment, func() error {
		describe(&deployment.Spec, site)
		return ctrl.SetControllerReference(site, deployment, r.Scheme())
	})
	if err != nil {
		return err
	}
	site.Status = SiteStatus{ObservedGeneration: site.Generation, ReadyReplicas: deployment.Status.ReadyReplicas}
	return r.Status().Update(ctx, site)
}

// describe leaves the server's defaults alone, so that an unchanged Site causes no write.
func describe(spec *appsv1.DeploymentSpec, site *Site) {
	labels := map[string]string{"example.com/site": site.Name}
	if spec.Selector == nil {
		spec.Selector = &metav1.LabelSelector{MatchLabels: labels}
		spec.Template.Labels = labels
		spec.Template.Spec.Containers = []corev1.Container{{Name: "site"}}
	}
	spec.Replicas = site.Spec.Replicas
	spec.Template.Spec.Containers[0].Image = site.Spec.Image
}

func (r reconciler) cleanUp(ctx context.Context, site *Site, listing *corev1.ConfigMap) error {
	if !controllerutil.RemoveFinalizer(site, finalizer) {
		return nil
	}
	if err := r.Delete(ctx, listing); client.IgnoreNotFound(err) != nil {
		return err
	}
	return client.IgnoreNotFound(r.Update(ctx, site))
}
