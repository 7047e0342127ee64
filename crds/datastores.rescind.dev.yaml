# Generated from the models by `python -m rescind_operator.cluster.crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: datastores.rescind.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: rescind.dev
  scope: Namespaced
  names:
    kind: Datastore
    singular: datastore
    plural: datastores
    shortNames:
    - store
    categories:
    - rescind
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Embedding
      type: string
      jsonPath: .spec.embedding.model
      priority: 1
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].reason
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: One Qdrant collection.
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
            properties:
              name:
                type: string
                maxLength: 63
          spec:
            description: What you declare.
            type: object
            default: {}
            properties:
              readers:
                type: array
                description: The Tenants that may read the Sources here that name neither a tenant nor readers.
                default: []
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
              embedding:
                type: object
                description: A change embeds every document again, while the old vectors go on serving.
                default: {}
                properties:
                  model:
                    type: string
                    description: A Hugging Face repository or an absolute folder with a sentence encoder. The default
                      knows only English.
                    minLength: 1
                    default: Xenova/all-MiniLM-L6-v2
                  file:
                    type: string
                    description: The weights inside it. By default `onnx/model_quantized.onnx` if it has that, or else
                      `model.safetensors`.
                  queryPrefix:
                    type: string
                    description: What the model expects before a query. By default, what it declares.
                    maxLength: 100
                  passagePrefix:
                    type: string
                    description: And before a passage.
                    maxLength: 100
              denseShare:
                type: number
                description: The embedding's share of a score, beside BM25's. A strong model earns more.
                minimum: 0.05
                maximum: 0.95
                default: 0.5
              reranker:
                type: object
                description: Orders the best passages more carefully, and far more slowly. `{}` takes the defaults.
                properties:
                  model:
                    type: string
                    description: A Hugging Face repository or an absolute folder with a cross-encoder.
                    minLength: 1
                    default: cross-encoder/ms-marco-MiniLM-L6-v2
                  file:
                    type: string
                    description: The weights inside it. By default `onnx/model_quantized.onnx` if it has that, or else
                      `model.safetensors`.
                  candidates:
                    type: integer
                    description: How many passages it reads for each search.
                    minimum: 2
                    maximum: 200
                    default: 20
              chunking:
                type: object
                description: How documents are split.
                default: {}
                properties:
                  tokens:
                    type: integer
                    description: The most tokens in one chunk, for documents ingested from now on.
                    minimum: 32
                    maximum: 510
                    default: 250
              sharding:
                type: object
                description: For a Qdrant server. A change rebuilds the collection while it goes on serving.
                default: {}
                properties:
                  shards:
                    type: integer
                    description: How many parts the collection has. By default, as the server is set.
                    minimum: 1
                    maximum: 1000
                  replicas:
                    type: integer
                    description: How many nodes hold each shard. By default, as the server is set.
                    minimum: 1
                    maximum: 100
              tokens:
                type: object
                description: Also keeps a key for each token, for kNN-LM. Removing this drops the keys, which can be made
                  again.
                required:
                - model
                properties:
                  model:
                    type: string
                    description: The Model whose engine makes the keys. Any Model with the same weights can use them.
                    pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                    maxLength: 63
                  paused:
                    type: boolean
                    description: Makes no more keys. The status still gives the size that all would take.
                    default: false
          status:
            description: What the operator has found.
            type: object
            default:
              observedGeneration: -1
            properties:
              observedGeneration:
                type: integer
                description: The generation of the spec that this status is about.
              conditions:
                type: array
                description: '`Ready`; for a Revocation also `Blocked`, `Erased`, `Verified` and `Overdue`; for an Audit
                  `Passed`; and

                  `Released` behind a release gate. `Stalled` needs a person.'
                default: []
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                    reason:
                      type: string
                    message:
                      type: string
                      default: ''
                    lastTransitionTime:
                      type: string
                      format: date-time
                    observedGeneration:
                      type: integer
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              tokens:
                type: object
                description: How many token keys there are, their size, and the size expected when no document waits for
                  its own.
                required:
                - keys
                - storedMiB
                - expectedMiB
                - waitingDocuments
                properties:
                  keys:
                    type: integer
                  storedMiB:
                    type: number
                  expectedMiB:
                    type: number
                  waitingDocuments:
                    type: integer
              embedding:
                type: string
                description: The model whose vectors are being served.
              lostDocuments:
                type: integer
                description: Documents that the ledger lists and the index lacks, as after an old index was restored.
                  Ingest them again.
