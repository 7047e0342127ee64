# GPUs, with PostgreSQL, Qdrant and an object store outside the chart. Set images.prefix, and first create the Secrets:
#   rescind-ledger      url: postgresql://user:password@host/database?sslmode=require
#   rescind-qdrant-key  api-key
#   rescind-s3          AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, unless serviceAccount.annotations grant a role
#   rescind-tls         the Ingress's certificate

operator: {replicas: 2}

gateway:
  replicas: 3
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {memory: 8Gi}

engineGroups:
  - name: gpu
    gpus: 2
    minReplicas: 2
    maxReplicas: 4
    resources:
      requests: {cpu: "8", memory: 64Gi}
      limits: {memory: 96Gi}
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}

postgres: {urlSecret: rescind-ledger}
qdrant: {url: "https://qdrant.example.com:6333", apiKeySecret: rescind-qdrant-key}
blobs: {url: "s3://example-bucket/rescind"}
envFrom:
  - secretRef: {name: rescind-s3}

modelCache:
  volume: {size: 500Gi, accessMode: ReadWriteMany}

ingress: {enabled: true, host: rescind.example.com, tlsSecret: rescind-tls}
