# Generated from the models by `python -m rescind_operator.cluster.crds`.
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
