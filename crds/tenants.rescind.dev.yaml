# Generated from the models by `python -m rescind_operator.cluster.crds`.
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
