# Generated from the models by `python -m rescind_operator.cluster.crds`.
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
