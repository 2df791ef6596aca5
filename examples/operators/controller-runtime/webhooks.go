package main

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// rules gives a Site two replicas unless it says otherwise, and insists on a pinned image.
type rules struct{}

func (rules) Default(_ context.Context, object runtime.Object) error {
	if site := object.(*Site); site.Spec.Replicas == nil {
		site.Spec.Replicas = ptr.To[int32](2)
	}
	return nil
}

func (rules) ValidateCreate(_ context.Context, object runtime.Object) (admission.Warnings, error) {
	if image := object.(*Site).Spec.Image; !strings.Contains(image, ":") || strings.HasSuffix(image, ":latest") {
		return nil, errors.New("spec.image must name a version")
	}
	return nil, nil
}

func (r rules) ValidateUpdate(ctx context.Context, _, object runtime.Object) (admission.Warnings, error) {
	return r.ValidateCreate(ctx, object)
}

func (rules) ValidateDelete(context.Context, runtime.Object) (admission.Warnings, error) {
	return nil, nil
}
