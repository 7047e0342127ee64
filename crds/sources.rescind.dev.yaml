# Generated from the models by `python -m rescind_operator.cluster.crds`.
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
