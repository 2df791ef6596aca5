// Command informer checks that a client-go informer sees what a typed client does, in JSON and in protobuf.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	apply "k8s.io/client-go/applyconfigurations/core/v1"
	core "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	config.QPS = -1
	for _, contentType := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		config.ContentType, config.AcceptContentTypes = contentType, contentType
		if err := exercise(config); err != nil {
			log.Fatalf("%s: %v", contentType, err)
		}
	}
}

// A step is a write, and the event that the informer must report next.
type step struct {
	event string
	write func() error
}

func exercise(config *rest.Config) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := core.NewForConfig(config)
	if err != nil {
		return err
	}
	maps := client.ConfigMaps(metav1.NamespaceDefault)
	const name = "watched"
	first := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"color": "red"}}
	if _, err := maps.Create(ctx, first, metav1.CreateOptions{}); err != nil {
		return err
	}
	patch := func(kind types.PatchType, body string) func() error {
		return func() error {
			_, err := maps.Patch(ctx, name, kind, []byte(body), metav1.PatchOptions{})
			return err
		}
	}
	steps := []step{
		// The object is older than the informer, so this event comes from its list.
		{"added red", func() error { return nil }},
		{"updated green", patch(types.MergePatchType, `{"data":{"color":"green"}}`)},
		{"updated blue", patch(types.StrategicMergePatchType, `{"data":{"color":"blue"}}`)},
		{"updated pink", patch(types.JSONPatchType, `[{"op":"replace","path":"/data/color","value":"pink"}]`)},
		{"updated grey", func() error {
			wanted := apply.ConfigMap(name, metav1.NamespaceDefault).WithData(map[string]string{"color": "grey"})
			_, err := maps.Apply(ctx, wanted, metav1.ApplyOptions{FieldManager: "painter", Force: true})
			return err
		}},
		{"deleted grey", func() error { return maps.Delete(ctx, name, metav1.DeleteOptions{}) }},
	}
	return follow(ctx, steps, inform(ctx, client, name))
}

// inform reports each event about one ConfigMap, with the color that it then has.
func inform(ctx context.Context, client core.CoreV1Interface, name string) <-chan string {
	events := make(chan string, 16)
	report := func(what string, object any) {
		if found, ok := object.(*corev1.ConfigMap); ok {
			events <- what + " " + found.Data["color"]
		} else {
			events <- fmt.Sprintf("%s %T", what, object)
		}
	}
	byName := fields.OneTermEqualSelector("metadata.name", name)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), "configmaps", metav1.NamespaceDefault, byName),
		ObjectType:    &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { report("added", object) },
			UpdateFunc: func(_, object any) { report("updated", object) },
			DeleteFunc: func(object any) { report("deleted", object) },
		},
	})
	go informer.RunWithContext(ctx)
	return events
}

func follow(ctx context.Context, steps []step, events <-chan string) error {
	for _, next := range steps {
		if err := next.write(); err != nil {
			return fmt.Errorf("before %q: %w", next.event, err)
		}
		select {
		case seen := <-events:
			if seen != next.event {
				return fmt.Errorf("the informer saw %q, not %q", seen, next.event)
			}
		case <-ctx.Done():
			return fmt.Errorf("the informer never saw %q", next.event)
		}
	}
	return nil
}
