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
