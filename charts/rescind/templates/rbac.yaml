{{- range list "operator" "ray" }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rescind-{{ . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "rescind.labels" $ | nindent 4 }}
  {{- with $.Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
{{- end }}
{{- $kinds := list "revocationpolicies" "licensetiers" "tenants" "datastores" "sources" "models" "adapters" "audits" "revocations" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rescind-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rescind.labels" . | nindent 4 }}
rules:
  # It creates what only the ledger has. It can change no spec, and delete nothing.
  - apiGroups: [rescind.dev]
    resources: {{ toJson $kinds }}
    verbs: [get, list, watch, create]
  - apiGroups: [rescind.dev]
    resources:
      {{- range $kinds }}
      - {{ . }}/status
      {{- end }}
    verbs: [patch]
  - apiGroups: [ray.io]
    resources: [rayservices]
    resourceNames: [rescind]
    verbs: [get, create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [rescind]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create]
  # An erasure waits for each silent process until its pod has ended.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rescind-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "rescind.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rescind-operator}
subjects:
  - {kind: ServiceAccount, name: rescind-operator, namespace: {{ .Release.Namespace | quote }}}
