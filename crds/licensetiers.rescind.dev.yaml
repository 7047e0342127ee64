# Generated from the models by `python -m rescind_operator.cluster.crds`.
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
