{{- define "rescind.components" -}}
matchExpressions:
  - {key: rescind.dev/component, operator: In, values: {{ toJson . }}}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
{{- $ray := dict "podSelector" (include "rescind.components" (list "head" "gateway" "engine") | fromYaml) }}
{{- $ours := dict "podSelector" (include "rescind.components" (list "operator" "gateway" "engine") | fromYaml) }}
{{- $gateway := dict "ports" (list (dict "port" 8000)) }}
{{- with .Values.networkPolicy.clients }}{{ $_ := set $gateway "from" . }}{{ end }}
{{- $kuberay := dict "from" .Values.networkPolicy.kuberay "ports" (list (dict "port" 8265) (dict "port" 8000)) }}
{{- $policies := list
  (list "operator" (list "operator") list)
  (list "ray" (list "head" "gateway" "engine") (list (dict "from" (list $ray)) $gateway $kuberay))
  (list "stores" (list "postgres" "qdrant") (list (dict "from" (list $ours) "ports" (list (dict "port" 5432) (dict "port" 6333)))))
}}
{{- range $policies }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: rescind-{{ first . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "rescind.labels" $ | nindent 4 }}
spec:
  podSelector: {{- include "rescind.components" (index . 1) | nindent 4 }}
  policyTypes: [Ingress]
  {{- with last . }}
  ingress: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
