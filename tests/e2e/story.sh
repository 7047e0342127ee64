#!/usr/bin/env bash
# The story of tests/cluster/test_story.py, on kind: with a kubelet, KubeRay's controller and a Qdrant server.
set -euo pipefail
cd "$(dirname "$0")/../.."
scratch=$(mktemp -d)
export KUBECONFIG=$scratch/kubeconfig PATH=$PWD/.venv/bin:$PATH
if kind get clusters | grep -qx rescind; then echo 'There is a kind cluster "rescind" already. Delete it first.' >&2; exit 1; fi
trap 'kind delete cluster --name rescind; rm -r "$scratch"' EXIT

serve() {
  kubectl apply -f deploy/examples/library.yaml
  kubectl wait --for=create service/rescind --timeout 20m
  kubectl wait --for=condition=Ready rayservice/rescind model/assistant --timeout 20m
}
cited() { kubectl rescind ask "When does the lighthouse open, and the ferry leave?" --tenant acme -o json | grep -o "\"source\": \"$1\""; }
only_harbour_is_left() {
  cited harbour
  if cited northwind; then echo "Revoked content was cited." >&2; exit 1; fi
  kubectl rescind receipt export northwind-ends "$scratch/receipt.json"
  rescind receipt verify "$scratch/receipt.json" --key "$scratch/key.pem"
}

deploy/kind.sh
kubectl config set-context --current --namespace rescind
serve
for source in northwind harbour; do kubectl rescind ingest cli/src/rescind_cli/demo/$source --source $source; done
cited northwind
kubectl rescind receipt key >"$scratch/key.pem"

kubectl apply -f deploy/examples/revocation.yaml
kubectl wait --for=condition=Ready revocation/northwind-ends --timeout 5m
only_harbour_is_left

helm upgrade rescind charts/rescind --values deploy/values-kind.yaml --set gateway.replicas=2
kubectl wait --for=condition=UpgradeInProgress rayservice/rescind --timeout 5m
only_harbour_is_left
kubectl wait --for=condition=UpgradeInProgress=False rayservice/rescind --timeout 20m
only_harbour_is_left

helm uninstall rescind --wait
kubectl wait --for=delete rayservice/rescind --timeout 5m
deploy/kind.sh
serve
only_harbour_is_left
