# The defaults run on one node, without a GPU. deploy/values-production.yaml is for GPUs and external stores.
# Objects have fixed names, as one installation serves one namespace.

images:
  # Where you pushed the two images that the Dockerfile builds, with a slash at the end. Empty for kind.
  prefix: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

crds:
  # Turn this off in every installation of a cluster but one.
  install: true

# Secrets of your own, by name. The operator makes each of the first two once, if you name none.
secrets:
  masterKey: "" # master.key: 64 hexadecimal digits
  adminKey: "" # api-key: 32 characters or more
  rayToken: "" # auth_token. KubeRay makes one if you name none
  huggingFace: "" # token, for gated or private models

operator:
  # A second copy is safe, and keeps Revocations moving while a node is drained.
  replicas: 1
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 512Mi}

head:
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 4Gi}

# Pods with one gateway each. One of them also runs the worker.
gateway:
  replicas: 1
  resources:
    requests: {cpu: 500m, memory: 2Gi}
    limits: {memory: 4Gi}

# Pods for the Models' engines. If any group has GPUs, engines run on those alone. Ray adds pods up to maxReplicas.
# Any change here or to `gateway`, but a group added last, starts a second Ray cluster beside the first.
engineGroups:
  - name: cpu
    gpus: 0 # in each pod
    minReplicas: 1
    maxReplicas: 1
    resources:
      requests: {cpu: "2", memory: 4Gi}
      limits: {memory: 6Gi}
    nodeSelector: {}
    tolerations: []

postgres:
  # A Secret with an external database's address as `url`. Without one, the chart runs a single node.
  urlSecret: ""
  # A Secret with that node's `password`. The operator makes one if you name none.
  passwordSecret: ""
  image: postgres:17-bookworm
  volume: {size: 10Gi, storageClass: ""}
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 2Gi}

qdrant:
  # An external server, 1.19 or later. Without one, the chart runs a single node.
  url: ""
  # A Secret with its `api-key`. For the single node, the operator makes one if you name none.
  apiKeySecret: ""
  image: qdrant/qdrant:v1.19.0-unprivileged
  volume: {size: 20Gi, storageClass: ""}
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {memory: 4Gi}

# The journal of revocations and adapters' checkpoints, which the operator and every Ray worker read and write.
blobs:
  # An object store, such as s3://bucket/rescind. Give its credentials by `envFrom` or `serviceAccount`.
  url: ""
  # Otherwise a volume. With ReadWriteOnce, all pods that use it are kept on one node.
  volume: {size: 20Gi, storageClass: "", accessMode: ReadWriteOnce, existingClaim: ""}

# PersistentVolumeClaims with files for Sources to sync. Each is mounted at /sync/NAME, read-only, in all Ray's workers.
syncClaims: []

modelCache:
  # When this is off, each new pod downloads its models.
  enabled: true
  volume: {size: 20Gi, storageClass: "", accessMode: ReadWriteOnce, existingClaim: ""}

ingress:
  enabled: false
  className: ""
  host: ""
  # A Secret of type kubernetes.io/tls. API keys never cross an Ingress without TLS.
  tlsSecret: ""
  # Let the controller pass requests of 66 MiB, and streams unbuffered.
  annotations: {}

networkPolicy:
  enabled: true
  # Who may call the gateway, as a NetworkPolicy's `from`. Empty means anyone who has a key.
  clients: []
  # KubeRay's operator, which calls Ray's dashboard.
  kuberay:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {app.kubernetes.io/component: kuberay-operator}

# How long a process may serve without reaching the ledger, and so how long a silent one delays Blocked.
leaseSeconds: 10

# For the operator and Ray's workers.
serviceAccount:
  annotations: {}
env: []
envFrom: []

# For all pods. An engine group's own are added to these.
nodeSelector: {}
tolerations: []
