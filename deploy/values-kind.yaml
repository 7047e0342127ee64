# For a laptop: 4 cores and 12 GB for Docker. deploy/kind.sh uses these.
images: {pullPolicy: IfNotPresent, tag: dev}
head:
  resources:
    requests: {cpu: 100m, memory: 1Gi}
gateway:
  resources:
    requests: {cpu: 100m, memory: 1Gi}
