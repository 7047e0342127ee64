# For a laptop with 4 cores and 16 GB for Docker, which leaves room for an upgrade's second cluster.
# deploy/kind.sh uses these.
images: {pullPolicy: IfNotPresent, tag: dev}
head:
  resources:
    requests: {cpu: 100m, memory: 1Gi}
gateway:
  resources:
    requests: {cpu: 100m, memory: 1Gi}
engineGroups:
  - name: cpu
    gpus: 0
    minReplicas: 1
    maxReplicas: 1
    resources:
      requests: {cpu: 500m, memory: 3Gi}
      limits: {memory: 6Gi}
