// An operator on controller-runtime, to run against Coracle. It keeps a Deployment for each Site, lists the
// Site in kube-public, and serves a mutating and a validating webhook.
package main

import (
	"flag"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

func main() {
	hooks := webhook.Options{Host: "127.0.0.1"}
	flag.IntVar(&hooks.Port, "webhook-port", 9443, "the port of the webhooks")
	flag.StringVar(&hooks.CertDir, "cert-dir", ".", "the folder with tls.crt and tls.key")
	flag.Parse()
	if err := run(hooks); err != nil {
		log.Fatal(err)
	}
}

func run(hooks webhook.Options) error {
	ctrl.SetLogger(klog.NewKlogr())
	scheme.Scheme.AddKnownTypes(groupVersion, &Site{}, &SiteList{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)

	options := ctrl.Options{WebhookServer: webhook.NewServer(hooks), Metrics: server.Options{BindAddress: "0"}}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).For(&Site{}).Owns(&appsv1.Deployment{}).Complete(reconciler{manager.GetClient()})
	if err != nil {
		return err
	}
	err = ctrl.NewWebhookManagedBy(manager).For(&Site{}).WithDefaulter(rules{}).WithValidator(rules{}).Complete()
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
