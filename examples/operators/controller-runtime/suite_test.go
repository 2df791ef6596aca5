// An ordinary envtest suite. It runs on whatever KUBEBUILDER_ASSETS names:
//
//	KUBEBUILDER_ASSETS=$(coracle envtest bin/coracle) go test ./...
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const patience = 2 * time.Minute

var (
	admin       client.Client
	environment = &envtest.Environment{
		CRDDirectoryPaths:        []string{"crd.yaml"},
		ErrorIfCRDPathMissing:    true,
		WebhookInstallOptions:    envtest.WebhookInstallOptions{Paths: []string{"webhooks.yaml"}},
		ControlPlaneStartTimeout: patience,
	}
)

func TestMain(m *testing.M) {
	config, err := environment.Start()
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancelCause(context.Background())
	hooks, stopped := environment.WebhookInstallOptions, make(chan struct{})
	go func() {
		defer close(stopped)
		stop(run(ctx, config, webhook.Options{Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir}))
	}()

	code := 1
	if admin, err = client.New(config, client.Options{}); err == nil {
		err = until(ctx, func() error { return admin.Create(ctx, newSite("default", "nginx:1.27"), client.DryRunAll) })
	}
	if err == nil {
		code = m.Run()
	}
	stop(nil)
	<-stopped
	if err := errors.Join(err, environment.Stop()); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

// until tries again and again, and gives the last error if patience runs out.
func until(ctx context.Context, try func() error) error {
	var last error
	succeeds := func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	}
	if wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, patience, true, succeeds) != nil {
		return errors.Join(last, context.Cause(ctx))
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// comesTo reads the object until it is as wanted.
func comesTo(t *testing.T, object client.Object, isAsWanted func() bool) {
	t.Helper()
	must(t, until(t.Context(), func() error {
		if err := admin.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil || isAsWanted() {
			return err
		}
		return fmt.Errorf("still not as wanted: %+v", object)
	}))
}

func goes(t *testing.T, object client.Object) {
	t.Helper()
	must(t, until(t.Context(), func() error {
		if err := admin.Get(t.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("still there: %+v", object)
	}))
}

func newNamespace(t *testing.T) string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	must(t, admin.Create(t.Context(), namespace))
	return namespace.Name
}

func blogIn(namespace string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: "blog"}
}

func newSite(namespace, image string) *Site {
	return &Site{ObjectMeta: blogIn(namespace), Spec: SiteSpec{Image: image}}
}
