// An operator on controller-runtime, to run against Coracle. It keeps a Deployment for each Site, lists the
// Site in kube-public, and serves a mutating, a validating and a conversion webhook.
package main

import (
	"context"
	"flag"
	"log"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

var (
	healthAddress = flag.String("health-address", "0", "where to serve /readyz; 0 is nowhere")
	leaderElect   = flag.Bool("leader-elect", false, "reconcile only while this replica leads")
)

func init() {
	ctrl.SetLogger(klog.NewKlogr())
	scheme.Scheme.AddKnownTypes(groupVersion, &Site{}, &SiteList{})
	scheme.Scheme.AddKnownTypeWithName(oldGroupVersion.WithKind("Site"), &OldSite{})
	metav1.AddToGroupVersion(scheme.Scheme, groupVersion)
	metav1.AddToGroupVersion(scheme.Scheme, oldGroupVersion)
}

func main() {
	var hooks webhook.Options
	flag.StringVar(&hooks.Host, "webhook-host", "127.0.0.1", "the address of the webhooks")
	flag.IntVar(&hooks.Port, "webhook-port", 9443, "the port of the webhooks")
	flag.StringVar(&hooks.CertDir, "cert-dir", ".", "the folder with tls.crt and tls.key")
	flag.Parse()
	if err := run(ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie(), hooks); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, config *rest.Config, hooks webhook.Options) error {
	manager, err := ctrl.NewManager(config, ctrl.Options{
		WebhookServer:                 webhook.NewServer(hooks),
		Metrics:                       server.Options{BindAddress: "0"},
		HealthProbeBindAddress:        *healthAddress,
		LeaderElection:                *leaderElect,
		LeaderElectionID:              "site-operator",
		LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return err
	}
	if err = manager.AddReadyzCheck("webhooks", manager.GetWebhookServer().StartedChecker()); err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).For(&Site{}).Owns(&appsv1.Deployment{}).
		Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(listedSite)).
		Complete(reconciler{manager.GetClient()})
	if err != nil {
		return err
	}
	err = ctrl.NewWebhookManagedBy(manager).For(&Site{}).WithDefaulter(rules{}).WithValidator(rules{}).Complete()
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}
