# Lets a group create, follow and withdraw Revocations, and nothing else. Put in your own group's name.
#
#   kubectl patch revocation NAME --type merge -p '{"spec": {"withdrawn": true}}'
#
# The definition's own rules keep a patch from changing a target.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rescind-privacy-team}
rules:
  - apiGroups: [rescind.dev]
    resources: [revocations]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rescind-privacy-team}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rescind-privacy-team}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: privacy-team}
