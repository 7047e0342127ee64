# Generated from the models by `python -m rescind_operator.cluster.crds`.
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
