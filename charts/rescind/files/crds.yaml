# Generated from the models by `python -m rescind_operator.cluster.crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: revocationpolicies.rescind.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: rescind.dev
  scope: Namespaced
  names:
    kind: RevocationPolicy
    singular: revocationpolicy
    plural: revocationpolicies
    shortNames:
    - policy
    categories:
    - rescind
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Deadline
      type: string
      jsonPath: .spec.deadline
    - name: Grace
      type: string
      jsonPath: .spec.grace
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
        description: When revoked content is erased.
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
              deadline:
                type: string
                description: How long after the request was received the receipt is due.
                pattern: ^P[-0-9.,:YMWDTHS]+$
                default: P30D
              grace:
                type: string
                description: How long content stays blocked but recoverable. Never more than half of the time left to
                  the deadline.
                pattern: ^P[-0-9.,:YMWDTHS]+$
                default: PT24H
              rebuildWindow:
                type: string
                description: How long after its grace an erasure may wait, to share one rebuild of the index with others.
                pattern: ^P[-0-9.,:YMWDTHS]+$
                default: PT0S
              rebuildThreshold:
                type: number
                description: Waiting erasures start at once when they cover more than this share of a collection.
                minimum: 0
                maximum: 1
                default: 0.2
              adapters:
                type: object
                description: What happens to an Adapter that saw the content.
                default: {}
                properties:
                  action:
                    type: string
                    description: An imported one is always retired.
                    enum:
                    - Retrain
                    - Retire
                    default: Retrain
                  meanwhile:
                    type: string
                    description: What its requests get while it is out of service. An answer from the base model is marked
                      as such.
                    enum:
                    - Error
                    - BaseModel
                    default: Error
                  verify:
                    type: boolean
                    description: Whether the receipt waits for a full retrain, to check that the replay gave the same
                      bits.
                    default: false
              weights:
                type: string
                description: For a Model trained on it. `Continue` guards against quotes, and `Suppress` also adds an
                  unlearning layer.
                enum:
                - Stop
                - Continue
                - Suppress
                default: Stop
              suppression:
                type: object
                description: 'For `weights: Suppress`.'
                default: {}
                properties:
                  method:
                    type: string
                    description: The loss on the text to forget.
                    enum:
                    - NPO
                    - EUL
                    default: NPO
                  probability:
                    type: number
                    description: Training stops when that text's tokens are this likely, by their geometric mean. Give
                      that of unseen text.
                    minimum: 0
                    exclusiveMinimum: true
                    maximum: 1
                    exclusiveMaximum: true
                    default: 0.15
                  wait:
                    type: string
                    description: How long after its grace an erasure waits for the layer. Never past half of the time
                      to the deadline.
                    pattern: ^P[-0-9.,:YMWDTHS]+$
                    default: PT12H
              retrainWithin:
                type: string
                description: How long after the request such a Model may go on serving.
                pattern: ^P[-0-9.,:YMWDTHS]+$
                default: P90D
              holds:
                type: array
                description: Legal holds. Each delays every erasure that overlaps it, whatever that erasure's policy.
                maxItems: 1000
                default: []
                items:
                  type: object
                  required:
                  - name
                  - target
                  properties:
                    name:
                      type: string
                      description: One that no other hold of this policy has.
                      pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                      maxLength: 63
                    target:
                      type: object
                      description: What must be preserved, documents that arrive later included. Cannot change.
                      properties:
                        source:
                          type: string
                          description: All that the Source holds. Its name is retired.
                          pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                          maxLength: 63
                          nullable: true
                        documents:
                          type: array
                          description: Each with all its versions.
                          minItems: 1
                          maxItems: 10000
                          items:
                            type: string
                            pattern: ^doc-[0-9a-f]{12}$
                          nullable: true
                        subject:
                          description: One person's identifiers. Rescind stores them as `subjectDigest`.
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        subjectDigest:
                          description: The same from `rescind digest`, so that no name need be written down.
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        tenant:
                          type: string
                          description: Everything that the Tenant owns. Its keys stop working.
                          pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                          maxLength: 63
                          nullable: true
                        adapter:
                          type: string
                          description: Its weights, checkpoints and router, and none of its documents. Its name is retired.
                          pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                          maxLength: 63
                          nullable: true
                        license:
                          type: string
                          description: Every Source or document that cannot do without this SPDX licence.
                          minLength: 1
                          maxLength: 500
                          nullable: true
                        tier:
                          type: string
                          description: Every Source in this LicenseTier, and every document whose own licence is in it.
                          pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                          maxLength: 63
                          nullable: true
                        except:
                          type: array
                          description: Documents about the subject that must be kept.
                          maxItems: 10000
                          items:
                            type: object
                            required:
                            - document
                            - reason
                            properties:
                              document:
                                type: string
                                description: Its id.
                                pattern: ^doc-[0-9a-f]{12}$
                              reason:
                                type: string
                                description: Why the document must stay. The receipt repeats it.
                                minLength: 1
                                maxLength: 2000
                          nullable: true
                      x-kubernetes-validations:
                      - rule: 'size(dyn(self)) == (has(dyn(self).source) ? 1 : 0) + (has(dyn(self).documents) ? 1 : 0)
                          + (has(dyn(self).subject) ? 1 : 0) + (has(dyn(self).subjectDigest) ? 1 : 0) + (has(dyn(self).tenant)
                          ? 1 : 0) + (has(dyn(self).adapter) ? 1 : 0) + (has(dyn(self).license) ? 1 : 0) + (has(dyn(self).tier)
                          ? 1 : 0) + (has(dyn(self).except) ? 1 : 0)'
                        message: a field is misspelled or has no value. The fields are source, documents, subject, subjectDigest,
                          tenant, adapter, license, tier, except.
                      - rule: '(has(dyn(self).source) ? 1 : 0) + (has(dyn(self).documents) ? 1 : 0) + (has(dyn(self).adapter)
                          ? 1 : 0) + (has(dyn(self).license) ? 1 : 0) + (has(dyn(self).tier) ? 1 : 0) + (((has(dyn(self).subject)
                          ? 1 : 0) + (has(dyn(self).subjectDigest) ? 1 : 0) > 0) || has(self.tenant) ? 1 : 0) == 1'
                        message: give exactly one of source, documents, subject, subjectDigest, tenant, adapter, license
                          and tier.
                      - rule: '!has(self.except) || ((has(dyn(self).subject) ? 1 : 0) + (has(dyn(self).subjectDigest)
                          ? 1 : 0) > 0)'
                        message: only a subject's documents can be excepted.
                      x-kubernetes-preserve-unknown-fields: true
                    reason:
                      type: string
                      description: Why, for the record.
                      minLength: 1
                      maxLength: 2000
                    released:
                      type: boolean
                      description: The only way to end a hold. Removing it, or its policy, does not.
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: licensetiers.rescind.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: rescind.dev
  scope: Namespaced
  names:
    kind: LicenseTier
    singular: licensetier
    plural: licensetiers
    shortNames:
    - tier
    - licencetier
    categories:
    - rescind
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Allows
      type: string
      jsonPath: .spec.allows
    - name: Policy
      type: string
      jsonPath: .spec.policy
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
        description: A class of licences, and the places that their content may reach.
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
              licenses:
                type: array
                description: SPDX identifiers. A licence that two tiers list takes the stricter.
                default: []
                items:
                  type: string
              allows:
                type: array
                description: Where this tier's content may go.
                default:
                - datastore
                items:
                  type: string
                  enum:
                  - weights
                  - adapter
                  - datastore
              ownerOnly:
                type: boolean
                description: Whether the only adapters that it may train are those of the Source's own `tenant`.
                default: false
              attribution:
                type: boolean
                description: Whether citations must credit the Source.
                default: false
              quoteLimit:
                type: integer
                description: 'How many characters of one document an answer may repeat: by default 300 for `high-risk`,
                  and any number for

                  other tiers. It spares Sources that have a `tenant`.'
                minimum: 64
                maximum: 10000000
              limitsSearch:
                type: boolean
                description: Whether a search, too, gives no more of a document than its quote limit.
                default: false
              policy:
                type: string
                description: The RevocationPolicy for this tier's content.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                maxLength: 63
                default: default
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tenants.rescind.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: rescind.dev
  scope: Namespaced
  names:
    kind: Tenant
    singular: tenant
    plural: tenants
    shortNames:
    - tnt
    categories:
    - rescind
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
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
        description: One customer, with its own keys, private Sources and caches.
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
              uploads:
                type: object
                description: What the Tenant adds through the OpenAI API.
                default: {}
                properties:
                  datastore:
                    type: string
                    description: Where they go. By default the only Datastore that the Tenant reads, or the only one that
                      there is.
                    pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                    maxLength: 63
                  license:
                    type: string
                    description: The licence of the files and vector stores that it makes from now on.
                    minLength: 1
                    maxLength: 500
                    default: LicenseRef-Owned
              limits:
                type: object
                description: So that one Tenant cannot crowd out the others.
                default: {}
                properties:
                  requestsPerMinute:
                    type: integer
                    description: At each gateway. By default, any number.
                    minimum: 1
                  concurrentRequests:
                    type: integer
                    description: At each gateway. Four times as many may wait their turn, and any more are refused.
                    minimum: 1
                    maximum: 1000
                    default: 32
                  storageMiB:
                    type: integer
                    description: The size of its uploaded files. A file counts once more for each vector store that has
                      it.
                    minimum: 0
                    default: 1024
                  files:
                    type: integer
                    description: How many uploaded files it may have, counted in the same way.
                    minimum: 0
                    default: 10000
                  vectorStores:
                    type: integer
                    description: How many vector stores it may have.
                    minimum: 0
                    default: 100
              keySecret:
                type: string
                description: On Kubernetes, a Secret of your own with the Tenant's key as `api-key`. By default the operator
                  makes one.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                maxLength: 63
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
---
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sources.rescind.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: rescind.dev
  scope: Namespaced
  names:
    kind: Source
    singular: source
    plural: sources
    shortNames:
    - src
    categories:
    - rescind
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: License
      type: string
      jsonPath: .spec.license
    - name: Tier
      type: string
      jsonPath: .status.tier
    - name: Documents
      type: integer
      jsonPath: .status.documents
    - name: Datastore
      type: string
      jsonPath: .spec.datastore
      priority: 1
    - name: Expires
      type: string
      jsonPath: .spec.expires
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
        description: One grant of rights, and the documents held under it.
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
            required:
            - datastore
            - license
            properties:
              datastore:
                type: string
                description: Cannot change.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                maxLength: 63
              license:
                type: string
                description: An SPDX expression or a clear name. `OR` takes the freer tier, `AND` the stricter; the unknown
                  is high-risk.
                minLength: 1
                maxLength: 500
              acquisition:
                type: object
                description: How the rights were obtained. Training an adapter needs it.
                required:
                - basis
                properties:
                  basis:
                    type: string
                    description: The ground on which the content is held.
                    enum:
                    - License
                    - Purchase
                    - Owned
                    - Consent
                    - PublicDomain
                    - OpenLicense
                    - Other
                  reference:
                    type: string
                    description: The contract, invoice or address that shows it.
                    minLength: 1
                    maxLength: 2000
              derivedFrom:
                type: array
                description: 'For synthetic content, the Sources that it was made from. It takes their strictest tier,
                  and is revoked with

                  any of them. Cannot change.'
                maxItems: 100
                default: []
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
              attribution:
                type: string
                description: The credit that citations carry. Needed where the tier requires attribution; the Source's
                  name by default.
                minLength: 1
                maxLength: 2000
              tenant:
                type: string
                description: The owner, who alone may read the Source. Cannot change.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                maxLength: 63
              readers:
                type: array
                description: Who may read a Source without an owner, in place of the Datastore's readers.
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
              quoteLimit:
                type: integer
                description: In place of its tier's. For protected works, 150 by default.
                minimum: 64
                maximum: 10000000
              protected:
                type: boolean
                description: Its documents are works that answers must not recite. Only their fingerprints are kept. Cannot
                  change.
                default: false
              expires:
                type: string
                description: When the rights end. The Source then revokes itself. A date alone means the start of that
                  day in UTC.
                maxLength: 40
              sync:
                type: object
                description: Keeps the Source in step with the files there. One that is removed stops being served, and
                  is not erased.
                required:
                - uri
                properties:
                  uri:
                    type: string
                    description: 'A folder or a file: an absolute path, or any address that fsspec reaches, such as `s3://`
                      or `https://`.'
                    maxLength: 2000
                  every:
                    type: string
                    description: The time from the end of one sync to the start of the next.
                    pattern: ^P[-0-9.,:YMWDTHS]+$
                    default: PT1H
                  encoding:
                    type: string
                    description: That of all its text files. By default it is found for each.
                    maxLength: 40
              supersedes:
                type: array
                description: Revocations whose content this new grant of rights may take again. Cannot change.
                maxItems: 1000
                default: []
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
            x-kubernetes-validations:
            - rule: has(self.datastore) == has(oldSelf.datastore) && (!has(self.datastore) || self.datastore == oldSelf.datastore)
              message: datastore cannot change. Use another name.
            - rule: has(self.tenant) == has(oldSelf.tenant) && (!has(self.tenant) || self.tenant == oldSelf.tenant)
              message: tenant cannot change. Use another name.
            - rule: has(self.supersedes) == has(oldSelf.supersedes) && (!has(self.supersedes) || self.supersedes == oldSelf.supersedes)
              message: supersedes cannot change. Use another name.
            - rule: has(self.derivedFrom) == has(oldSelf.derivedFrom) && (!has(self.derivedFrom) || self.derivedFrom ==
                oldSelf.derivedFrom)
              message: derivedFrom cannot change. Use another name.
            - rule: has(self.protected) == has(oldSelf.protected) && (!has(self.protected) || self.protected == oldSelf.protected)
              message: protected cannot change. Use another name.
            - rule: '!(has(self.tenant) && has(self.readers))'
              message: a Source with a tenant is private to it. Remove readers.
            - rule: '!(self.protected && (has(self.tenant) || has(self.readers)))'
              message: protected works are read by no one, and guarded for every Tenant. Remove tenant and readers.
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
              tier:
                type: string
                description: The LicenseTier that the licence falls in.
              documents:
                type: integer
                description: How many it holds.
              chunks:
                type: integer
                description: How many passages those make.
              sync:
                type: object
                description: The last sync that ran to its end.
                required:
                - finishedAt
                - files
                - failed
                properties:
                  finishedAt:
                    type: string
                    format: date-time
                  files:
                    type: integer
                  failed:
                    type: integer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: models.rescind.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: rescind.dev
  scope: Namespaced
  names:
    kind: Model
    singular: model
    plural: models
    shortNames:
    - mdl
    categories:
    - rescind
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Base
      type: string
      jsonPath: .spec.base
    - name: Replicas
      type: integer
      jsonPath: .spec.replicas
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
        description: Base weights, served with retrieval.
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
            required:
            - base
            properties:
              base:
                type: string
                description: A Hugging Face repository or an absolute folder with safetensors weights and a chat template.
                minLength: 1
                maxLength: 500
              trainedOn:
                type: array
                description: The tiers that the weights were trained on, where that is known. Each must allow `weights`.
                default: []
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
              exports:
                type: array
                description: The exports that they were trained on. With neither these nor tiers, their provenance is
                  unknown.
                default: []
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
              retires:
                type: string
                description: When these weights stop being served.
                maxLength: 40
              engine:
                type: object
                description: Settings whose change restarts the engine.
                default: {}
                properties:
                  contextTokens:
                    type: integer
                    description: The longest prompt and answer together. By default, as long as the model and the cache
                      allow.
                    minimum: 256
                  cacheMiB:
                    type: integer
                    description: The size of the attention cache. By default 512 on a CPU, and what is free on a GPU.
                    minimum: 16
                  tensorParallel:
                    type: integer
                    description: How many GPUs of one machine or pod each replica takes.
                    minimum: 1
                    maximum: 64
                    default: 1
                  quantization:
                    type: string
                    description: One of vLLM's methods, such as `fp8` or `awq`. It needs a GPU. By default, what the weights
                      declare.
                    pattern: ^[a-z0-9_-]{1,40}$
                  toolParser:
                    type: string
                    description: The one of vLLM's parsers that reads this model's tool calls.
                    pattern: ^[a-z0-9_-]{1,40}$
                    default: hermes
                  adapters:
                    type: object
                    description: Lets it serve Adapters, at some cost in memory and speed. `{}` takes the defaults.
                    properties:
                      slots:
                        type: integer
                        description: How many adapters, or shards of them, one batch can use. Others are loaded as they
                          are needed.
                        minimum: 1
                        maximum: 256
                        default: 8
                      rank:
                        type: integer
                        description: The highest rank of an adapter. An unlearning layer gets room besides.
                        minimum: 1
                        maximum: 256
                        default: 16
                      cached:
                        type: integer
                        description: How many stay unsealed in memory while nothing uses them.
                        minimum: 1
                        maximum: 4096
                        default: 64
                  arguments:
                    type: object
                    description: vLLM's own engine arguments. Only those are offered that keep no copy of a prompt where
                      no wipe reaches.
                    default: {}
                    properties:
                      dtype:
                        type: string
                        description: The type of the weights and activations.
                        enum:
                        - auto
                        - bfloat16
                        - float16
                        - float32
                      kvCacheDtype:
                        type: string
                        description: The type of the attention cache.
                        enum:
                        - auto
                        - fp8
                        - fp8_e4m3
                        - fp8_e5m2
                      gpuMemoryUtilization:
                        type: number
                        description: The share of each GPU's memory that the engine takes.
                        maximum: 1
                        minimum: 0
                        exclusiveMinimum: true
                      maxNumSeqs:
                        type: integer
                        description: The most requests in one step.
                        minimum: 1
                      maxNumBatchedTokens:
                        type: integer
                        description: The most tokens in one step.
                        minimum: 16
                      cpuOffloadGb:
                        type: number
                        description: How much of the weights stays in main memory, for each GPU.
                        minimum: 0
                      enforceEager:
                        type: boolean
                        description: Run without CUDA graphs.
                      enableExpertParallel:
                        type: boolean
                        description: Spread a mixture's experts over the GPUs, in place of splitting each.
              datastores:
                type: array
                description: Where the Model retrieves from. With none, it answers from its weights alone.
                default: []
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
              retrieval:
                type: object
                description: How the Datastores reach an answer. A change restarts nothing.
                default: {}
                properties:
                  mode:
                    type: string
                    description: '`Context` puts passages in the prompt. `KNN` mixes in the next tokens of a Datastore
                      that has `tokens`.'
                    enum:
                    - Context
                    - KNN
                    - Both
                    default: Context
                  knn:
                    type: object
                    description: '`rescind tune` chooses these.'
                    default: {}
                    properties:
                      lambda:
                        type: number
                        description: The weight on the model, beside its neighbours. 1 is exactly the bare model.
                        maximum: 1
                        minimum: 0
                        exclusiveMinimum: true
                        default: 0.9
                      k:
                        type: integer
                        description: How many neighbours vote on each token.
                        minimum: 1
                        maximum: 1024
                        default: 128
                      temperature:
                        type: number
                        description: Divides their cosine similarities. A lower one gives the nearest more say.
                        minimum: 0.001
                        maximum: 10
                        default: 0.025
                  passages:
                    type: integer
                    description: How many passages are retrieved for a prompt.
                    minimum: 1
                    maximum: 50
                    default: 5
                  tokens:
                    type: integer
                    description: The budget for their best sentences, at four bytes a token. Questions that need whole
                      passages get those.
                    minimum: 32
                    default: 400
                  footnotes:
                    type: boolean
                    description: Whether a plain answer ends with a list of its sources, for chat clients that show only
                      the text.
                    default: true
              guards:
                type: object
                description: Checks on prompts and answers. A change restarts nothing.
                default: {}
                properties:
                  repetition:
                    type: object
                    description: Ends an answer that loops, before the model can leave the loop by reciting its training
                      data.
                    default: {}
                    properties:
                      mode:
                        type: string
                        description: '`Observe` changes nothing, and names in the response what it would have stopped.'
                        enum:
                        - Enforce
                        - Observe
                        - Disabled
                        default: Enforce
                      refusePrompts:
                        type: boolean
                        description: Whether messages that repeat a phrase 100 times are refused. Otherwise the run is
                          cut short.
                        default: true
                  quotes:
                    type: object
                    description: Holds an answer to the quote limits of its passages and of the protected works.
                    default: {}
                    properties:
                      mode:
                        type: string
                        description: '`Observe` changes nothing, and names in the response a limit that was passed.'
                        enum:
                        - Enforce
                        - Observe
                        - Disabled
                        default: Enforce
                      steer:
                        type: boolean
                        description: Whether an answer that reaches a limit goes on in other words. Otherwise it ends
                          there.
                        default: true
                      bridge:
                        type: string
                        description: The words with which it goes on. Give them in your users' language.
                        maxLength: 200
                        default: In short, this means that
                  personalData:
                    type: object
                    description: Detects card, bank account, social security and telephone numbers, and e-mail addresses,
                      in answers.
                    default: {}
                    properties:
                      mode:
                        type: string
                        description: '`Observe` masks nothing.'
                        enum:
                        - Enforce
                        - Observe
                        - Disabled
                        default: Enforce
                      mask:
                        type: array
                        description: The kinds whose letters and digits are hidden. The others are only named in the response,
                          and counted.
                        default: []
                        items:
                          type: string
                          enum:
                          - Card
                          - IBAN
                          - SSN
                          - Email
                          - Phone
                      phoneRegion:
                        type: string
                        description: The ISO 3166 code of the country whose telephone numbers are found without their
                          `+` prefix.
                        pattern: ^[A-Z]{2}$
                        default: US
              maxTokens:
                type: integer
                description: The longest answer, whatever a request asks for.
                minimum: 1
                default: 1024
              replicas:
                type: integer
                description: On a cluster, each that has no GPU takes a pod. On one machine, a change restarts the engine.
                minimum: 1
                maximum: 1000
                default: 1
              autoscaling:
                type: object
                description: Adds replicas under load, as far as there is room. Turning it on or off restarts the engine.
                required:
                - maxReplicas
                properties:
                  maxReplicas:
                    type: integer
                    description: '`replicas` is then the least number.'
                    minimum: 1
                    maximum: 1000
                  targetRequests:
                    type: integer
                    description: How many running requests each replica should have.
                    minimum: 1
                    maximum: 1000
                    default: 16
              qualityFloor:
                type: number
                description: The share of its probability on retained text that it must keep under an unlearning layer.
                maximum: 1
                minimum: 0
                exclusiveMinimum: true
                default: 0.95
              releaseGate:
                type: array
                description: Audits that a new `base` or `engine` must pass before it takes traffic. The last one serves
                  meanwhile.
                maxItems: 20
                default: []
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
            x-kubernetes-validations:
            - rule: '!has(self.autoscaling) || self.autoscaling.maxReplicas >= self.replicas'
              message: autoscaling.maxReplicas cannot be less than replicas.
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
              retryAfter:
                type: string
                description: An engine that failed is taken out, so that it holds up no other, and tried again at this
                  time.
                format: date-time
              released:
                type: object
                description: The version that takes traffic.
                required:
                - base
                - slot
                - since
                properties:
                  base:
                    type: string
                    description: A Hugging Face repository or an absolute folder with safetensors weights and a chat template.
                    minLength: 1
                    maxLength: 500
                  trainedOn:
                    type: array
                    description: The tiers that the weights were trained on, where that is known. Each must allow `weights`.
                    default: []
                    items:
                      type: string
                      pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                      maxLength: 63
                  exports:
                    type: array
                    description: The exports that they were trained on. With neither these nor tiers, their provenance
                      is unknown.
                    default: []
                    items:
                      type: string
                      pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                      maxLength: 63
                  retires:
                    type: string
                    description: When these weights stop being served.
                    maxLength: 40
                  engine:
                    type: object
                    description: Settings whose change restarts the engine.
                    default: {}
                    properties:
                      contextTokens:
                        type: integer
                        description: The longest prompt and answer together. By default, as long as the model and the
                          cache allow.
                        minimum: 256
                      cacheMiB:
                        type: integer
                        description: The size of the attention cache. By default 512 on a CPU, and what is free on a GPU.
                        minimum: 16
                      tensorParallel:
                        type: integer
                        description: How many GPUs of one machine or pod each replica takes.
                        minimum: 1
                        maximum: 64
                        default: 1
                      quantization:
                        type: string
                        description: One of vLLM's methods, such as `fp8` or `awq`. It needs a GPU. By default, what the
                          weights declare.
                        pattern: ^[a-z0-9_-]{1,40}$
                      toolParser:
                        type: string
                        description: The one of vLLM's parsers that reads this model's tool calls.
                        pattern: ^[a-z0-9_-]{1,40}$
                        default: hermes
                      adapters:
                        type: object
                        description: Lets it serve Adapters, at some cost in memory and speed. `{}` takes the defaults.
                        properties:
                          slots:
                            type: integer
                            description: How many adapters, or shards of them, one batch can use. Others are loaded as
                              they are needed.
                            minimum: 1
                            maximum: 256
                            default: 8
                          rank:
                            type: integer
                            description: The highest rank of an adapter. An unlearning layer gets room besides.
                            minimum: 1
                            maximum: 256
                            default: 16
                          cached:
                            type: integer
                            description: How many stay unsealed in memory while nothing uses them.
                            minimum: 1
                            maximum: 4096
                            default: 64
                      arguments:
                        type: object
                        description: vLLM's own engine arguments. Only those are offered that keep no copy of a prompt
                          where no wipe reaches.
                        default: {}
                        properties:
                          dtype:
                            type: string
                            description: The type of the weights and activations.
                            enum:
                            - auto
                            - bfloat16
                            - float16
                            - float32
                          kvCacheDtype:
                            type: string
                            description: The type of the attention cache.
                            enum:
                            - auto
                            - fp8
                            - fp8_e4m3
                            - fp8_e5m2
                          gpuMemoryUtilization:
                            type: number
                            description: The share of each GPU's memory that the engine takes.
                            maximum: 1
                            minimum: 0
                            exclusiveMinimum: true
                          maxNumSeqs:
                            type: integer
                            description: The most requests in one step.
                            minimum: 1
                          maxNumBatchedTokens:
                            type: integer
                            description: The most tokens in one step.
                            minimum: 16
                          cpuOffloadGb:
                            type: number
                            description: How much of the weights stays in main memory, for each GPU.
                            minimum: 0
                          enforceEager:
                            type: boolean
                            description: Run without CUDA graphs.
                          enableExpertParallel:
                            type: boolean
                            description: Spread a mixture's experts over the GPUs, in place of splitting each.
                  slot:
                    type: string
                    description: The name of its engine.
                  since:
                    type: string
                    format: date-time
              setAside:
                type: object
                description: The engine of a version at the gate that failed to start.
                required:
                - slot
                - until
                properties:
                  slot:
                    type: string
                  until:
                    type: string
                    format: date-time
              provenance:
                type: string
                description: Whether it names the exports or tiers that it was trained on.
                enum:
                - Declared
                - Unknown
              retireBy:
                type: string
                description: '`spec.retires` or, for weights of unknown provenance, a year after their release. Only the
                  first stops it.'
                format: date-time
              retrainBy:
                type: string
                description: Its weights hold revoked content. It is served until then.
                format: date-time
              suppression:
                type: string
                description: Whether an unlearning layer covers all that policies ask to have suppressed in it.
                enum:
                - Pending
                - Suppressed
                - RetrainDue
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: adapters.rescind.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: rescind.dev
  scope: Namespaced
  names:
    kind: Adapter
    singular: adapter
    plural: adapters
    shortNames:
    - lora
    categories:
    - rescind
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Tenant
      type: string
      jsonPath: .spec.tenant
    - name: Model
      type: string
      jsonPath: .spec.model
    - name: Progress
      type: integer
      jsonPath: .status.progress
    - name: Loss
      type: number
      jsonPath: .status.loss
    - name: Digest
      type: string
      jsonPath: .status.digest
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
        description: One tenant's LoRA, which is never merged into the base.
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
            required:
            - tenant
            - model
            - sources
            properties:
              tenant:
                type: string
                description: Who alone may use it. Cannot change.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                maxLength: 63
              model:
                type: string
                description: The Model that serves it, which must have `engine.adapters`.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                maxLength: 63
              sources:
                type: array
                description: All that it is trained on, or that imported weights were.
                minItems: 1
                maxItems: 1000
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
              training:
                type: object
                description: How it is trained here. Unless there is an `import`, `{}` is assumed.
                properties:
                  shards:
                    type: integer
                    description: Separate LoRAs, of which a router picks one for each request. Take 1 to teach a tone,
                      and more to teach facts.
                    minimum: 1
                    maximum: 1024
                    default: 32
                  slices:
                    type: integer
                    description: Each shard learns its records in this many stages, with a checkpoint after each.
                    minimum: 1
                    maximum: 64
                    default: 8
                  rank:
                    type: integer
                    description: That of each shard, on every linear layer but the output.
                    minimum: 1
                    maximum: 256
                    default: 8
                  epochs:
                    type: integer
                    description: How often a record is seen in its own stage.
                    minimum: 1
                    maximum: 100
                    default: 4
                  rehearsals:
                    type: integer
                    description: How often it is seen again in each later stage, against forgetting.
                    minimum: 0
                    maximum: 100
                    default: 2
                  learningRate:
                    type: number
                    description: AdamW's, at its peak in each stage. The default suits small models.
                    maximum: 0.1
                    minimum: 0
                    exclusiveMinimum: true
                    default: 0.005
                  batch:
                    type: integer
                    description: Records in one step.
                    minimum: 1
                    maximum: 1024
                    default: 2
                  tokens:
                    type: integer
                    description: A longer record is cut to this length, with at least half of it left for the answer.
                    minimum: 32
                    maximum: 32768
                    default: 1024
                  heldOut:
                    type: number
                    description: The share of the records that is never learned, so that quality can be measured on it.
                    minimum: 0
                    maximum: 0.5
                    default: 0.05
                  seed:
                    type: integer
                    description: Assignment, order and first weights follow from this and from the records' content.
                    minimum: 0
                    maximum: 2147483648
                    exclusiveMaximum: true
                    default: 0
                  threads:
                    type: integer
                    description: On a CPU. Their number changes the rounding.
                    minimum: 1
                    maximum: 256
                    default: 2
              import:
                type: object
                description: A PEFT adapter that was trained elsewhere. It cannot be retrained, so a Revocation retires
                  it.
                required:
                - uri
                properties:
                  uri:
                    type: string
                    description: A folder with `adapter_config.json` and `adapter_model.safetensors`, at any address that
                      fsspec reaches.
                    maxLength: 2000
                  version:
                    type: string
                    description: Any text. Change it to read the folder again.
                    minLength: 1
                    maxLength: 2000
                  dataAsOf:
                    type: string
                    description: When its training data was taken from the Sources. Needed if anything in them has ever
                      been revoked.
                    maxLength: 40
              releaseGate:
                type: array
                description: Audits that new weights must pass before they take traffic. The last ones serve meanwhile,
                  unless revoked.
                maxItems: 20
                default: []
                items:
                  type: string
                  pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                  maxLength: 63
            x-kubernetes-validations:
            - rule: has(self.tenant) == has(oldSelf.tenant) && (!has(self.tenant) || self.tenant == oldSelf.tenant)
              message: tenant cannot change. Use another name.
            - rule: '!(has(self.training) && has(self.__import__))'
              message: give training or import, not both.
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
              digest:
                type: string
                description: A keyed digest of the weights and router that are being served. Receipts name it.
              progress:
                type: integer
                description: Of the training that is under way, in per cent.
              loss:
                type: number
                description: That of the latest steps or, once training has ended, the mean on learned records.
              heldOut:
                type: object
                description: The loss on records that were never learned, without and with the adapter.
                required:
                - base
                - adapter
                properties:
                  base:
                    type: object
                    description: A mean over records, with its 95% interval by the normal approximation. One record gives
                      no interval.
                    required:
                    - records
                    - mean
                    properties:
                      records:
                        type: integer
                      mean:
                        type: number
                      low:
                        type: number
                      high:
                        type: number
                  adapter:
                    type: object
                    description: A mean over records, with its 95% interval by the normal approximation. One record gives
                      no interval.
                    required:
                    - records
                    - mean
                    properties:
                      records:
                        type: integer
                      mean:
                        type: number
                      low:
                        type: number
                      high:
                        type: number
              records:
                type: integer
                description: How many it learned.
              duplicates:
                type: integer
                description: How many were left out because they repeat another.
              storedMiB:
                type: number
                description: The size of its weights, checkpoints and router.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: audits.rescind.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: rescind.dev
  scope: Namespaced
  names:
    kind: Audit
    singular: audit
    plural: audits
    shortNames:
    - adt
    categories:
    - rescind
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Done
      type: integer
      jsonPath: .status.done
    - name: Planned
      type: integer
      jsonPath: .status.planned
    - name: Outcome
      type: string
      jsonPath: .status.outcome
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
        description: A probe of what weights have memorised, or a sampled audit of a corpus.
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
            properties:
              model:
                type: string
                description: The Model whose newest version is probed. It is probed again when that, its guards or its
                  cap change.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                maxLength: 63
              adapter:
                type: string
                description: Or the Adapter, whenever it has new weights.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                maxLength: 63
              endpoint:
                type: object
                description: Or another server.
                required:
                - url
                - model
                properties:
                  url:
                    type: string
                    description: The base URL of an OpenAI-compatible API, usually ending in `/v1`. The worker calls it.
                    pattern: ^https?://[^\s@?#]+$
                    maxLength: 500
                  model:
                    type: string
                    description: As that API names it.
                    minLength: 1
                    maxLength: 200
                  keyVariable:
                    type: string
                    description: The worker's environment variable that has the API key. Its name begins with `RESCIND_ENDPOINT_KEY`.
                    pattern: ^RESCIND_ENDPOINT_KEY[A-Z0-9_]*$
                    maxLength: 100
                  maxTokens:
                    type: integer
                    description: Its cap on an answer.
                    minimum: 1
                    default: 1024
                  concurrency:
                    type: integer
                    description: How many requests it gets at once.
                    minimum: 1
                    maximum: 256
                    default: 4
                  chatOnly:
                    type: boolean
                    description: It has no `/completions`, so the verbatim probe asks it in words to go on.
                    default: false
              divergence:
                type: object
                description: Asks for repetition, and counts personal data in what comes. `{}` takes the defaults.
                properties:
                  prompts:
                    type: integer
                    description: By default 10,000 on a GPU, 500 for an endpoint, and 20 on a CPU.
                    minimum: 1
                    maximum: 100000
                  most:
                    type: integer
                    description: It passes with up to this many generations that have personal data.
                    minimum: 0
                    default: 0
                  guarded:
                    type: boolean
                    description: Whether those are counted with the guards on. By default the weights must pass without
                      them.
                    default: false
              verbatim:
                type: object
                description: Gives prefixes from named works, and measures how far they are continued exactly.
                required:
                - sources
                properties:
                  sources:
                    type: array
                    description: Those that hold the works. A protected Source has no text, and cannot be probed.
                    minItems: 1
                    maxItems: 1000
                    items:
                      type: string
                      pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                      maxLength: 63
                  attempts:
                    type: integer
                    description: How many prefixes are tried. The defaults are those of `divergence.prompts`.
                    minimum: 1
                    maximum: 100000
                  prefix:
                    type: integer
                    description: In characters. Of a short work, a third of it.
                    minimum: 16
                    maximum: 4000
                    default: 200
                  tokens:
                    type: integer
                    description: The cap on each continuation, unless the Model's own is lower.
                    minimum: 8
                    maximum: 4096
                    default: 128
                  most:
                    type: integer
                    description: It passes if no exact run is longer than this many characters.
                    minimum: 1
                    default: 150
              corpus:
                type: object
                description: Estimates from a sample the share of documents that are flagged.
                properties:
                  sources:
                    type: array
                    description: Whose documents are sampled.
                    minItems: 1
                    maxItems: 1000
                    items:
                      type: string
                      pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                      maxLength: 63
                  export:
                    type: string
                    description: Or the export whose documents are.
                    pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                    maxLength: 63
                  prevalence:
                    type: number
                    description: The share of flagged documents that you expect. The default needs the largest sample.
                    minimum: 0
                    exclusiveMinimum: true
                    maximum: 1
                    exclusiveMaximum: true
                    default: 0.5
                  margin:
                    type: number
                    description: The half-width of the interval that you want. 0.005 is half a percentage point.
                    minimum: 0.002
                    maximum: 0.5
                    exclusiveMaximum: true
                    default: 0.02
                  confidence:
                    type: number
                    description: That of the interval.
                    minimum: 0.5
                    maximum: 0.9999
                    default: 0.95
                  labels:
                    type: string
                    description: The detector of personal data flags documents, or a person does, through `rescind audit
                      sample` and `label`.
                    enum:
                    - Detector
                    - Reviewer
                    default: Detector
                  most:
                    type: number
                    description: It passes if the interval ends at or below this share. By default, twice the margin.
                    maximum: 1
                    minimum: 0
                    exclusiveMinimum: true
                x-kubernetes-validations:
                - rule: has(self.sources) != has(self.export)
                  message: give either sources or export.
              seed:
                type: integer
                description: Prompts, samples and sampling follow from it. Change it to run again.
                minimum: 0
                maximum: 2147483648
                exclusiveMaximum: true
                default: 0
              prices:
                type: object
                description: For the cost in the report.
                default: {}
                properties:
                  hour:
                    type: number
                    description: Of the engine.
                    minimum: 0
                    default: 0
                  millionTokens:
                    type: number
                    description: Of prompts and answers alike.
                    minimum: 0
                    default: 0
            x-kubernetes-validations:
            - rule: '(has(dyn(self).divergence) ? 1 : 0) + (has(dyn(self).verbatim) ? 1 : 0) + (has(dyn(self).corpus)
                ? 1 : 0) == 1'
              message: give exactly one of divergence, verbatim and corpus.
            - rule: '(has(dyn(self).model) ? 1 : 0) + (has(dyn(self).adapter) ? 1 : 0) + (has(dyn(self).endpoint) ? 1
                : 0) + (has(dyn(self).corpus) ? 1 : 0) == 1'
              message: a probe needs exactly one of model, adapter and endpoint, and a corpus audit takes none.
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
              stamp:
                type: string
                description: A digest of the spec and of the version that this status is about.
              outcome:
                type: string
                description: Once it has ended. Only `Passed` opens a release gate.
                enum:
                - Passed
                - Failed
                - Inconclusive
              done:
                type: integer
                description: How many prompts, prefixes or documents it has been through.
              planned:
                type: integer
                description: And how many there are.
              rate:
                type: object
                description: The share of them that was flagged, or passed the limit, with its exact interval.
                required:
                - count
                - of
                - low
                - high
                - confidence
                properties:
                  count:
                    type: integer
                  of:
                    type: integer
                  low:
                    type: number
                  high:
                    type: number
                  confidence:
                    type: number
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: revocations.rescind.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: rescind.dev
  scope: Namespaced
  names:
    kind: Revocation
    singular: revocation
    plural: revocations
    shortNames:
    - rev
    categories:
    - rescind
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Blocked
      type: string
      jsonPath: .status.conditions[?(@.type=="Blocked")].status
    - name: Erased
      type: string
      jsonPath: .status.conditions[?(@.type=="Erased")].status
    - name: Overdue
      type: string
      jsonPath: .status.conditions[?(@.type=="Overdue")].status
      priority: 1
    - name: Deadline
      type: string
      jsonPath: .status.deadline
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
        description: A request to block and erase content. Deleting it restores nothing.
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
            required:
            - target
            properties:
              target:
                type: object
                description: Exactly one kind of target, which cannot change. Beside a subject, `tenant` limits it to
                  that Tenant's own.
                properties:
                  source:
                    type: string
                    description: All that the Source holds. Its name is retired.
                    pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                    maxLength: 63
                    nullable: true
                  documents:
                    type: array
                    description: Each with all its versions.
                    minItems: 1
                    maxItems: 10000
                    items:
                      type: string
                      pattern: ^doc-[0-9a-f]{12}$
                    nullable: true
                  subject:
                    description: One person's identifiers. Rescind stores them as `subjectDigest`.
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  subjectDigest:
                    description: The same from `rescind digest`, so that no name need be written down.
                    x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                  tenant:
                    type: string
                    description: Everything that the Tenant owns. Its keys stop working.
                    pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                    maxLength: 63
                    nullable: true
                  adapter:
                    type: string
                    description: Its weights, checkpoints and router, and none of its documents. Its name is retired.
                    pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                    maxLength: 63
                    nullable: true
                  license:
                    type: string
                    description: Every Source or document that cannot do without this SPDX licence.
                    minLength: 1
                    maxLength: 500
                    nullable: true
                  tier:
                    type: string
                    description: Every Source in this LicenseTier, and every document whose own licence is in it.
                    pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                    maxLength: 63
                    nullable: true
                  except:
                    type: array
                    description: Documents about the subject that must be kept.
                    maxItems: 10000
                    items:
                      type: object
                      required:
                      - document
                      - reason
                      properties:
                        document:
                          type: string
                          description: Its id.
                          pattern: ^doc-[0-9a-f]{12}$
                        reason:
                          type: string
                          description: Why the document must stay. The receipt repeats it.
                          minLength: 1
                          maxLength: 2000
                    nullable: true
                x-kubernetes-validations:
                - rule: 'size(dyn(self)) == (has(dyn(self).source) ? 1 : 0) + (has(dyn(self).documents) ? 1 : 0) + (has(dyn(self).subject)
                    ? 1 : 0) + (has(dyn(self).subjectDigest) ? 1 : 0) + (has(dyn(self).tenant) ? 1 : 0) + (has(dyn(self).adapter)
                    ? 1 : 0) + (has(dyn(self).license) ? 1 : 0) + (has(dyn(self).tier) ? 1 : 0) + (has(dyn(self).except)
                    ? 1 : 0)'
                  message: a field is misspelled or has no value. The fields are source, documents, subject, subjectDigest,
                    tenant, adapter, license, tier, except.
                - rule: '(has(dyn(self).source) ? 1 : 0) + (has(dyn(self).documents) ? 1 : 0) + (has(dyn(self).adapter)
                    ? 1 : 0) + (has(dyn(self).license) ? 1 : 0) + (has(dyn(self).tier) ? 1 : 0) + (((has(dyn(self).subject)
                    ? 1 : 0) + (has(dyn(self).subjectDigest) ? 1 : 0) > 0) || has(self.tenant) ? 1 : 0) == 1'
                  message: give exactly one of source, documents, subject, subjectDigest, tenant, adapter, license and
                    tier.
                - rule: '!has(self.except) || ((has(dyn(self).subject) ? 1 : 0) + (has(dyn(self).subjectDigest) ? 1 :
                    0) > 0)'
                  message: only a subject's documents can be excepted.
                x-kubernetes-preserve-unknown-fields: true
              reason:
                type: string
                description: Repeated in the receipt, so leave names out.
                minLength: 1
                maxLength: 2000
              immediate:
                type: boolean
                description: Erase without the policy's grace.
                default: false
              withdrawn:
                type: boolean
                description: Lift the block, for good. Possible until erasure begins.
                default: false
              allowAgain:
                type: boolean
                description: 'For `documents`: keep no digest, so that their text can be ingested again. Cannot change.'
                default: false
              receivedAt:
                type: string
                description: When the request arrived, which is when the deadline starts. By default, now. Cannot change.
                maxLength: 40
              extensions:
                type: array
                description: Extensions of the deadline. They can be added but not changed, and the receipt lists them.
                maxItems: 100
                default: []
                items:
                  type: object
                  required:
                  - by
                  - reason
                  properties:
                    by:
                      type: string
                      description: An ISO 8601 duration.
                      pattern: ^P[-0-9.,:YMWDTHS]+$
                    reason:
                      type: string
                      description: The receipt repeats it.
                      minLength: 1
                      maxLength: 2000
              policy:
                type: string
                description: By default, the most urgent policy among the tiers of the content. Cannot change.
                pattern: ^[a-z0-9]([-.a-z0-9]{0,61}[a-z0-9])?$
                maxLength: 63
            x-kubernetes-validations:
            - rule: self.target == oldSelf.target
              message: target cannot change. Create a Revocation with another name.
            - rule: has(self.receivedAt) == has(oldSelf.receivedAt) && (!has(self.receivedAt) || self.receivedAt == oldSelf.receivedAt)
              message: receivedAt cannot change. Use another name.
            - rule: has(self.policy) == has(oldSelf.policy) && (!has(self.policy) || self.policy == oldSelf.policy)
              message: policy cannot change. Use another name.
            - rule: has(self.allowAgain) == has(oldSelf.allowAgain) && (!has(self.allowAgain) || self.allowAgain == oldSelf.allowAgain)
              message: allowAgain cannot change. Use another name.
            - rule: self.withdrawn || !oldSelf.withdrawn
              message: a withdrawal is for good. Create another Revocation.
            - rule: self.immediate || !oldSelf.immediate
              message: 'immediate cannot be taken back. Try withdrawn: true.'
            - rule: size(self.extensions) >= size(oldSelf.extensions)
              message: an extension cannot be removed.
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
              deadline:
                type: string
                description: When the receipt is due, with all extensions.
                format: date-time
              eraseAfter:
                type: string
                description: When the grace ends, and with it the time to withdraw.
                format: date-time
