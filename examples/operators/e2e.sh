#!/bin/sh
# Installs the chart in the cluster of KUBECONFIG, and follows a Site through its life. Arguments go to Helm.
set -eu
cd "$(dirname "$0")"
timeout=--timeout=${TIMEOUT:-60s}

kubectl apply -f crd.yaml
helm install site-operator ./chart --wait "$@"
kubectl apply -f site.yaml
kubectl wait "$timeout" --for=jsonpath='{.status.observedGeneration}'=1 site/blog
kubectl rollout status "$timeout" deployment/blog
kubectl delete "$timeout" site/blog
kubectl wait "$timeout" --for=delete deployment/blog
