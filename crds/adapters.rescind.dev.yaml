# Generated from the models by `python -m rescind_operator.cluster.crds`.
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
