#!/usr/bin/env bash
# Rescind on a kind cluster named "rescind", on a CPU. Needs Docker, kind, kubectl and Helm.
set -euo pipefail
cd "$(dirname "$0")/.."
context=kind-rescind

kind get clusters | grep -qx rescind || kind create cluster --name rescind
for image in operator serving; do
  docker build --target $image --tag rescind-$image:dev .
  kind load docker-image --name rescind rescind-$image:dev
done

helm --kube-context $context upgrade --install kuberay-operator kuberay-operator --version 1.7.0 \
  --repo https://ray-project.github.io/kuberay-helm/ --namespace kuberay --create-namespace --wait
helm --kube-context $context upgrade --install rescind charts/rescind --values deploy/values-kind.yaml \
  --namespace rescind --create-namespace
kubectl --context $context --namespace rescind rollout status deployment/rescind-operator --timeout 10m
